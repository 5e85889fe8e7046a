// Comparisons, and tests for values that are not finite.
#include "portable_ops/elementwise/operands.h"
#include "portable_ops/support/arithmetic.h"
#include "portable_ops/support/copy.h"
#include "portable_ops/support/shapes.h"

namespace wick::ops {
namespace {

constexpr auto kEqual = [](auto a, auto b) { return a == b; };
constexpr auto kUnequal = [](auto a, auto b) { return a != b; };
constexpr auto kLess = [](auto a, auto b) { return a < b; };
constexpr auto kAtMost = [](auto a, auto b) { return a <= b; };

constexpr auto kEq = binary<kNumbers, kEqual>;
constexpr auto kNe = binary<kNumbers, kUnequal>;
constexpr auto kLt = binary<kReals, kLess>;
constexpr auto kLe = binary<kReals, kAtMost>;

Status gt(Context& ctx, const Tensor& self, const Tensor& other, Tensor& out) { return kLt(ctx, other, self, out); }
Status ge(Context& ctx, const Tensor& self, const Tensor& other, Tensor& out) { return kLe(ctx, other, self, out); }

constexpr auto kIsNan = [](auto x) { return is_nan(x); };

constexpr auto kIsInf = []<class T>(T x) {
  if constexpr (std::integral<T>) {
    return false;
  } else {
    return std::isinf(std::real(x)) || std::isinf(std::imag(x));
  }
};

template <class T>
bool is_close(T a, T b, RealOf<T> rtol, RealOf<T> atol, bool equal_nan) {
  if (a == b || (equal_nan && is_nan(a) && is_nan(b))) return true;
  const auto distance = std::abs(a - b);
  return std::isfinite(distance) && distance <= atol + rtol * std::abs(b);
}

// ExecuTorch's form of torch.allclose, which answers in a tensor of one element.
Status allclose(Context& ctx, const Tensor& self, const Tensor& other, double rtol, double atol, bool equal_nan,
                bool /*dummy_param*/, Tensor& out) {
  WICK_CHECK(ctx, self.dtype() == other.dtype(), "cannot compare {} with {}", self.dtype(), other.dtype());
  WICK_CHECK(ctx, Wide(rtol) >= 0 && Wide(atol) >= 0, "rtol and atol must not be negative, but are {} and {}", rtol,
             atol);
  WICK_CHECK(ctx, out.numel() == 1, "the result is one element, but the file plans {}", out.sizes());
  Dims shape(self.sizes());
  WICK_TRY(broadcast(ctx, shape, other.sizes()));
  bool close = true;
  WICK_TRY(dispatch<kInexact>(ctx, at_least_float(self.dtype()), [&]<class T>() {
    loop_over(shape, {&self, &other}).run_in_order([&](const Run& run) {
      for (Index i = 0; close && i < run.count; ++i) {
        close = is_close(read<T>(lane_of(run, 0, self), i), read<T>(lane_of(run, 1, other), i),
                         float_cast<RealOf<T>>(rtol), float_cast<RealOf<T>>(atol), equal_nan);
      }
    });
    return Status::kOk;
  }));
  return fill(ctx, out, close);
}

}  // namespace

WICK_OP_AS(eq, "aten::eq.Tensor_out", kEq);
WICK_OP_AS(eq_scalar, "aten::eq.Scalar_out", scalar_second<kEq>);
WICK_OP_AS(ne, "aten::ne.Tensor_out", kNe);
WICK_OP_AS(ne_scalar, "aten::ne.Scalar_out", scalar_second<kNe>);
WICK_OP_AS(lt, "aten::lt.Tensor_out", kLt);
WICK_OP_AS(lt_scalar, "aten::lt.Scalar_out", scalar_second<kLt>);
WICK_OP_AS(le, "aten::le.Tensor_out", kLe);
WICK_OP_AS(le_scalar, "aten::le.Scalar_out", scalar_second<kLe>);
WICK_OP(gt, "aten::gt.Tensor_out");
WICK_OP_AS(gt_scalar, "aten::gt.Scalar_out", scalar_second<gt>);
WICK_OP(ge, "aten::ge.Tensor_out");
WICK_OP_AS(ge_scalar, "aten::ge.Scalar_out", scalar_second<ge>);
WICK_OP_AS(isnan, "aten::isnan.out", unary<kNumbers, kIsNan>);
WICK_OP_AS(isinf, "aten::isinf.out", unary<kNumbers, kIsInf>);
WICK_OP(allclose, "aten::allclose.out");
// Here the output is the value that the file gives for the result.
WICK_OP_AS(allclose_tensor, "aten::allclose.Tensor", allclose);

}  // namespace wick::ops
