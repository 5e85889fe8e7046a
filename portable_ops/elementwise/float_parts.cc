// Operators on the representation of floats: mantissas, exponents and neighbouring values.
#include <algorithm>

#include "kernels/small_float.h"
#include "portable_ops/elementwise/operands.h"
#include "portable_ops/support/arithmetic.h"

namespace wick::ops {
namespace {

constexpr auto kMantissa = [](auto x) {
  int exponent = 0;
  return std::frexp(x, &exponent);
};

constexpr auto kExponent = [](auto x) {
  int exponent = 0;
  if (std::isfinite(x)) std::frexp(x, &exponent);
  return int64_t{exponent};
};

Status frexp(Context& ctx, const Tensor& self, Tensor& mantissa, Tensor& exponent) {
  WICK_TRY(unary<kFloats, kExponent>(ctx, self, exponent));
  return unary<kFloats, kMantissa>(ctx, self, mantissa);
}

Status ldexp(Context& ctx, const Tensor& self, const Tensor& other, Tensor& out) {
  // An integer exponent scales exactly, even where its power of two is out of range.
  const auto formula = [exact = kIntegrals.has(other.dtype()) && kFloats.has(self.dtype())]<class T>(T x, T exponent) {
    if constexpr (ComplexNumber<T>) {
      return times(x, std::pow(T{2}, exponent));
    } else {
      constexpr T kBeyondAnyRange = 4096;
      if (!exact) return x * std::exp2(exponent);
      return std::ldexp(x, static_cast<int>(std::clamp(exponent, -kBeyondAnyRange, kBeyondAnyRange)));
    }
  };
  return map<kInexact>(ctx, compute_type(at_least_float(result_type(self, other))), out, formula, self, other);
}

// The patterns of a format's magnitudes count up from zero.
template <class Small>
constexpr auto kNextSmall = [](float from, float toward) {
  if (std::isunordered(from, toward)) return from + toward;
  if (from == toward) return toward;
  Small next(std::abs(from));
  next.bits += from == 0 || (from < toward) == (from > 0) ? 1 : -1;
  return std::copysign(static_cast<float>(next), from == 0 ? toward : from);
};

constexpr auto kNext = [](auto from, auto toward) { return std::nextafter(from, toward); };

Status nextafter(Context& ctx, const Tensor& self, const Tensor& other, Tensor& out) {
  using enum ScalarType;
  const ScalarType common = result_type(self, other);
  if (common == kFloat16) return binary<DtypeSet(kFloat16), kNextSmall<Half>>(ctx, self, other, out);
  if (common == kBFloat16) return binary<DtypeSet(kBFloat16), kNextSmall<BFloat16>>(ctx, self, other, out);
  return binary<kFloat32 | kFloat64, kNext>(ctx, self, other, out);
}

}  // namespace

WICK_OP(frexp, "aten::frexp.Tensor_out");
WICK_OP(ldexp, "aten::ldexp.out");
WICK_OP(nextafter, "aten::nextafter.out");

}  // namespace wick::ops
