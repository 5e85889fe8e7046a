// Powers and roots.
#include <limits>

#include "portable_ops/elementwise/operands.h"
#include "portable_ops/support/arithmetic.h"

namespace wick::ops {
namespace {

// With a negative exponent the result is truncated, so only 1 and -1 give anything but 0.
int64_t power(int64_t base, int64_t exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  int64_t result = 1;
  for (auto bits = static_cast<uint64_t>(exponent); bits != 0; bits >>= 1) {
    if ((bits & 1) != 0) result = times(result, base);
    base = times(base, base);
  }
  return result;
}

template <class T>
T power(T base, T exponent) {
  // newlib gives 1 for the first of these, and its C++ library 0 for the second.
  if constexpr (std::floating_point<T>) {
    if (base == -1 && std::isnan(exponent)) return exponent;
  } else {
    if (base == T{} && !(exponent.real() > 0)) return std::exp(exponent * std::log(base));
  }
  return std::pow(base, exponent);
}

constexpr auto kPower = [](auto base, auto exponent) { return power(base, exponent); };
constexpr auto kSqrt = [](auto x) { return std::sqrt(x); };
constexpr auto kRsqrt = []<class T>(T x) { return over(T{1}, std::sqrt(x)); };
constexpr auto kReciprocal = []<class T>(T x) { return over(T{1}, x); };
constexpr auto kHypot = []<class T>(T a, T b) {
  const T length = std::hypot(a, b);
  // newlib gives NaN where the length is infinite.
  const bool is_unknown = (std::isnan(a) || std::isnan(b)) && !std::isinf(a) && !std::isinf(b);
  return std::isnan(length) && !is_unknown ? std::numeric_limits<T>::infinity() : length;
};

constexpr auto kPow = binary<kCommonNumbers - kBools, kPower>;

// For the exponents -2 and 0 to 3.
Status pow_by_products(Context& ctx, ScalarType common, const Tensor& self, int exponent, Tensor& out) {
  const auto formula = [exponent]<class T>(T x) {
    if (exponent == 0) return T{1};
    if (exponent == 1) return x;
    const T square = times(x, x);
    if constexpr (!std::integral<T>) {
      if (exponent == -2) return over(T{1}, square);
    }
    return exponent == 2 ? square : times(square, x);
  };
  return map<kCommonNumbers>(ctx, common, out, formula, self);
}

// PyTorch's shortcuts show in its results: the square root of -inf is NaN, where pow gives inf. It takes none of the
// roots or reciprocals for float16.
Status pow_scalar(Context& ctx, const Tensor& self, Scalar exponent, Tensor& out) {
  const Number number(exponent);
  const ScalarType common = result_type(self, number);
  const auto value = exponent.to<Wide>();
  WICK_CHECK(ctx, !kIntegrals.has(common) || value >= 0, "{} cannot be raised to the negative power {}", common,
             exponent);
  if (common != ScalarType::kFloat16) {
    if (value == 0.5) return float_unary<kInexact, kSqrt>(ctx, self, out);
    if (value == -0.5) return float_unary<kInexact, kRsqrt>(ctx, self, out);
    if (value == -1) return float_unary<kInexact, kReciprocal>(ctx, self, out);
  }
  if (value == 0 || value == 1 || value == 2 || value == 3 || (value == -2 && common != ScalarType::kFloat16)) {
    return pow_by_products(ctx, common, self, truncate_to<int32_t>(value), out);
  }
  if (kIntegers.has(common)) WICK_TRY(check_fits(ctx, "the exponent", exponent, common));
  return kPow(ctx, self, number, out);
}

Status pow_of_scalar(Context& ctx, Scalar self, const Tensor& exponent, Tensor& out) {
  const Number base(self);
  if (self.to<Wide>() == 1) return pow_by_products(ctx, result_type(base, exponent), exponent, 0, out);
  return kPow(ctx, base, exponent, out);
}

}  // namespace

WICK_OP_AS(pow, "aten::pow.Tensor_Tensor_out", kPow);
WICK_OP(pow_scalar, "aten::pow.Tensor_Scalar_out");
WICK_OP(pow_of_scalar, "aten::pow.Scalar_out");
WICK_OP_AS(sqrt, "aten::sqrt.out", float_unary<kInexact, kSqrt>);
WICK_OP_AS(rsqrt, "aten::rsqrt.out", float_unary<kInexact, kRsqrt>);
WICK_OP_AS(reciprocal, "aten::reciprocal.out", float_unary<kInexact, kReciprocal>);
WICK_OP_AS(hypot, "aten::hypot.out", binary<kFloats, kHypot>);

}  // namespace wick::ops
