#include "tuned_ops/elementwise/formulas.h"

#include <cmath>
#include <limits>

#include "portable_ops/support/promotion.h"
#include "tuned_ops/elementwise/evaluate.h"
#include "tuned_ops/elementwise/signatures.h"

namespace wick::tuned {
namespace {

using elementwise::Op;
using enum ScalarType;

constexpr DtypeSet kArithmetic = kSingleFloats | kComplex64;
constexpr float kInfinity = std::numeric_limits<float>::infinity();

Real constant(Real beside, float value) { return beside.builder->constant(value); }
Real equal(Real a, float b) { return apply(Op::kEqual, a, b); }
Real at_least(Real x, float low) { return apply(Op::kMaximum, x, low); }
Real at_most(Real x, float high) { return apply(Op::kMinimum, x, high); }

// What float32 arithmetic gave, rounded to the dtype of the result.
Result rounded(Real value, ScalarType dtype) { return Term{kFloat32, value}.to(dtype); }
Result truth(Real value) { return Term{kBool, value}; }

struct Complex {
  Real real;
  Real imag;
};

Complex parts(const Term& term) { return {term.real, term.imag}; }
Result whole(Complex z) { return Term{kComplex64, z.real, z.imag}; }

const Term& term(const Call& call, int position) { return *call.terms[position]; }  // NOLINT(*-optional-access)
double number(const Call& call, int position) { return call.values[position].scalar().to<double>(); }

// Two arguments, cast to the dtype in which they are combined.
struct Pair {
  ScalarType common;
  Term a;
  Term b;
};

std::optional<Pair> cast_both(const Term& a, const Term& b, ScalarType common, DtypeSet accepted) {
  const Result first = accepted.has(common) ? a.to(common) : std::nullopt;
  const Result second = first ? b.to(common) : std::nullopt;
  return first && second ? std::optional(Pair{common, *first, *second}) : std::nullopt;
}

std::optional<Pair> promote(const Term& a, const Term& b, DtypeSet accepted) {
  return cast_both(a, b, result_type({&a, &b}), accepted);
}

// PyTorch does not round a single factor or divisor to 16 bits first.
std::optional<Pair> promote_scaled(const Term& a, const Term& b, ScalarType common) {
  const bool exact = kSingleFloats.has(common) && a.dtype == common && b.single;
  std::optional<Pair> pair = cast_both(a, b, exact ? kFloat32 : common, kArithmetic);
  if (pair) pair->common = common;
  return pair;
}

// Functions of one number.

template <auto kFunction>
Result unary(const Term& x, ScalarType dtype) {
  if (!kSingleFloats.has(dtype)) return std::nullopt;
  if constexpr (std::is_same_v<decltype(kFunction), Op>) {
    return rounded(apply(kFunction, x.real), dtype);
  } else {
    return rounded(kFunction(x.real), dtype);
  }
}

template <auto kFunction>
Result of_float(const Call& call) {
  return unary<kFunction>(term(call, 0), term(call, 0).dtype);
}

// Integers count as float32.
template <auto kFunction>
Result of_real(const Call& call) {
  return unary<kFunction>(term(call, 0), ops::at_least_float(term(call, 0).dtype));
}

template <Op kOp>
Result of_floats(const Call& call) {
  const std::optional<Pair> pair = promote(term(call, 0), term(call, 1), kSingleFloats);
  return pair ? rounded(apply(kOp, pair->a.real, pair->b.real), pair->common) : std::nullopt;
}

Real ceil(Real x) { return -apply(Op::kFloor, -x); }
Real sign(Real x) { return (0.F < x) - (x < 0.F); }
Real reciprocal(Real x) { return 1.F / x; }
Real rsqrt(Real x) { return 1.F / apply(Op::kSqrt, x); }
Real relu(Real x) { return at_least(x, 0); }
Real hardsigmoid(Real x) { return at_most(at_least(x + 3.F, 0), 6) / 6.F; }
Real hardswish(Real x) { return x * hardsigmoid(x); }

Result gelu(const Call& call) {
  if (call.values[1].string() == "tanh") return of_float<Op::kGeluTanh>(call);
  return call.values[1].string() == "none" ? of_float<Op::kGelu>(call) : std::nullopt;
}

Result leaky_relu(const Call& call) {
  const Term& x = term(call, 0);
  if (!kSingleFloats.has(x.dtype)) return std::nullopt;
  return rounded(select(0.F < x.real, x.real, x.real * term(call, 1).real), x.dtype);
}

Real scaled(Real x, float factor) { return factor == 1 ? x : x * factor; }

Result elu(const Call& call) {
  const Term& x = term(call, 0);
  if (!kSingleFloats.has(x.dtype)) return std::nullopt;
  const auto alpha = static_cast<float>(number(call, 1));
  const auto scale = static_cast<float>(number(call, 2));
  const Real below = scaled(apply(Op::kExpm1, scaled(x.real, static_cast<float>(number(call, 3)))), alpha * scale);
  return rounded(select(x.real < 0.F, below, scaled(x.real, scale)), x.dtype);
}

// PyTorch's shortcuts show in its results. It takes none of the roots or reciprocals for float16.
Result pow_scalar(const Call& call) {
  const Term& x = term(call, 0);
  const double exponent = number(call, 1);
  if (!kSingleFloats.has(x.dtype)) return std::nullopt;
  if (exponent == 0) return rounded(constant(x.real, 1), x.dtype);
  if (exponent == 1) return x;
  if (exponent == 2) return rounded(x.real * x.real, x.dtype);
  if (exponent == 3) return rounded(x.real * x.real * x.real, x.dtype);
  if (x.dtype != kFloat16) {
    if (exponent == 0.5) return of_float<Op::kSqrt>(call);
    if (exponent == -0.5) return of_float<rsqrt>(call);
    if (exponent == -1) return of_float<reciprocal>(call);
    if (exponent == -2) return rounded(reciprocal(x.real * x.real), x.dtype);
  }
  return of_floats<Op::kPow>(call);
}

// Arithmetic, real and complex.

// a + alpha b. For complex numbers PyTorch multiplies even by 1, which spreads an infinity to the other part as NaN.
Result add_multiple(const Term& a, const Term& b, double alpha) {
  const std::optional<Pair> pair = promote(a, b, kArithmetic);
  if (!pair || a.dtype == kBool || b.dtype == kBool) return std::nullopt;
  const Real x = pair->a.real;
  const Real y = pair->b.real;
  const Result factor = rounded(constant(x, static_cast<float>(alpha)), ops::to_real(pair->common));
  if (!factor) return std::nullopt;
  if (pair->common == kComplex64) {
    const Real z = pair->b.imag;
    return whole({x + (factor->real * y - z * 0.F), pair->a.imag + (factor->real * z + y * 0.F)});
  }
  return rounded(alpha == 1 ? x + y : alpha == -1 ? x - y : x + factor->real * y, pair->common);
}

template <int kSign>
Result add(const Call& call) {
  return add_multiple(term(call, 0), term(call, 1), kSign * number(call, 2));
}

Result rsub(const Call& call) { return add_multiple(term(call, 1), term(call, 0), -number(call, 2)); }

Result mul(const Call& call) {
  const std::optional<Pair> pair =
      promote_scaled(term(call, 0), term(call, 1), result_type({&term(call, 0), &term(call, 1)}));
  if (!pair) return std::nullopt;
  const Complex a = parts(pair->a);
  const Complex b = parts(pair->b);
  if (pair->common != kComplex64) return rounded(a.real * b.real, pair->common);
  return whole({a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real});
}

// Smith's method: scaling by the larger part of b keeps the intermediate values in range.
Complex quotient(Complex a, Complex b) {
  const Real real_leads = apply(Op::kAtMost, apply(Op::kAbs, b.imag), apply(Op::kAbs, b.real));
  const Real large = select(real_leads, b.real, b.imag);
  const Real small = select(real_leads, b.imag, b.real);
  const Real ratio = small / large;
  const Real scale = 1.F / (large + small * ratio);
  const Real one = constant(ratio, 1);
  const Real along = select(real_leads, one, ratio);
  const Real across = select(real_leads, ratio, one);
  const Real is_zero = equal(large, 0) * real_leads;
  return {select(is_zero, a.real * kInfinity, (a.real * along + a.imag * across) * scale),
          select(is_zero, a.imag * kInfinity, (a.imag * along - a.real * across) * scale)};
}

Result div(const Call& call) {
  const ScalarType common = ops::at_least_float(result_type({&term(call, 0), &term(call, 1)}));
  const std::optional<Pair> pair = promote_scaled(term(call, 0), term(call, 1), common);
  if (!pair) return std::nullopt;
  if (common == kComplex64) return whole(quotient(parts(pair->a), parts(pair->b)));
  return rounded(pair->a.real / pair->b.real, common);
}

Result neg(const Call& call) {
  const Term& x = term(call, 0);
  return x.dtype == kComplex64 ? whole({-x.real, -x.imag}) : of_float<Op::kNegate>(call);
}

Result abs(const Call& call) {
  const Term& x = term(call, 0);
  return x.dtype == kComplex64 ? rounded(apply(Op::kHypot, x.real, x.imag), kFloat32) : of_float<Op::kAbs>(call);
}

Result exp(const Call& call) {
  const Term& x = term(call, 0);
  if (x.dtype != kComplex64) return of_real<Op::kExp>(call);
  // The size is applied in two halves, since it may overflow where the parts do not. An infinite real part decides the
  // result without an angle, and a real number stays real.
  const Real root = apply(Op::kExp, x.real * 0.5F);
  const Real has_no_angle = apply(Op::kUnequal, x.imag - x.imag, 0.F);
  const Real is_decided = has_no_angle * equal(apply(Op::kAbs, x.real), kInfinity);
  const Real real = select(is_decided, root, apply(Op::kCos, x.imag) * root * root);
  const Real imag = select(is_decided, root * 0.F, apply(Op::kSin, x.imag) * root * root);
  return whole({real, select(x.imag, imag, x.imag)});
}

bool are_both_float32(const Call& call) { return term(call, 0).dtype == kFloat32 && term(call, 1).dtype == kFloat32; }

Result complex(const Call& call) {
  return are_both_float32(call) ? whole({term(call, 0).real, term(call, 1).real}) : std::nullopt;
}

Result polar(const Call& call) {
  if (!are_both_float32(call)) return std::nullopt;
  const Real size = term(call, 0).real;
  const Real angle = term(call, 1).real;
  return whole({size * apply(Op::kCos, angle), size * apply(Op::kSin, angle)});
}

Result angle(const Call& call) {
  const Term& x = term(call, 0);
  return x.dtype == kComplex64 ? rounded(apply(Op::kAtan2, x.imag, x.real), kFloat32) : std::nullopt;
}

Result conjugate(const Call& call) {
  const Term& x = term(call, 0);
  return x.dtype == kComplex64 ? whole({x.real, -x.imag}) : std::nullopt;
}

// Comparisons and choices.

template <Op kOp, int kFirst = 0>
Result compare(const Call& call) {
  const std::optional<Pair> pair = promote(term(call, kFirst), term(call, 1 - kFirst), kSingleFloats);
  return pair ? truth(apply(kOp, pair->a.real, pair->b.real)) : std::nullopt;
}

Result is_nan(const Call& call) {
  const Term& x = term(call, 0);
  return kSingleFloats.has(x.dtype) ? truth(apply(Op::kUnequal, x.real, x.real)) : std::nullopt;
}

Result logical_not(const Call& call) {
  const Result x = term(call, 0).to(kBool);
  return x ? truth(equal(x->real, 0)) : std::nullopt;
}

template <Op kOp>
Result logical(const Call& call) {
  const std::optional<Pair> pair = cast_both(term(call, 0), term(call, 1), kBool, kBool);
  return pair ? truth(apply(kOp, pair->a.real, pair->b.real)) : std::nullopt;
}

Result choose(const Term& mask, const std::optional<Pair>& pair) {
  if (!pair || mask.dtype != kBool) return std::nullopt;
  Term chosen{pair->common, select(mask.real, pair->a.real, pair->b.real)};
  if (pair->common == kComplex64) chosen.imag = select(mask.real, pair->a.imag, pair->b.imag);
  return chosen;
}

Result where(const Call& call) { return choose(term(call, 0), promote(term(call, 1), term(call, 2), kArithmetic)); }

// Whether the argument, if it is a number, is sure not to be refused as too large for `dtype`.
bool fits(const Call& call, int position, ScalarType dtype) {
  if (!call.values[position].is_scalar()) return true;
  const double largest = dtype == kFloat16 ? 65504 : dtype == kBFloat16 ? 0x1.fep127 : 0x1.fffffep127;
  return !std::isfinite(number(call, position)) || std::abs(number(call, position)) <= largest;
}

Result masked_fill(const Call& call) {
  const Term& x = term(call, 0);
  if (!fits(call, 2, x.dtype)) return std::nullopt;
  return choose(term(call, 1), cast_both(term(call, 2), x, x.dtype, kSingleFloats));
}

// Where the bounds cross, the upper one wins.
Result clamp(const Call& call) {
  const Term& x = term(call, 0);
  const Term low = call.terms[1].value_or(x);
  const Term high = call.terms[2].value_or(x);
  const ScalarType common = result_type({&x, &low, &high});
  const std::optional<Pair> bounds = cast_both(low, high, common, kSingleFloats);
  Result result = x.to(common);
  if (!bounds || !result || !(call.terms[1] || call.terms[2]) || !fits(call, 1, common) || !fits(call, 2, common)) {
    return std::nullopt;
  }
  if (call.terms[1]) result->real = apply(Op::kMaximum, result->real, bounds->a.real);
  if (call.terms[2]) result->real = apply(Op::kMinimum, result->real, bounds->b.real);
  return result;
}

Result hardtanh(const Call& call) { return kSingleFloats.has(term(call, 0).dtype) ? clamp(call) : std::nullopt; }

// Conversions.

Result convert(const Call& call) { return term(call, 0).to(call.out); }

constexpr DtypeSet kSmallCodes = kUInt8 | kInt8 | kInt16;

// Both take the tensor, its scale, zero point, lowest and highest code, and the dtype of the codes.
Result quantize(const Call& call) {
  const Term& x = term(call, 0);
  const int64_t low = call.values[3].integer();
  const int64_t high = call.values[4].integer();
  if (!kSingleFloats.has(x.dtype) || !kSmallCodes.has(call.out) ||
      call.values[5].integer() != static_cast<int>(call.out)) {
    return std::nullopt;
  }
  const int64_t patterns = int64_t{1} << (8 * element_size(call.out));
  const int64_t lowest = call.out == kUInt8 ? 0 : -patterns / 2;
  if (low < lowest || low > high || high >= lowest + patterns) return std::nullopt;
  const Real code =
      apply(Op::kRound, x.real * static_cast<float>(1 / number(call, 1))) + static_cast<float>(number(call, 2));
  return rounded(at_most(at_least(code, static_cast<float>(low)), static_cast<float>(high)), call.out);
}

Result dequantize(const Call& call) {
  const Term& x = term(call, 0);
  if (!(kSmallCodes | kInt32).has(x.dtype) || call.values[5].integer() != static_cast<int>(x.dtype) ||
      !kSingleFloats.has(call.out) ||
      (!call.values[6].is_none() && call.values[6].integer() != static_cast<int>(call.out))) {
    return std::nullopt;
  }
  return rounded((x.real - static_cast<float>(number(call, 2))) * static_cast<float>(number(call, 1)), call.out);
}

template <const Operator& kPortable, Formula kFormula>
Status run(Context& ctx, const Arguments& arguments) {
  return run_formula(ctx, arguments, kFormula, kPortable);
}

}  // namespace

Result write_formula(Formula formula, const Call& call) {
  for (const std::optional<Term>& given : call.terms) {
    if (given && given->unfinished) return std::nullopt;
  }
  const Result result = formula(call);
  return result && result->dtype == call.out ? result : std::nullopt;
}

// No portable elementwise operator needs memory, so these have no prepare step.
#define WICK_FORMULA_OP(id, name, portable, signature, ...) \
  WICK_PORTABLE_RECORD(portable);                           \
  WICK_OP_RECORD(id) = {name, signatures::signature, run<wickop_##portable, __VA_ARGS__>, nullptr}
#include "tuned_ops/elementwise/operators.inc"
#undef WICK_FORMULA_OP

Formula formula_for(const Operator& tuned) {
#define WICK_FORMULA_OP(id, name, portable, signature, ...) \
  if (&tuned == &wickop_##id) return __VA_ARGS__
#include "tuned_ops/elementwise/operators.inc"
#undef WICK_FORMULA_OP
  // Their records are among the copies.
  return tuned.name == "aten::_to_copy.out" || tuned.name == "dim_order_ops::_to_dim_order_copy.out" ? convert
                                                                                                     : nullptr;
}

}  // namespace wick::tuned
