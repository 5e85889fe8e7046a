// The table of operators that the app chose to link.
#pragma once

#include "runtime/operator.h"

namespace wick {

// Defined by the app's wick_registry target.
Registry linked_operators();

}  // namespace wick
