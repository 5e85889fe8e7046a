#include "portable_ops/reduce/moments.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "portable_ops/support/arithmetic.h"
#include "portable_ops/support/shapes.h"
#include "runtime/operator.h"

namespace wick::ops {
namespace {

Wide squared(Wide x) { return x * x; }
Wide squared(std::complex<Wide> x) { return squared(x.real()) + squared(x.imag()); }

// One pass over the distances from the first element. That is close enough to the mean for double precision to absorb
// the cancellation, and saves the division in each step of Welford's method.
template <class T>
struct Moments {
  struct State {
    Total<T> origin;
    Total<T> sum;
    Wide squares;
  };

  State start() const { return {}; }
  State step(State state, T element, Index position) const {
    const auto x = to_total(element);
    if (position == 0 && wide::isfinite(squared(x))) state.origin = x;
    const Total<T> distance = x - state.origin;
    return {state.origin, state.sum + distance, state.squares + squared(distance)};
  }
  std::pair<RealOf<T>, T> finish(State state) const {
    const Total<T> offset = state.sum / count;
    const Wide deviations = std::max<Wide>(state.squares - squared(offset) * count, 0.0F);
    return {static_cast<RealOf<T>>(deviations / std::max<Wide>(count - correction, 0.0F)),
            from_total<T>(state.origin + offset)};
  }

  Wide count;
  Wide correction;
};

Status variance_along(Context& ctx, const Tensor& x, std::optional<IntList> dims, std::optional<Scalar> correction,
                      bool keepdim, Tensor& variance, Tensor* mean) {
  Reduction reduction{keepdim};
  WICK_TRY(reduction.select(ctx, x, dims));
  return find_moments(ctx, x, reduction, correction.value_or(1).to<Wide>(), variance, mean);
}

Status var(Context& ctx, const Tensor& x, std::optional<IntList> dims, bool unbiased, bool keepdim, Tensor& out) {
  return variance_along(ctx, x, dims, unbiased, keepdim, out, nullptr);
}

Status var_correction(Context& ctx, const Tensor& x, std::optional<IntList> dims, std::optional<Scalar> correction,
                      bool keepdim, Tensor& out) {
  return variance_along(ctx, x, dims, correction, keepdim, out, nullptr);
}

Status var_mean(Context& ctx, const Tensor& x, std::optional<IntList> dims, std::optional<Scalar> correction,
                bool keepdim, Tensor& variance, Tensor& mean) {
  WICK_TRY(check_dtype(ctx, "the mean", mean, x.dtype()));
  return variance_along(ctx, x, dims, correction, keepdim, variance, &mean);
}

}  // namespace

Status find_moments(Context& ctx, const Tensor& x, Reduction reduction, Wide correction, Tensor& variance,
                    Tensor* mean) {
  WICK_TRY(check_dtype(ctx, "the variance", variance, kInexact));
  const auto count = static_cast<Wide>(reduction.count(x));
  return dispatch<kInexact>(ctx, x.dtype(), [&]<class T>() {
    return run_reduction(ctx, x, x.dtype(), reduction, reducer_for<T>(Moments<T>{count, correction}), &variance, mean);
  });
}

WICK_OP(var, "aten::var.out");
WICK_OP(var_correction, "aten::var.correction_out");
WICK_OP(var_mean, "aten::var_mean.correction_out");

}  // namespace wick::ops
