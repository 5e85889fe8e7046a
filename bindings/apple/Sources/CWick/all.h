#include "wick.h"

/* It comes second, so that it does not look for wick/wick.h. */
#include "tasks.h"
