// Elementary functions of float32 vectors. Each treats NaN, infinities and signed zeros as PyTorch does.
//
// The stated errors hold on every target, with or without fused multiply-add, and math_test.cc checks them. An ulp is
// the spacing of floats at the exact result. fit_polynomials.py derives the coefficients.
#if defined(WICK_SIMD_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WICK_SIMD_MATH_INL_H
#undef WICK_SIMD_MATH_INL_H
#else
#define WICK_SIMD_MATH_INL_H
#endif

#include <limits>

#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wick::HWY_NAMESPACE {
namespace math_internal {

using IntTag = hn::RebindToSigned<FloatTag>;
using Ints = hn::Vec<IntTag>;

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();
inline constexpr float kLog2E = 1.44269504F;
// The high part of ln 2 has so few bits that its product with an exponent is exact.
inline constexpr float kLn2High = 0.693359375F;
inline constexpr float kLn2Low = -2.12194440e-4F;
// Adding this rounds to an integer n, and leaves the biased exponent of 2^n in the low bits.
inline constexpr float kRounder = 0x1.8p23F + 127;

HWY_INLINE Ints bits_of(Floats x) { return hn::BitCast(IntTag(), x); }
HWY_INLINE Floats from_bits(Ints bits) { return hn::BitCast(FloatTag(), bits); }
HWY_INLINE Ints splat_int(int32_t value) { return hn::Set(IntTag(), value); }

// Coefficients go from the lowest power to the highest.
template <class... Higher>
HWY_INLINE Floats polynomial([[maybe_unused]] Floats x, float lowest, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return splat(lowest);
  } else {
    return hn::MulAdd(polynomial(x, higher...), x, splat(lowest));
  }
}

// x - n ln 2, where `rounded` is n + kRounder.
HWY_INLINE Floats reduced(Floats x, Floats rounded) {
  const Floats n = hn::Sub(rounded, splat(kRounder));
  return hn::NegMulAdd(n, splat(kLn2Low), hn::NegMulAdd(n, splat(kLn2High), x));
}

}  // namespace math_internal

// Within 1.5 ulp, denormal results included.
HWY_INLINE Floats vector_exp(Floats x) {
  using namespace math_internal;
  x = at_least(at_most(x, splat(89)), splat(-104));
  const Floats rounded = hn::MulAdd(x, splat(kLog2E), splat(kRounder));
  const Floats r = reduced(x, rounded);
  const Floats tail = polynomial(r, 0.49999994F, 0.166665211F, 0.0416682586F, 0.00836866535F, 0.00138211751F);
  const Floats near_one = hn::Add(hn::MulAdd(hn::Mul(r, r), tail, r), splat(1));
  // 2^n itself may be out of range, so it is applied in two halves.
  const Ints twice_biased = hn::Sub(bits_of(rounded), hn::Sub(bits_of(splat(kRounder)), splat_int(2 * 127)));
  const Ints half = hn::ShiftRight<1>(twice_biased);
  return hn::Mul(hn::Mul(near_one, from_bits(hn::ShiftLeft<23>(half))),
                 from_bits(hn::ShiftLeft<23>(hn::Sub(twice_biased, half))));
}

// The cheaper exp of a softmax, for x <= 0 or NaN. Within 3 ulp, but 0 where the result would be denormal.
HWY_INLINE Floats vector_exp_nonpositive(Floats x) {
  using namespace math_internal;
  const Floats rounded = hn::MulAdd(x, splat(kLog2E), splat(kRounder));
  const Floats r = reduced(x, rounded);
  const Floats slope = polynomial(r, 0.999999702F, 0.499991506F, 0.166676477F, 0.0418978557F, 0.00828973018F);
  // Clearing both factors, not their product, keeps denormals, which are slow, out of the multiplication.
  const auto vanishes = hn::Lt(x, splat(-87.3365F));
  return hn::Mul(hn::IfThenZeroElse(vanishes, hn::MulAdd(slope, r, splat(1))),
                 hn::IfThenZeroElse(vanishes, from_bits(hn::ShiftLeft<23>(bits_of(rounded)))));
}

// Within 1.5 ulp, denormal arguments included.
HWY_INLINE Floats vector_log(Floats x) {
  using namespace math_internal;
  const auto denormal = hn::Lt(x, splat(std::numeric_limits<float>::min()));
  const Ints bits = bits_of(hn::IfThenElse(denormal, hn::Mul(x, splat(0x1p23F)), x));
  // x = 2^n (1 + f), with 1 + f between the square roots of 1/2 and 2.
  const Ints exponent = hn::ShiftRight<23>(hn::Sub(bits, bits_of(splat(0.707106781F))));
  const Floats f = hn::Sub(from_bits(hn::Sub(bits, hn::ShiftLeft<23>(exponent))), splat(1));
  const Floats n = hn::Sub(hn::ConvertTo(FloatTag(), exponent), hn::IfThenElseZero(denormal, splat(23)));
  const Floats tail = polynomial(f, -0.499999881F, 0.333333254F, -0.250016093F, 0.200020134F, -0.166084304F,
                                 0.141805962F, -0.132475004F, 0.129147291F, -0.0762317032F);
  const Floats low = hn::Add(f, hn::MulAdd(hn::Mul(f, f), tail, hn::Mul(n, splat(kLn2Low))));
  const Floats finite = hn::IfThenElse(hn::Lt(x, splat(kInfinity)), hn::MulAdd(n, splat(kLn2High), low), x);
  const Floats at_zero = hn::IfThenElse(hn::Eq(x, splat(0)), splat(-kInfinity), hn::NaN(FloatTag()));
  return hn::IfThenElse(hn::Le(x, splat(0)), at_zero, finite);
}

// 1 - erf(x) for x >= 0, with a small absolute error but not a small relative one. It is 0 where erf rounds to 1.
HWY_INLINE Floats vector_erf_complement(Floats x) {
  const Floats slope = math_internal::polynomial(x, -1.1283803F, -0.636596859F, -0.102924779F, 0.0195977055F,
                                                 -0.000555639446F, -0.0010189655F, 0.000303982757F, -3.07636401e-05F);
  return hn::IfThenZeroElse(hn::Gt(x, splat(4)), vector_exp_nonpositive(hn::Mul(slope, x)));
}

// Within 2 ulp.
HWY_INLINE Floats vector_erf(Floats x) {
  const Floats size = hn::Abs(x);
  const Floats excess = math_internal::polynomial(hn::Mul(x, x), 0.128379166F, -0.376126289F, 0.112836182F,
                                                  -0.026855126F, 0.00519073382F, -0.000803076138F, 7.92036808e-05F);
  const Floats far = hn::Sub(splat(1), vector_erf_complement(size));
  return hn::CopySignToAbs(hn::IfThenElse(hn::Lt(size, splat(1)), hn::MulAdd(size, excess, size), far), x);
}

// Within 2.5 ulp.
HWY_INLINE Floats vector_tanh(Floats x) {
  const Floats size = hn::Abs(x);
  const Floats square = hn::Mul(x, x);
  const Floats tail = math_internal::polynomial(square, -0.333333164F, 0.133327261F, -0.053895276F, 0.0214609914F,
                                                -0.00767159462F, 0.00174550107F);
  const Floats near = hn::MulAdd(hn::Mul(size, square), tail, size);
  const Floats decay = vector_exp_nonpositive(hn::Mul(size, splat(-2)));
  const Floats far = hn::Sub(splat(1), hn::Div(hn::Add(decay, decay), hn::Add(decay, splat(1))));
  return hn::CopySignToAbs(hn::IfThenElse(hn::Lt(size, splat(0.75F)), near, far), x);
}

// Within 4.5 ulp, but 0 where the result would be denormal.
HWY_INLINE Floats vector_sigmoid(Floats x) {
  const Floats decay = vector_exp_nonpositive(hn::Neg(hn::Abs(x)));
  return hn::Div(hn::IfThenElse(hn::Lt(x, splat(0)), decay, splat(1)), hn::Add(decay, splat(1)));
}

// x * sigmoid(y), within 5.5 ulp, but 0 where the sigmoid would be denormal.
HWY_INLINE Floats vector_gated(Floats x, Floats y) {
  using namespace math_internal;
  // At the upper end the power of two becomes infinite.
  const Floats t = at_least(at_most(hn::Neg(y), splat(89)), splat(-87));
  const Floats rounded = hn::MulAdd(t, splat(kLog2E), splat(kRounder));
  const Floats near_one =
      polynomial(reduced(t, rounded), 1.F, 0.999999702F, 0.499991506F, 0.166676477F, 0.0418978557F, 0.00828973018F);
  return hn::Div(x, hn::MulAdd(near_one, from_bits(hn::ShiftLeft<23>(bits_of(rounded))), splat(1)));
}

HWY_INLINE Floats vector_silu(Floats x) { return vector_gated(x, x); }

// Within 2.5 ulp of x. As in PyTorch, the tiny results for very negative x have no small relative error.
HWY_INLINE Floats vector_gelu(Floats x) {
  using namespace math_internal;
  // The normal distribution's tail beyond |x| is 2^(size * slope) / 2, and from 5.7 on too small to matter.
  const Floats size = hn::Min(hn::Abs(x), splat(5.7F));
  const Floats slope = polynomial(size, -1.15110886F, -0.459164113F, -0.0526672602F, 0.0073640286F, -0.000407591142F,
                                  -5.75005797e-05F, 8.83450775e-06F);
  const Floats rounded = hn::MulAdd(size, slope, splat(kRounder - 1));
  const Floats r = hn::MulAdd(size, slope, hn::Sub(splat(kRounder - 1), rounded));
  const Floats near_one = polynomial(r, 1.F, 0.693147004F, 0.240222469F, 0.055507116F, 0.00967130065F, 0.00132692745F);
  const Floats tail =
      hn::IfThenElseZero(hn::Lt(size, splat(5.7F)), hn::Mul(near_one, from_bits(hn::ShiftLeft<23>(bits_of(rounded)))));
  return hn::Mul(x, hn::IfThenElse(hn::Lt(x, splat(0)), tail, hn::Sub(splat(1), tail)));
}

// GELU with approximate="tanh", through (1 + tanh(u)) / 2 = sigmoid(2u). Within 2.5 ulp of x.
HWY_INLINE Floats vector_gelu_tanh(Floats x) {
  constexpr float kSlope = 2 * 0.797884561F;  // 2 sqrt(2 / pi)
  return vector_gated(x, hn::Mul(x, hn::MulAdd(hn::Mul(x, x), splat(kSlope * 0.044715F), splat(kSlope))));
}

}  // namespace wick::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
