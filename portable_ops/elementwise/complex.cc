// Making complex numbers, and their angles and conjugates.
#include <numbers>

#include "portable_ops/elementwise/operands.h"
#include "portable_ops/support/copy.h"

namespace wick::ops {
namespace {

constexpr auto kCartesian = []<class T>(T real, T imag) { return std::complex<T>(real, imag); };
constexpr auto kPolar = [](auto abs, auto angle) { return kCartesian(abs * std::cos(angle), abs * std::sin(angle)); };

template <const auto& kFormula>
Status from_parts(Context& ctx, const Tensor& first, const Tensor& second, Tensor& out) {
  WICK_CHECK(ctx, first.dtype() == second.dtype(), "the parts must have one dtype, but are {} and {}", first.dtype(),
             second.dtype());
  return binary<kFloats, kFormula>(ctx, first, second, out);
}

// Unlike atan2, this gives 0 for a real -0.
constexpr auto kAngle = []<class T>(T x) {
  if constexpr (ComplexNumber<T>) {
    return std::atan2(x.imag(), x.real());
  } else {
    return std::isnan(x) ? x : x < 0 ? std::numbers::pi_v<T> : 0;
  }
};

constexpr auto kConjugate = [](auto x) { return std::conj(x); };

Status conjugate(Context& ctx, const Tensor& self, Tensor& out) {
  return kComplexes.has(self.dtype()) ? unary<kComplexes, kConjugate>(ctx, self, out) : assign(ctx, out, self);
}

}  // namespace

WICK_OP_AS(complex, "aten::complex.out", from_parts<kCartesian>);
WICK_OP_AS(polar, "aten::polar.out", from_parts<kPolar>);
WICK_OP_AS(angle, "aten::angle.out", float_unary<kInexact, kAngle>);
WICK_OP_AS(conj_copy, "aten::_conj_copy.out", conjugate);
WICK_OP_AS(conj_physical, "aten::conj_physical.out", conjugate);
WICK_OP_AS(conj_physical_internal, "aten::_conj_physical.out", conjugate);

}  // namespace wick::ops
