// Activation functions. Their parameters stay in the compute type, and are not rounded to 16 bits.
#include "portable_ops/elementwise/activation_formulas.h"
#include "portable_ops/elementwise/operands.h"
#include "portable_ops/support/arithmetic.h"
#include "portable_ops/support/shapes.h"

namespace wick::ops {
namespace {

constexpr auto kRelu = []<class T>(T x) { return x < 0 ? T{0} : x; };
constexpr auto kGelu = [](auto x) { return gelu_of(x); };
constexpr auto kTanhGelu = [](auto x) { return tanh_gelu_of(x); };
constexpr auto kHardsigmoid = [](auto x) { return hardsigmoid_of(x); };
constexpr auto kHardswish = [](auto x) { return x * hardsigmoid_of(x); };
constexpr auto kGate = [](auto x, auto gate) { return x * sigmoid_of(gate); };

constexpr auto kSigmoid = []<class T>(T x) {
  if constexpr (ComplexNumber<T>) {
    return over(T{1}, T{1} + std::exp(-x));
  } else {
    return sigmoid_of(x);
  }
};

constexpr auto kSilu = []<class T>(T x) {
  if constexpr (ComplexNumber<T>) {
    return over(x, T{1} + std::exp(-x));
  } else {
    return silu_of(x);
  }
};

Status gelu(Context& ctx, const Tensor& self, std::string_view approximate, Tensor& out) {
  if (approximate == "tanh") return unary<kFloats, kTanhGelu>(ctx, self, out);
  WICK_CHECK(ctx, approximate == "none", "approximate must be 'none' or 'tanh', but is '{}'", approximate);
  return unary<kFloats, kGelu>(ctx, self, out);
}

Status leaky_relu(Context& ctx, const Tensor& self, Scalar negative_slope, Tensor& out) {
  const Constant slope(negative_slope, compute_type(self.dtype()));
  const auto formula = [slope]<class T>(T x) { return x > 0 ? x : x * slope.as<T>(); };
  return map<kFloats>(ctx, self.dtype(), out, formula, self);
}

Status elu(Context& ctx, const Tensor& self, Scalar alpha, Scalar scale, Scalar input_scale, Tensor& out) {
  const Constant depth(alpha, compute_type(self.dtype()));
  const Constant outer(scale, compute_type(self.dtype()));
  const Constant inner(input_scale, compute_type(self.dtype()));
  const auto formula = [&]<class T>(T x) {
    return x < 0 ? std::expm1(x * inner.as<T>()) * (depth.as<T>() * outer.as<T>()) : x * outer.as<T>();
  };
  return map<kFloats>(ctx, self.dtype(), out, formula, self);
}

Status logit(Context& ctx, const Tensor& self, std::optional<double> eps, Tensor& out) {
  const ScalarType common = at_least_float(self.dtype());
  const bool clamps = eps && Wide(*eps) >= 0;
  // Here PyTorch does round the limits: in 16 bits, 1 - eps may be 1.
  const Constant lowest(eps.value_or(0), common);
  const Constant highest(float_cast<double>(1 - Wide(eps.value_or(0))), common);
  const auto formula = [&]<class T>(T x) {
    if (clamps) x = x < lowest.as<T>() ? lowest.as<T>() : smaller(x, highest.as<T>());
    return std::log(x / (1 - x));
  };
  return map<kFloats>(ctx, common, out, formula, self);
}

Status glu(Context& ctx, const Tensor& self, int64_t dim, Tensor& out) {
  int axis = 0;
  WICK_TRY(wrap_dim(ctx, dim, self.rank(), axis));
  WICK_CHECK(ctx, self.rank() > 0 && self.size(axis) % 2 == 0, "dimension {} of {} cannot be halved", dim,
             self.sizes());
  const Index half = self.size(axis) / 2;
  return binary<kFloats, kGate>(ctx, View(self).narrow(axis, 0, half), View(self).narrow(axis, half, half), out);
}

}  // namespace

WICK_OP_AS(relu, "aten::relu.out", unary<kCommonReals - kBools, kRelu>);
WICK_OP_AS(relu_in_place, "aten::relu_", in_place<unary<kCommonReals - kBools, kRelu>>);
WICK_OP_AS(sigmoid, "aten::sigmoid.out", float_unary<kInexact, kSigmoid>);
WICK_OP_AS(silu, "aten::silu.out", unary<kInexact, kSilu>);
WICK_OP_AS(hardsigmoid, "aten::hardsigmoid.out", unary<kFloats, kHardsigmoid>);
WICK_OP_AS(hardswish, "aten::hardswish.out", unary<kFloats, kHardswish>);
WICK_OP(gelu, "aten::gelu.out");
WICK_OP(leaky_relu, "aten::leaky_relu.out");
WICK_OP(elu, "aten::elu.out");
WICK_OP(logit, "aten::logit.out");
WICK_OP(glu, "aten::glu.out");

}  // namespace wick::ops
