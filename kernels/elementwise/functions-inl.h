// The elementary functions that only elementwise programs need, beside those of kernels/simd/math-inl.h. Their
// polynomials are Taylor series. Rare arguments, such as infinities and huge angles, go to the C library.

using math_internal::bits_of;
using math_internal::from_bits;
using math_internal::Ints;
using math_internal::polynomial;
using math_internal::splat_int;

using FloatMask = hn::Mask<FloatTag>;
using HalfTag = hn::Half<FloatTag>;
using DoubleTag = hn::Repartition<double, FloatTag>;
using Doubles = hn::Vec<DoubleTag>;

HWY_INLINE Doubles splat_double(double value) { return hn::Set(DoubleTag(), value); }
HWY_INLINE Doubles lower_doubles(Floats x) { return hn::PromoteTo(DoubleTag(), hn::LowerHalf(HalfTag(), x)); }
HWY_INLINE Doubles upper_doubles(Floats x) { return hn::PromoteTo(DoubleTag(), hn::UpperHalf(HalfTag(), x)); }
HWY_INLINE Floats to_floats(Doubles lower, Doubles upper) {
  return hn::Combine(FloatTag(), hn::DemoteTo(HalfTag(), upper), hn::DemoteTo(HalfTag(), lower));
}

HWY_NOINLINE Floats lane_by_lane(float (*function)(float, float), Floats a, Floats b) {
  float first[kLanes];
  float second[kLanes];
  store(a, first);
  store(b, second);
  for (Index i = 0; i < kLanes; ++i) first[i] = function(first[i], second[i]);
  return load(first);
}

// A lane's result does not depend on its neighbours, so it is the same wherever a block begins.
HWY_INLINE Floats if_usual(FloatMask usual, Floats result, float (*function)(float, float), Floats a, Floats b) {
  return hn::AllTrue(FloatTag(), usual) ? result : hn::IfThenElse(usual, result, lane_by_lane(function, a, b));
}

HWY_INLINE FloatMask is_between(Floats x, float low, float high) {
  return hn::And(hn::Ge(x, splat(low)), hn::Le(x, splat(high)));
}

HWY_INLINE FloatMask has_bit(Ints x, int32_t bit) { return hn::RebindMask(FloatTag(), hn::TestBit(x, splat_int(bit))); }

// A positive normal x as 2^exponent * mantissa, with the mantissa between the square roots of 1/2 and 2.
struct Split {
  Floats exponent;
  Floats mantissa;
};

HWY_INLINE Split split(Floats x) {
  const Ints exponent = hn::ShiftRight<23>(hn::Sub(bits_of(x), bits_of(splat(0.707106781F))));
  return {hn::ConvertTo(FloatTag(), exponent), from_bits(hn::Sub(bits_of(x), hn::ShiftLeft<23>(exponent)))};
}

// Zeros, denormals and what is not finite are their own mantissa.
HWY_INLINE Split split_any(Floats x) {
  const FloatMask normal = is_between(x, std::numeric_limits<float>::min(), std::numeric_limits<float>::max());
  const Split parts = split(x);
  return {hn::IfThenElseZero(normal, parts.exponent), hn::IfThenElse(normal, parts.mantissa, x)};
}

// Exact at the normal powers of two.
HWY_INLINE Floats vector_log2(Floats x) {
  const Split parts = split_any(x);
  return hn::MulAdd(vector_log(parts.mantissa), splat(std::numbers::log2e_v<float>), parts.exponent);
}

HWY_INLINE Floats vector_log10(Floats x) {
  // The high part of log10(2) has so few bits that its product with an exponent is exact.
  constexpr float kHigh = 0.30078125F;
  constexpr auto kLow = static_cast<float>(std::numbers::ln2 / std::numbers::ln10 - kHigh);
  const Split parts = split_any(x);
  const Floats rest = hn::MulAdd(vector_log(parts.mantissa), splat(std::numbers::log10e_v<float>),
                                 hn::Mul(parts.exponent, splat(kLow)));
  return hn::MulAdd(parts.exponent, splat(kHigh), rest);
}

HWY_INLINE Floats vector_log1p(Floats x) {
  const Floats sum = hn::Add(x, splat(1));
  const Floats lost = hn::Div(hn::Sub(x, hn::Sub(sum, splat(1))), sum);
  const Floats result = hn::Add(vector_log(sum), hn::IfThenElseZero(hn::IsFinite(lost), lost));
  return hn::IfThenElse(hn::Eq(sum, splat(1)), x, result);
}

HWY_INLINE Floats vector_expm1(Floats x) {
  const Floats near = hn::Mul(
      x, polynomial(x, 1.F, 1.F / 2, 1.F / 6, 1.F / 24, 1.F / 120, 1.F / 720, 1.F / 5040, 1.F / 40320, 1.F / 362880));
  return hn::IfThenElse(hn::Lt(hn::Abs(x), splat(0.7F)), near, hn::Sub(vector_exp(x), splat(1)));
}

// x - quarters * pi / 2, for up to 2^20 quarters.
HWY_INLINE Floats past_quarter_turns(Floats x, Floats quarters) {
#if HWY_NATIVE_FMA
  // Unrounded products make the first step exact, and the others exact wherever the result is small. The parts of
  // pi / 2 are all positive, which keeps the sign of a zero.
  x = hn::NegMulAdd(quarters, splat(0x1.921fb4p0F), x);
  x = hn::NegMulAdd(quarters, splat(0x1.4442d0p-24F), x);
  return hn::NegMulAdd(quarters, splat(0x1.84698ap-48F), x);
#else
  // The high part of pi / 2 has 33 bits, so its product is exact.
  const auto rest = [](Doubles angle, Doubles count) HWY_ATTR {
    return hn::NegMulAdd(count, splat_double(0x1.0b4611a626331p-34),
                         hn::NegMulAdd(count, splat_double(0x1.921fb544p0), angle));
  };
  return to_floats(rest(lower_doubles(x), lower_doubles(quarters)), rest(upper_doubles(x), upper_doubles(quarters)));
#endif
}

// The sine of x plus `shift` quarter turns, for |x| up to kLargestAngle.
constexpr float kLargestAngle = 5e5F;
HWY_INLINE Floats shifted_sine(Floats x, int32_t shift) {
  // Adding this rounds to an integer, and leaves it in the low bits.
  constexpr float kRounder = 0x1.8p23F;
  const Floats rounded = hn::MulAdd(x, splat(2 * std::numbers::inv_pi_v<float>), splat(kRounder));
  const Floats quarters = hn::Sub(rounded, splat(kRounder));
  const Floats r = past_quarter_turns(x, quarters);
  const Floats square = hn::Mul(r, r);
  const Floats sine = hn::Mul(r, polynomial(square, 1.F, -1.F / 6, 1.F / 120, -1.F / 5040, 1.F / 362880));
  const Floats cosine = polynomial(square, 1.F, -1.F / 2, 1.F / 24, -1.F / 720, 1.F / 40320, -1.F / 3628800);
  const Ints quadrant = hn::Add(bits_of(rounded), splat_int(shift));
  const Floats value = hn::IfThenElse(has_bit(quadrant, 1), cosine, sine);
  return hn::IfThenElse(has_bit(quadrant, 2), hn::Neg(value), value);
}

float scalar_sin(float x, float /*unused*/) { return std::sin(x); }
float scalar_cos(float x, float /*unused*/) { return std::cos(x); }
float scalar_atan2(float y, float x) { return std::atan2(y, x); }
float scalar_hypot(float a, float b) { return std::hypot(a, b); }
float scalar_pow(float x, float y) { return std::pow(x, y); }

HWY_INLINE Floats vector_sin(Floats x) {
  return if_usual(hn::Le(hn::Abs(x), splat(kLargestAngle)), shifted_sine(x, 0), scalar_sin, x, x);
}

HWY_INLINE Floats vector_cos(Floats x) {
  return if_usual(hn::Le(hn::Abs(x), splat(kLargestAngle)), shifted_sine(x, 1), scalar_cos, x, x);
}

HWY_INLINE Floats vector_atan2(Floats y, Floats x) {
  constexpr float kPi = std::numbers::pi_v<float>;
  const Floats small = hn::Min(hn::Abs(x), hn::Abs(y));
  const Floats large = hn::Max(hn::Abs(x), hn::Abs(y));
  // Past a sixteenth of a turn, the series is taken about the diagonal.
  const FloatMask diagonal = hn::Gt(small, hn::Mul(large, splat(0.41421356F)));
  const Floats sum = hn::Add(large, hn::IfThenElseZero(diagonal, small));
  const Floats t = hn::Div(hn::Sub(small, hn::IfThenElseZero(diagonal, large)),
                           hn::IfThenElse(hn::Eq(sum, splat(0)), splat(1), sum));
  const Floats series =
      polynomial(hn::Mul(t, t), 1.F, -1.F / 3, 1.F / 5, -1.F / 7, 1.F / 9, -1.F / 11, 1.F / 13, -1.F / 15, 1.F / 17);
  Floats angle = hn::MulAdd(t, series, hn::IfThenElseZero(diagonal, splat(kPi / 4)));
  angle = hn::IfThenElse(hn::Gt(hn::Abs(y), hn::Abs(x)), hn::Sub(splat(kPi / 2), angle), angle);
  angle = hn::IfThenElse(has_bit(bits_of(x), INT32_MIN), hn::Sub(splat(kPi), angle), angle);
  const FloatMask usual = hn::IsFinite(hn::Add(hn::Abs(x), hn::Abs(y)));
  return if_usual(usual, hn::CopySignToAbs(angle, y), scalar_atan2, y, x);
}

HWY_INLINE Floats vector_hypot(Floats a, Floats b) {
  const Floats square = hn::MulAdd(a, a, hn::Mul(b, b));
  const FloatMask usual = hn::Or(is_between(square, 1e-30F, 1e38F), hn::Eq(hn::Or(a, b), splat(0)));
  return if_usual(usual, hn::Sqrt(square), scalar_hypot, a, b);
}

// log2(2^exponent * mantissa), through the series of atanh.
HWY_INLINE Doubles precise_log2(Doubles exponent, Doubles mantissa) {
  const Doubles s = hn::Div(hn::Sub(mantissa, splat_double(1)), hn::Add(mantissa, splat_double(1)));
  const Doubles square = hn::Mul(s, s);
  Doubles series = splat_double(1. / 13);
  for (const double term : {1. / 11, 1. / 9, 1. / 7, 1. / 5, 1. / 3, 1.}) {
    series = hn::MulAdd(series, square, splat_double(term));
  }
  return hn::MulAdd(hn::Mul(s, splat_double(2 * std::numbers::log2e)), series, exponent);
}

// 2^(y log2 |x|). The product needs more than float32, since its whole part takes up bits.
HWY_INLINE Floats vector_pow(Floats x, Floats y) {
  const Split parts = split(hn::Abs(x));
  const Doubles lower =
      hn::Mul(lower_doubles(y), precise_log2(lower_doubles(parts.exponent), lower_doubles(parts.mantissa)));
  const Doubles upper =
      hn::Mul(upper_doubles(y), precise_log2(upper_doubles(parts.exponent), upper_doubles(parts.mantissa)));
  const Floats rounded = hn::Add(to_floats(lower, upper), splat(math_internal::kRounder));
  const Floats whole = hn::Sub(rounded, splat(math_internal::kRounder));
  const Floats fraction = to_floats(hn::Sub(lower, lower_doubles(whole)), hn::Sub(upper, upper_doubles(whole)));
  const Floats size = hn::Mul(vector_exp(hn::Mul(fraction, splat(std::numbers::ln2_v<float>))),
                              from_bits(hn::ShiftLeft<23>(bits_of(rounded))));

  const Floats half = hn::Mul(y, splat(0.5F));
  const FloatMask is_whole = hn::Eq(hn::Floor(y), y);
  const FloatMask is_odd = hn::AndNot(hn::Eq(hn::Floor(half), half), is_whole);
  const FloatMask vanishes = hn::And(hn::Eq(x, splat(0)), hn::Gt(y, splat(0)));
  const FloatMask in_range =
      hn::And(is_between(hn::Abs(x), std::numeric_limits<float>::min(), std::numeric_limits<float>::max()),
              is_between(whole, -125, 126));
  const FloatMask usual = hn::Or(vanishes, hn::And(in_range, hn::Or(is_whole, hn::Gt(x, splat(0)))));
  const Floats result = hn::CopySignToAbs(hn::IfThenZeroElse(vanishes, size), hn::IfThenElseZero(is_odd, x));
  return if_usual(usual, result, scalar_pow, x, y);
}
