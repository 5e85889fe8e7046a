// Sums, differences and products.
#include "portable_ops/support/arithmetic.h"

#include "portable_ops/elementwise/operands.h"

namespace wick::ops {
namespace {

Status add_multiple(Context& ctx, const Tensor& self, const Tensor& other, Scalar alpha, Tensor& out) {
  const ScalarType common = result_type(self, other);
  WICK_CHECK(ctx, !alpha.is_double() || !kIntegrals.has(common), "alpha must be an integer for {} operands", common);
  const Constant factor(alpha, common);
  const auto formula = [factor]<class T>(T a, T b) { return plus(a, times(factor.as<T>(), b)); };
  return map<kNumbers>(ctx, common, out, formula, self, other);
}

Status sub(Context& ctx, const Tensor& self, const Tensor& other, Scalar alpha, Tensor& out) {
  WICK_CHECK(ctx, self.dtype() != ScalarType::kBool && other.dtype() != ScalarType::kBool,
             "subtraction is not defined for {} and {}", self.dtype(), other.dtype());
  const Scalar negated = alpha.is_double() ? Scalar(-alpha.to<double>()) : minus<int64_t>(0, alpha.to<int64_t>());
  return add_multiple(ctx, self, other, negated, out);
}

Status rsub(Context& ctx, const Tensor& self, const Tensor& other, Scalar alpha, Tensor& out) {
  return sub(ctx, other, self, alpha, out);
}

Status mul(Context& ctx, const Tensor& self, const Tensor& other, Tensor& out) {
  const ScalarType common = scaling_type(result_type(self, other), self, other);
  const auto formula = [](auto a, auto b) { return times(a, b); };
  return map<kNumbers>(ctx, common, out, formula, self, other);
}

}  // namespace

WICK_OP_AS(add, "aten::add.out", add_multiple);
WICK_OP_AS(add_scalar, "aten::add.Scalar_out", scalar_second<add_multiple, Scalar>);
WICK_OP_AS(add_in_place, "aten::add_.Tensor", in_place<add_multiple, const Tensor&, Scalar>);
WICK_OP(sub, "aten::sub.out");
WICK_OP_AS(sub_scalar, "aten::sub.Scalar_out", scalar_second<sub, Scalar>);
WICK_OP_AS(sub_in_place, "aten::sub_.Tensor", in_place<sub, const Tensor&, Scalar>);
WICK_OP(rsub, "aten::rsub.Tensor_out");
WICK_OP_AS(rsub_scalar, "aten::rsub.Scalar_out", scalar_second<rsub, Scalar>);
WICK_OP(mul, "aten::mul.out");
WICK_OP_AS(mul_scalar, "aten::mul.Scalar_out", scalar_second<mul>);
WICK_OP_AS(mul_in_place, "aten::mul_.Tensor", in_place<mul, const Tensor&>);

}  // namespace wick::ops
