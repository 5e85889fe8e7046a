// Modified Bessel functions of the first kind.
#include <cmath>

#include "portable_ops/special/constants.h"
#include "portable_ops/special/functions.h"

namespace wick::ops::special {

double scaled_bessel_i(int order, double x) {
  // The asymptotic series diverges, but from here on only after its terms have dropped below a double's precision.
  constexpr double kAsymptotic = 20;
  if (x < 0) return order == 0 ? scaled_bessel_i(0, -x) : -scaled_bessel_i(1, -x);
  const bool near = x < kAsymptotic;
  double term = 1;
  double sum = 1;
  for (int k = 1; std::abs(term) > kEpsilon * sum; ++k) {
    term *= near ? x * x / (4 * k * (k + order)) : ((2 * k - 1) * (2 * k - 1) - 4 * order) / (8 * k * x);
    sum += term;
  }
  return near ? sum * (order == 0 ? 1 : x / 2) * std::exp(-x) : sum / std::sqrt(2 * kPi) / std::sqrt(x);
}

}  // namespace wick::ops::special
