// Quotients, remainders and common divisors.
#include "portable_ops/elementwise/division.h"

#include <algorithm>
#include <numeric>

#include "portable_ops/elementwise/operands.h"
#include "portable_ops/support/arithmetic.h"
#include "portable_ops/support/copy.h"

namespace wick::ops {
namespace {

constexpr DtypeSet kDivisible = kCommonReals - kBools;

// Looks before anything is written. A divisor can also become zero by its cast to `common`.
Status check_divisor(Context& ctx, ScalarType common, const Tensor& self, const Tensor& divisor) {
  if (!kIntegers.has(common) || self.numel() == 0) return Status::kOk;
  bool has_zero = false;
  loop_over(divisor.sizes(), {&divisor}).run(Workers(), 1, [&](const Run& run) {
    constexpr Index kLength = kBlockLength<int64_t>;
    int64_t block[kLength];
    bool is_nonzero[kLength];
    const Lane cast(common, block, element_size(common));
    for (Index done = 0; done < run.count; done += kLength) {
      const Index count = std::min(run.count - done, kLength);
      convert(cast, lane_of(run, 0, divisor).from(done), count);
      convert(is_nonzero, cast, count);
      has_zero = has_zero || std::find(is_nonzero, is_nonzero + count, false) != is_nonzero + count;
    }
  });
  WICK_CHECK(ctx, !has_zero, "integer division by zero: the {} divisor of shape {} holds a 0", common, divisor.sizes());
  return Status::kOk;
}

template <const auto& kFormula>
Status divide_as(Context& ctx, ScalarType common, const Tensor& self, const Tensor& other, Tensor& out) {
  WICK_TRY(check_divisor(ctx, common, self, other));
  return map<kDivisible>(ctx, common, out, kFormula, self, other);
}

Status true_divide(Context& ctx, const Tensor& self, const Tensor& other, Tensor& out) {
  const ScalarType common = scaling_type(at_least_float(result_type(self, other)), self, other);
  const auto formula = [](auto a, auto b) { return over(a, b); };
  return map<kInexact>(ctx, common, out, formula, self, other);
}

constexpr auto kFlooredQuotient = [](auto a, auto b) { return floored_quotient(a, b); };
constexpr auto kTruncatedQuotient = [](auto a, auto b) { return truncated_quotient(a, b); };
constexpr auto kFlooredRemainder = [](auto a, auto b) { return floored_remainder(a, b); };
constexpr auto kTruncatedRemainder = [](auto a, auto b) { return truncated_remainder(a, b); };

Status floor_divide(Context& ctx, const Tensor& self, const Tensor& other, Tensor& out) {
  return divide_as<kFlooredQuotient>(ctx, scaling_type(result_type(self, other), self, other), self, other, out);
}

Status trunc_divide(Context& ctx, const Tensor& self, const Tensor& other, Tensor& out) {
  const ScalarType common = scaling_type(result_type(self, other), self, other);
  if (!is_small_float(common)) return divide_as<kTruncatedQuotient>(ctx, common, self, other, out);
  // PyTorch rounds the quotient to 16 bits first, which can make it whole.
  WICK_TRY(true_divide(ctx, self, other, out));
  return divide_as<kTruncatedQuotient>(ctx, common, out, Number(1), out);
}

using RoundingMode = std::optional<std::string_view>;

Status div_mode(Context& ctx, const Tensor& self, const Tensor& other, RoundingMode mode, Tensor& out) {
  if (!mode) return true_divide(ctx, self, other, out);
  if (*mode == "floor") return floor_divide(ctx, self, other, out);
  WICK_CHECK(ctx, *mode == "trunc", "rounding_mode must be None, 'trunc' or 'floor', but is '{}'", *mode);
  return trunc_divide(ctx, self, other, out);
}

template <const auto& kFormula>
Status remainder(Context& ctx, const Tensor& self, const Tensor& other, Tensor& out) {
  return divide_as<kFormula>(ctx, result_type(self, other), self, other, out);
}

uint64_t magnitude_of(int64_t x) { return x < 0 ? 0 - static_cast<uint64_t>(x) : static_cast<uint64_t>(x); }

constexpr auto kGcd = [](int64_t a, int64_t b) {
  return static_cast<int64_t>(std::gcd(magnitude_of(a), magnitude_of(b)));
};

Status lcm(Context& ctx, const Tensor& self, const Tensor& other, Tensor& out) {
  const ScalarType common = result_type(self, other);
  const auto formula = [common](int64_t a, int64_t b) {
    const int64_t product = a == 0 ? 0 : times(truncated_quotient(a, kGcd(a, b)), b);
    // PyTorch drops the sign after the product has wrapped, which below 64 bits it does as a C int.
    return static_cast<int64_t>(magnitude_of(common == ScalarType::kInt32 ? static_cast<int32_t>(product) : product));
  };
  return map<kIntegers & kDivisible>(ctx, common, out, formula, self, other);
}

}  // namespace

WICK_OP_AS(div, "aten::div.out", true_divide);
WICK_OP_AS(div_scalar, "aten::div.Scalar_out", scalar_second<true_divide>);
WICK_OP_AS(div_in_place, "aten::div_.Tensor", in_place<true_divide, const Tensor&>);
WICK_OP(div_mode, "aten::div.out_mode");
WICK_OP_AS(div_scalar_mode, "aten::div.Scalar_mode_out", scalar_second<div_mode, RoundingMode>);
WICK_OP(floor_divide, "aten::floor_divide.out");
WICK_OP_AS(floor_divide_scalar, "aten::floor_divide.Scalar_out", scalar_second<floor_divide>);
WICK_OP_AS(remainder, "aten::remainder.Tensor_out", remainder<kFlooredRemainder>);
WICK_OP_AS(remainder_scalar, "aten::remainder.Scalar_out", scalar_second<remainder<kFlooredRemainder>>);
WICK_OP_AS(remainder_of_scalar, "aten::remainder.Scalar_Tensor_out", scalar_first<remainder<kFlooredRemainder>>);
WICK_OP_AS(fmod, "aten::fmod.Tensor_out", remainder<kTruncatedRemainder>);
WICK_OP_AS(fmod_scalar, "aten::fmod.Scalar_out", scalar_second<remainder<kTruncatedRemainder>>);
WICK_OP_AS(gcd, "aten::gcd.out", binary<kIntegers & kDivisible, kGcd>);
WICK_OP(lcm, "aten::lcm.out");

}  // namespace wick::ops
