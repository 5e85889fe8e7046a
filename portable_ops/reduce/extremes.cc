// The largest and smallest elements, and where they are.
#include "portable_ops/reduce/extremes.h"

#include <optional>
#include <utility>

#include "portable_ops/reduce/operands.h"
#include "portable_ops/support/arithmetic.h"
#include "portable_ops/support/shapes.h"
#include "runtime/operator.h"

namespace wick::ops {
namespace {

using enum Extreme;

template <class T, Extreme kExtreme>
struct Best {
  T start() const { return weakest<T>(kExtreme); }
  T step(T best, T x, Index) const { return merge(best, x); }
  T merge(T a, T b) const { return kExtreme == kMax ? larger(a, b) : smaller(a, b); }
  T finish(T best) const { return best; }
};

// The first NaN, or else the first of the best, with its position.
template <class T, Extreme kExtreme>
struct FirstBest {
  using State = std::pair<T, int64_t>;

  State start() const { return {weakest<T>(kExtreme), 0}; }
  State step(State best, T x, Index position) const {
    const bool holds = kExtreme == kMax ? x <= best.first : x >= best.first;
    return holds || is_nan(best.first) ? best : State(x, position);
  }
  State finish(State best) const { return best; }
};

template <template <class, Extreme> class Fold>
Status fold_extremes(Context& ctx, const Tensor& x, Reduction reduction, Extreme extreme, Tensor* values,
                     Tensor* indices) {
  WICK_CHECK(ctx, reduction.count(x) > 0, "an empty dimension of shape {} has no {} element", x.sizes(),
             extreme == kMax ? "largest" : "smallest");
  return dispatch<kCommonReals>(ctx, x.dtype(), [&]<class T>() {
    return run_reduction(ctx, x, x.dtype(), reduction,
                         extreme == kMax ? reducer_for<T>(Fold<T, kMax>()) : reducer_for<T>(Fold<T, kMin>()), values,
                         indices);
  });
}

Status locate_extremes(Context& ctx, const Tensor& x, std::optional<int64_t> dim, bool keepdim, Extreme extreme,
                       Tensor* values, Tensor& indices) {
  WICK_TRY(check_values_and_indices(ctx, x, values != nullptr ? *values : x, indices));
  Reduction reduction{keepdim};
  WICK_TRY(reduction.select(ctx, x, dim));
  return fold_extremes<FirstBest>(ctx, x, reduction, extreme, values, &indices);
}

template <Extreme kExtreme>
Status extremes_along_dims(Context& ctx, const Tensor& x, IntList dims, bool keepdim, Tensor& out) {
  WICK_TRY(check_dtype(ctx, "the output", out, x.dtype()));
  Reduction reduction{keepdim};
  WICK_TRY(reduction.select(ctx, x, dims));
  return find_extremes(ctx, x, reduction, kExtreme, out);
}

template <Extreme kExtreme>
Status extreme_of_tensor(Context& ctx, const Tensor& x, Tensor& out) {
  return extremes_along_dims<kExtreme>(ctx, x, {}, false, out);
}

template <Extreme kExtreme>
Status extremes_with_indices(Context& ctx, const Tensor& x, int64_t dim, bool keepdim, Tensor& values,
                             Tensor& indices) {
  return locate_extremes(ctx, x, dim, keepdim, kExtreme, &values, indices);
}

template <Extreme kExtreme>
Status indices_of_extremes(Context& ctx, const Tensor& x, std::optional<int64_t> dim, bool keepdim, Tensor& out) {
  return locate_extremes(ctx, x, dim, keepdim, kExtreme, nullptr, out);
}

}  // namespace

Status find_extremes(Context& ctx, const Tensor& x, Reduction reduction, Extreme extreme, Tensor& out) {
  return fold_extremes<Best>(ctx, x, reduction, extreme, &out, nullptr);
}

WICK_OP_AS(amax, "aten::amax.out", extremes_along_dims<kMax>);
WICK_OP_AS(amin, "aten::amin.out", extremes_along_dims<kMin>);
WICK_OP_AS(max_unary, "aten::max.unary_out", extreme_of_tensor<kMax>);
WICK_OP_AS(min_unary, "aten::min.unary_out", extreme_of_tensor<kMin>);
WICK_OP_AS(max_dim, "aten::max.dim_max", extremes_with_indices<kMax>);
WICK_OP_AS(min_dim, "aten::min.dim_min", extremes_with_indices<kMin>);
WICK_OP_AS(argmax, "aten::argmax.out", indices_of_extremes<kMax>);
WICK_OP_AS(argmin, "aten::argmin.out", indices_of_extremes<kMin>);

}  // namespace wick::ops
