// The error function, its complement and its inverse.
#include <limits>
#include <numbers>

#include "portable_ops/elementwise/operands.h"

namespace wick::ops {
namespace {

constexpr auto kErf = [](auto x) { return std::erf(x); };
constexpr auto kErfc = [](auto x) { return std::erfc(x); };

constexpr auto kErfinv = []<class T>(T signed_y) {
  const T y = std::abs(signed_y);
  if (!(y < 1)) return y == 1 ? signed_y * std::numeric_limits<T>::infinity() : std::numeric_limits<T>::quiet_NaN();
  // 1 - erf(x)^2 is close to exp(-x^2 (4 / pi + x^2 / 7) / (1 + x^2 / 7)), a quadratic in x^2. Its root is within 1%.
  const T depth = -std::log1p(-y) - std::log1p(y);
  const T half_slope = 14 * std::numbers::inv_pi_v<T> - depth / 2;
  T x = std::sqrt(std::max<T>(std::sqrt(half_slope * half_slope + 7 * depth) - half_slope, 0));
  // Each of Halley's steps triples the digits. Near 1, only the complement still has any.
  for (int step = 0; step < (sizeof(T) == 4 ? 2 : 3); ++step) {
    const T excess = 2 * y < 1 ? std::erf(x) - y : (1 - y) - std::erfc(x);
    x -= excess / (2 * std::numbers::inv_sqrtpi_v<T> * std::exp(-x * x) + x * excess);
  }
  return std::copysign(x, signed_y);
};

}  // namespace

WICK_OP_AS(erf, "aten::erf.out", float_unary<kFloats, kErf>);
WICK_OP_AS(erfc, "aten::erfc.out", float_unary<kFloats, kErfc>);
WICK_OP_AS(erfinv, "aten::erfinv.out", float_unary<kFloats, kErfinv>);

}  // namespace wick::ops
