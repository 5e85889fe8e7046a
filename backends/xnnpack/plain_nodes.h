// What each node means, in double precision on plain loops, for this folder's tests.
#pragma once

#include <vector>

#include "backends/xnnpack/graph.h"

namespace wick::xnnpack {

// The real numbers that an operand stands for, in row-major order.
struct Reals {
  Dims dims;
  std::vector<double> values;
};

// `shape` is that of the result.
std::vector<double> evaluate_plainly(const Node& node, const std::vector<Reals>& inputs, const Dims& shape);

}  // namespace wick::xnnpack
