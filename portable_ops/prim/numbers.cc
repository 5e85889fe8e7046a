// Python's arithmetic on the plain numbers of a program: sizes, loop counters and what item() returns. Operands arrive
// by value, so the result may go to an operand's slot. Python's ints have no limit, so overflow is refused.
#include <cmath>
#include <functional>

#include "portable_ops/elementwise/division.h"
#include "runtime/operator.h"

namespace wick::ops::prim {
namespace {

Status give(Value& result, Scalar number) {
  result = Value(number);
  return Status::kOk;
}

bool either_is_double(Scalar a, Scalar b) { return a.is_double() || b.is_double(); }

Status give_unless_overflowed(Context& ctx, bool overflowed, int64_t number, Scalar a, Scalar b, Value& result) {
  WICK_CHECK(ctx, !overflowed, "the result for {} and {} does not fit in 64 bits", a, b);
  return give(result, number);
}

Status add(Context& ctx, Scalar a, Scalar b, Value& result) {
  if (either_is_double(a, b)) return give(result, a.to<double>() + b.to<double>());
  int64_t sum = 0;
  const bool overflowed = __builtin_add_overflow(a.to<int64_t>(), b.to<int64_t>(), &sum);
  return give_unless_overflowed(ctx, overflowed, sum, a, b, result);
}

Status sub(Context& ctx, Scalar a, Scalar b, Value& result) {
  if (either_is_double(a, b)) return give(result, a.to<double>() - b.to<double>());
  int64_t difference = 0;
  const bool overflowed = __builtin_sub_overflow(a.to<int64_t>(), b.to<int64_t>(), &difference);
  return give_unless_overflowed(ctx, overflowed, difference, a, b, result);
}

Status mul(Context& ctx, Scalar a, Scalar b, Value& result) {
  if (either_is_double(a, b)) return give(result, a.to<double>() * b.to<double>());
  int64_t product = 0;
  const bool overflowed = __builtin_mul_overflow(a.to<int64_t>(), b.to<int64_t>(), &product);
  return give_unless_overflowed(ctx, overflowed, product, a, b, result);
}

Status neg(Context& ctx, Scalar a, Value& result) { return mul(ctx, a, -1, result); }

Status check_divisor(Context& ctx, Scalar a, Scalar b) {
  WICK_CHECK(ctx, b.to<bool>(), "division of {} by zero", a);
  return Status::kOk;
}

Status truediv(Context& ctx, Scalar a, Scalar b, Value& result) {
  WICK_TRY(check_divisor(ctx, a, b));
  return give(result, a.to<double>() / b.to<double>());
}

Status floordiv(Context& ctx, Scalar a, Scalar b, Value& result) {
  WICK_TRY(check_divisor(ctx, a, b));
  if (either_is_double(a, b)) return give(result, floored_quotient(a.to<double>(), b.to<double>()));
  if (b.to<int64_t>() == -1) return neg(ctx, a, result);
  return give(result, floored_quotient(a.to<int64_t>(), b.to<int64_t>()));
}

Status mod(Context& ctx, Scalar a, Scalar b, Value& result) {
  WICK_TRY(check_divisor(ctx, a, b));
  if (!either_is_double(a, b)) return give(result, floored_remainder(a.to<int64_t>(), b.to<int64_t>()));
  return give(result, std::copysign(floored_remainder(a.to<double>(), b.to<double>()), b.to<double>()));
}

template <class Compare>
bool holds(Scalar a, Scalar b) {
  return either_is_double(a, b) ? Compare()(a.to<double>(), b.to<double>())
                                : Compare()(a.to<int64_t>(), b.to<int64_t>());
}

template <class Compare>
Status compare(Context& /*ctx*/, Scalar a, Scalar b, Value& result) {
  return give(result, holds<Compare>(a, b));
}

// Unlike Python's max and min, PyTorch's give a float if either operand is one.
template <class Compare>
Status extreme(Context& /*ctx*/, Scalar a, Scalar b, Value& result) {
  const Scalar chosen = holds<Compare>(b, a) ? b : a;
  return give(result, either_is_double(a, b) ? Scalar(chosen.to<double>()) : chosen);
}

double up(double x) { return std::ceil(x); }
double to_even(double x) { return std::nearbyint(x); }
double toward_zero(double x) { return std::trunc(x); }

template <double (*kRound)(double)>
Status to_int(Context& ctx, Scalar a, Value& result) {
  if (!a.is_double()) return give(result, a.to<int64_t>());
  const double rounded = kRound(a.to<double>());
  WICK_CHECK(ctx, rounded >= -0x1p63 && rounded < 0x1p63, "{} cannot be converted to a 64-bit integer", a);
  return give(result, static_cast<int64_t>(rounded));
}

Status sym_float(Context& /*ctx*/, Scalar a, Value& result) { return give(result, a.to<double>()); }

Status sym_not(Context& /*ctx*/, Scalar a, Value& result) { return give(result, !a.to<bool>()); }

Status sym_ite(Context& /*ctx*/, Scalar condition, Scalar if_true, Scalar if_false, Value& result) {
  return give(result, condition.to<bool>() ? if_true : if_false);
}

}  // namespace

WICK_OP_AS(prim_add, "executorch_prim::add.Scalar", add);
WICK_OP_AS(prim_sub, "executorch_prim::sub.Scalar", sub);
WICK_OP_AS(prim_mul, "executorch_prim::mul.Scalar", mul);
WICK_OP_AS(prim_neg, "executorch_prim::neg.Scalar", neg);
WICK_OP_AS(prim_truediv, "executorch_prim::truediv.Scalar", truediv);
WICK_OP_AS(prim_floordiv, "executorch_prim::floordiv.Scalar", floordiv);
WICK_OP_AS(prim_floordiv_int, "executorch_prim::floordiv.int", floordiv);
WICK_OP_AS(prim_mod, "executorch_prim::mod.Scalar", mod);
WICK_OP_AS(prim_mod_int, "executorch_prim::mod.int", mod);
WICK_OP_AS(prim_eq, "executorch_prim::eq.Scalar", compare<std::equal_to<>>);
WICK_OP_AS(prim_lt, "executorch_prim::lt.Scalar", compare<std::less<>>);
WICK_OP_AS(prim_le, "executorch_prim::le.Scalar", compare<std::less_equal<>>);
WICK_OP_AS(prim_gt, "executorch_prim::gt.Scalar", compare<std::greater<>>);
WICK_OP_AS(prim_ge, "executorch_prim::ge.Scalar", compare<std::greater_equal<>>);
WICK_OP_AS(prim_max, "executorch_prim::sym_max.Scalar", extreme<std::greater<>>);
WICK_OP_AS(prim_min, "executorch_prim::sym_min.Scalar", extreme<std::less<>>);
WICK_OP_AS(prim_ceil, "executorch_prim::ceil.Scalar", to_int<up>);
WICK_OP_AS(prim_round, "executorch_prim::round.Scalar", to_int<to_even>);
WICK_OP_AS(prim_trunc, "executorch_prim::trunc.Scalar", to_int<toward_zero>);
WICK_OP_AS(prim_int, "executorch_prim::sym_int.Scalar", to_int<toward_zero>);
WICK_OP_AS(prim_float, "executorch_prim::sym_float.Scalar", sym_float);
WICK_OP_AS(prim_not, "executorch_prim::sym_not.Scalar", sym_not);
WICK_OP_AS(prim_ite, "executorch_prim::sym_ite.Scalar", sym_ite);

}  // namespace wick::ops::prim
