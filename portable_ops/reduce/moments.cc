#include "portable_ops/reduce/moments.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "portable_ops/support/arithmetic.h"
#include "portable_ops/support/shapes.h"
#include "runtime/operator.h"

namespace wick::ops {
namespace {

double squared(double x) { return x * x; }
double squared(Complex128 x) { return squared(x.real()) + squared(x.imag()); }

// One pass over the distances from the first element. That is close enough to the mean for double precision to absorb
// the cancellation, and saves the division in each step of Welford's method.
template <class T>
struct Moments {
  struct State {
    Total<T> origin;
    Total<T> sum;
    double squares;
  };

  State start() const { return {}; }
  State step(State state, T element, Index position) const {
    const auto x = static_cast<Total<T>>(element);
    if (position == 0 && std::isfinite(squared(x))) state.origin = x;
    const Total<T> distance = x - state.origin;
    return {state.origin, state.sum + distance, state.squares + squared(distance)};
  }
  std::pair<RealOf<T>, T> finish(State state) const {
    const Total<T> offset = state.sum / count;
    const double deviations = larger(state.squares - squared(offset) * count, 0.0);
    return {static_cast<RealOf<T>>(deviations / std::max(count - correction, 0.0)),
            static_cast<T>(state.origin + offset)};
  }

  double count;
  double correction;
};

Status variance_along(Context& ctx, const Tensor& x, std::optional<IntList> dims, std::optional<Scalar> correction,
                      bool keepdim, Tensor& variance, Tensor* mean) {
  Reduction reduction{keepdim};
  WICK_TRY(reduction.select(ctx, x, dims));
  return find_moments(ctx, x, reduction, correction.value_or(1).to<double>(), variance, mean);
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

Status find_moments(Context& ctx, const Tensor& x, Reduction reduction, double correction, Tensor& variance,
                    Tensor* mean) {
  WICK_TRY(check_dtype(ctx, "the variance", variance, kInexact));
  const auto count = static_cast<double>(reduction.count(x));
  return dispatch<kInexact>(ctx, x.dtype(), [&]<class T>() {
    return run_reduction(ctx, x, x.dtype(), reduction, reducer_for<T>(Moments<T>{count, correction}), &variance, mean);
  });
}

WICK_OP(var, "aten::var.out");
WICK_OP(var_correction, "aten::var.correction_out");
WICK_OP(var_mean, "aten::var_mean.correction_out");

}  // namespace wick::ops
