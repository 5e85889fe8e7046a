// The operators that give a file its structure, and the copy that carries a tensor between stretches.
#pragma once

#include "runtime/operator.h"

extern "C" const wick::Operator wickop_et_view;
extern "C" const wick::Operator wickop_et_copy_index;
extern "C" const wick::Operator wickop_view_copy;
extern "C" const wick::Operator wickop_tuned_clone;
