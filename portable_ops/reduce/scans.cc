// Running sums, products and extremes along one dimension.
#include <cmath>
#include <limits>
#include <optional>

#include "portable_ops/reduce/extremes.h"
#include "portable_ops/reduce/lanes.h"
#include "portable_ops/support/arithmetic.h"
#include "portable_ops/support/copy.h"
#include "portable_ops/support/shapes.h"
#include "runtime/operator.h"

namespace wick::ops {
namespace {

constexpr Index kElementCost = 4;

Wide log_add_exp(Wide a, Wide b) {
  if (a == b && wide::isinf(a)) return a;
  return larger(a, b) + wide::log1p(wide::exp(-wide::abs(a - b)));
}

Total<Complex64> log_add_exp(Total<Complex64> first, Total<Complex64> second) {
  using Complex = std::conditional_t<kHasFloat64, Complex128, Complex64>;
  constexpr auto kNan = std::numeric_limits<RealOf<Complex>>::quiet_NaN();
  const auto a = from_total<Complex>(first);
  const auto b = from_total<Complex>(second);
  if (is_nan(a) || is_nan(b)) return {kNan, kNan};
  const Complex low = a.real() < b.real() ? a : b;
  const Complex high = a.real() < b.real() ? b : a;
  if (low.real() == high.real() && std::isinf(low.real())) {
    return to_total(low.real() < 0 ? low : std::log(std::exp(low) + std::exp(high)));
  }
  return to_total(high + std::log(RealOf<Complex>{1} + std::exp(low - high)));
}

// Each output is `combine` of the total so far and the next input, which is first cast to the dtype of the output.
// A sum starts at zero, so it never gives -0.
template <DtypeSet kAccepted, bool kIsSum = false, class Combine>
Status scan(Context& ctx, const Tensor& x, int64_t listed_dim, std::optional<ScalarType> dtype, Tensor& out,
            Combine combine) {
  int dim = 0;
  WICK_TRY(wrap_dim(ctx, listed_dim, x.rank(), dim));
  WICK_TRY(check_dtype(ctx, "the output", out, dtype.value_or(out.dtype())));
  WICK_TRY(out.resize(x.sizes(), ctx.error));
  const bool cast = x.dtype() != out.dtype();
  if (cast) WICK_TRY(copy_into(ctx, out, x));
  const Index length = lane_length(x, dim);
  return dispatch<kAccepted>(ctx, out.dtype(), [&]<class T>() {
    return for_each_lane(ctx, dim, {cast ? &out : &x}, {&out}, kElementCost, [&](const LaneSet& lanes) {
      const T* from = lanes.get<T>(0);
      T* to = lanes.get<T>(1);
      auto total = kIsSum ? Total<T>{} : to_total(to[0] = from[0]);
      for (Index i = kIsSum ? 0 : 1; i < length; ++i) {
        total = combine(total, to_total(from[i]));
        to[i] = from_total<T>(total);
      }
    });
  });
}

void prepare_total(Needs& needs, const Tensor& x, int64_t dim, std::optional<ScalarType>, const Tensor& out) {
  reserve_lanes(needs, dim, {x.dtype() != out.dtype() ? &out : &x, &out});
}

Status cumsum(Context& ctx, const Tensor& x, int64_t dim, std::optional<ScalarType> dtype, Tensor& out) {
  return scan<kCommonNumbers, true>(ctx, x, dim, dtype, out, [](auto a, auto b) { return plus(a, b); });
}

Status cumprod(Context& ctx, const Tensor& x, int64_t dim, std::optional<ScalarType> dtype, Tensor& out) {
  return scan<kCommonNumbers>(ctx, x, dim, dtype, out, [](auto a, auto b) { return times(a, b); });
}

void prepare_logcumsumexp(Needs& needs, const Tensor& x, int64_t dim, const Tensor& out) {
  reserve_lanes(needs, dim, {&x, &out});
}

Status logcumsumexp(Context& ctx, const Tensor& x, int64_t dim, Tensor& out) {
  return scan<kInexact>(ctx, x, dim, x.dtype(), out, [](auto a, auto b) { return log_add_exp(a, b); });
}

void prepare_running_extreme(Needs& needs, const Tensor& x, int64_t dim, const Tensor& values, const Tensor& indices) {
  reserve_lanes(needs, dim, {&x, &values, &indices});
}

// Unlike in max and min, the last of equal elements wins, and so does the last NaN.
template <Extreme kExtreme>
Status running_extreme(Context& ctx, const Tensor& x, int64_t listed_dim, Tensor& values, Tensor& indices) {
  int dim = 0;
  WICK_TRY(wrap_dim(ctx, listed_dim, x.rank(), dim));
  WICK_TRY(check_values_and_indices(ctx, x, values, indices));
  WICK_TRY(values.resize(x.sizes(), ctx.error));
  WICK_TRY(indices.resize(x.sizes(), ctx.error));
  const Index length = lane_length(x, dim);
  return dispatch<kCommonReals>(ctx, x.dtype(), [&]<class T>() {
    return for_each_lane(ctx, dim, {&x}, {&values, &indices}, kElementCost, [&](const LaneSet& lanes) {
      const T* from = lanes.get<T>(0);
      Index best = 0;
      for (Index i = 0; i < length; ++i) {
        if (is_nan(from[i]) || (kExtreme == Extreme::kMax ? from[i] >= from[best] : from[i] <= from[best])) best = i;
        lanes.get<T>(1)[i] = from[best];
        lanes.get<int64_t>(2)[i] = best;
      }
    });
  });
}

}  // namespace

WICK_OP(cumsum, "aten::cumsum.out", prepare_total);
WICK_OP(cumprod, "aten::cumprod.out", prepare_total);
WICK_OP(logcumsumexp, "aten::logcumsumexp.out", prepare_logcumsumexp);
WICK_OP_AS(cummax, "aten::cummax.out", running_extreme<Extreme::kMax>, prepare_running_extreme);
WICK_OP_AS(cummin, "aten::cummin.out", running_extreme<Extreme::kMin>, prepare_running_extreme);

}  // namespace wick::ops
