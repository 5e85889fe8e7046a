// What indexing by a mask shares with the masked operators.
#pragma once

#include "runtime/tensor.h"

namespace wick::ops {

// The number of elements that are not zero. The dtype must be among kNumbers.
Index count_true(const Tensor& mask);

}  // namespace wick::ops
