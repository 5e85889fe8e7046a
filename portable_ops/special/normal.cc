// The far tails of the normal distribution.
#include <algorithm>
#include <cmath>

#include "portable_ops/special/constants.h"
#include "portable_ops/special/functions.h"

namespace wick::ops::special {

double scaled_erfc(double x) {
  constexpr double kAsymptotic = 8;
  if (x < kAsymptotic) return std::exp(x * x) * std::erfc(x);
  double term = 1;
  double sum = 1;
  for (int k = 1; std::abs(term) > kEpsilon; ++k) {
    term *= (0.5 - k) / (x * x);
    sum += term;
  }
  return sum * std::numbers::inv_sqrtpi / x;
}

// Newton's method on log erfc(t) = log(both tails), which cannot underflow. The function is concave and
// erfc(t) <= exp(-t^2), so the steps approach the root from above.
double normal_quantile(double p) {
  if (p == 0 || p == 1) return p == 0 ? -kInfinity : kInfinity;
  if (!(p > 0 && p < 1)) return kNan;
  const double target = std::log(2 * std::min(p, 1 - p));
  double t = std::sqrt(-target);
  double step = t;
  while (step > 1e-9 * t) {
    const double scaled = scaled_erfc(t);
    const double log_erfc = t < 0.5 ? std::log1p(-std::erf(t)) : std::log(scaled) - t * t;
    step = (target - log_erfc) * scaled / (2 * std::numbers::inv_sqrtpi);
    t -= step;
  }
  return std::copysign(std::numbers::sqrt2 * t, p - 0.5);
}

}  // namespace wick::ops::special
