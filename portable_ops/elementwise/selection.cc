// Operators that choose among their operands: by a mask, or by which is larger.
#include "portable_ops/elementwise/operands.h"
#include "portable_ops/support/arithmetic.h"
#include "portable_ops/support/copy.h"
#include "portable_ops/support/shapes.h"

namespace wick::ops {
namespace {

Status choose(Context& ctx, ScalarType common, const Tensor& mask, const Tensor& if_set, const Tensor& if_clear,
              Tensor& out) {
  const auto formula = []<class T>(T flag, T a, T b) { return flag != T{} ? a : b; };
  return map<kNumbers>(ctx, common, out, formula, mask, if_set, if_clear);
}

Status where(Context& ctx, const Tensor& condition, const Tensor& self, const Tensor& other, Tensor& out) {
  WICK_TRY(check_dtype(ctx, "the condition", condition, ScalarType::kBool | ScalarType::kUInt8));
  return choose(ctx, result_type(self, other), condition, self, other, out);
}

Status masked_fill(Context& ctx, const Tensor& self, const Tensor& mask, const Tensor& value, Tensor& out) {
  WICK_TRY(check_dtype(ctx, "the mask", mask, kBools));
  WICK_CHECK(ctx, value.rank() == 0, "the value must have rank 0, but has shape {}", value.sizes());
  return choose(ctx, self.dtype(), mask, value, self, out);
}

Status masked_fill_scalar(Context& ctx, const Tensor& self, const Tensor& mask, Scalar value, Tensor& out) {
  WICK_TRY(check_fits(ctx, "the value", value, self.dtype()));
  return masked_fill(ctx, self, mask, Number(value), out);
}

constexpr auto kLarger = [](auto a, auto b) { return larger(a, b); };
constexpr auto kSmaller = [](auto a, auto b) { return smaller(a, b); };
constexpr auto kLargerNumber = [](auto a, auto b) { return a < b || is_nan(a) ? b : a; };
constexpr auto kSmallerNumber = [](auto a, auto b) { return b < a || is_nan(a) ? b : a; };

constexpr auto kMaximum = binary<kReals, kLarger>;
constexpr auto kMinimum = binary<kReals, kSmaller>;

// Where the bounds cross, the upper one wins.
Status clamp(Context& ctx, const Tensor& self, const Tensor* min, const Tensor* max, Tensor& out) {
  WICK_CHECK(ctx, min != nullptr || max != nullptr, "min and max cannot both be None");
  if (max == nullptr) return kMaximum(ctx, self, *min, out);
  if (min == nullptr) return kMinimum(ctx, self, *max, out);
  const auto formula = [](auto x, auto low, auto high) { return smaller(larger(x, low), high); };
  return map<kReals>(ctx, result_type({&self, min, max}), out, formula, self, *min, *max);
}

// An integer bound must not wrap. One that is out of range on its own side limits nothing, and is dropped.
Status fit_bound(Context& ctx, ScalarType dtype, bool is_upper, std::optional<Scalar>& bound) {
  const char* const role = is_upper ? "max" : "min";
  if (!bound) return Status::kOk;
  if (!kIntegers.has(dtype)) return check_fits(ctx, role, *bound, dtype);
  const auto value = bound->to<int64_t>();
  if (dtype == ScalarType::kUInt64 ? value >= 0 : Constant(value, dtype).as<int64_t>() == value) return Status::kOk;
  WICK_CHECK(ctx, (value > 0) == is_upper, "{} is {}, which does not fit in {}", role, value, dtype);
  bound.reset();
  return Status::kOk;
}

Status clamp_scalar(Context& ctx, const Tensor& self, std::optional<Scalar> min, std::optional<Scalar> max,
                    Tensor& out) {
  const bool has_bounds = min || max;
  const Number low(min.value_or(false));
  const Number high(max.value_or(false));
  const ScalarType common = result_type({&self, &low, &high});
  WICK_TRY(fit_bound(ctx, common, false, min));
  WICK_TRY(fit_bound(ctx, common, true, max));
  if (has_bounds && !min && !max) return assign(ctx, out, self);
  return clamp(ctx, self, min ? &low : nullptr, max ? &high : nullptr, out);
}

// Unlike clamp, this keeps an integer dtype and truncates the bounds.
Status hardtanh(Context& ctx, const Tensor& self, Scalar min, Scalar max, Tensor& out) {
  WICK_TRY(check_dtype(ctx, "the input", self, kReals - kBools));
  if (kFloats.has(self.dtype())) return clamp_scalar(ctx, self, min, max, out);
  return clamp_scalar(ctx, self, min.to<int64_t>(), max.to<int64_t>(), out);
}

}  // namespace

WICK_OP(where, "aten::where.self_out");
WICK_OP(masked_fill, "aten::masked_fill.Tensor_out");
WICK_OP(masked_fill_scalar, "aten::masked_fill.Scalar_out");
WICK_OP_AS(maximum, "aten::maximum.out", kMaximum);
WICK_OP_AS(minimum, "aten::minimum.out", kMinimum);
WICK_OP_AS(fmax, "aten::fmax.out", binary<kCommonReals, kLargerNumber>);
WICK_OP_AS(fmin, "aten::fmin.out", binary<kCommonReals, kSmallerNumber>);
WICK_OP(clamp, "aten::clamp.Tensor_out");
WICK_OP(clamp_scalar, "aten::clamp.out");
WICK_OP(hardtanh, "aten::hardtanh.out");
WICK_OP_AS(hardtanh_in_place, "aten::hardtanh_", in_place<hardtanh, Scalar, Scalar>);

}  // namespace wick::ops
