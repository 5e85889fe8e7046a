// Compares a result with what was expected, by the rule of torch.testing.assert_close.
#pragma once

#include <string>

#include "tools/runner/array.h"

namespace wick::tools {

// For floating-point dtypes. Integers and bools must be equal.
struct Tolerance {
  double rtol = 0;
  double atol = 0;
  double l2 = 0;  // If not 0, also a bound on the norm of the error, relative to that of the expected values.
};

struct Comparison {
  bool matches;
  std::string report;  // One line, with the largest error.
};

// NaN matches NaN, and an infinity only itself.
Comparison compare(const Array& got, const Array& expected, const Tolerance& tolerance);

}  // namespace wick::tools
