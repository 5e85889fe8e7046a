// Layer normalisation.
#include <cmath>

#include "portable_ops/reduce/lanes.h"
#include "portable_ops/reduce/operands.h"
#include "portable_ops/support/convert.h"
#include "portable_ops/support/dense.h"
#include "portable_ops/support/shapes.h"

namespace wick::ops {
namespace {

constexpr Index kElementCost = 6;

// Four partial sums hide the latency of an addition.
template <class Term>
Wide mean_of(Index count, Term term) {
  Wide sums[4] = {};
  Index i = 0;
  for (; i + 4 <= count; i += 4) {
    sums[0] += term(i);
    sums[1] += term(i + 1);
    sums[2] += term(i + 2);
    sums[3] += term(i + 3);
  }
  for (; i < count; ++i) sums[0] += term(i);
  return (sums[0] + sums[1] + sums[2] + sums[3]) / static_cast<Wide>(count);
}

// The lanes are the input, the output, the mean and the reciprocal of the standard deviation.
template <class T>
void normalize_row(const LaneSet& lanes, Index length, const T* weight, const T* bias, Wide eps) {
  const T* x = lanes.get<T>(0);
  T* out = lanes.get<T>(1);
  const Wide exact_mean = length > 0 ? mean_of(length, [&](Index i) { return x[i]; }) : 0;
  const Wide variance = mean_of(length, [&](Index i) { return (x[i] - exact_mean) * (x[i] - exact_mean); });
  const T mean = *lanes.get<T>(2) = static_cast<T>(exact_mean);
  const T scale = *lanes.get<T>(3) = static_cast<T>(1 / wide::sqrt(variance + eps));
  for (Index i = 0; i < length; ++i) {
    out[i] = (x[i] - mean) * scale * (weight != nullptr ? weight[i] : 1) + (bias != nullptr ? bias[i] : 0);
  }
}

void prepare_layer_norm(Needs& needs, const Tensor& x, IntList normalized_shape, const Tensor* weight,
                        const Tensor* bias, double, const Tensor& out, const Tensor& mean, const Tensor& rstd) {
  reserve_widened(needs, weight);
  reserve_widened(needs, bias);
  reserve_rows(needs, normalized_shape.size(), {&x, &out});
  reserve_rows(needs, 0, {&mean, &rstd});
}

Status layer_norm(Context& ctx, const Tensor& x, IntList normalized_shape, const Tensor* weight, const Tensor* bias,
                  double eps, Tensor& out, Tensor& mean, Tensor& rstd) {
  const Dims row(normalized_shape);
  WICK_CHECK(ctx, row.rank() > 0 && row.rank() <= x.rank() && same_shape(row, x.sizes().last(row.rank())),
             "the input's shape {} does not end in the normalized shape {}", x.sizes(), normalized_shape);
  for (const Tensor* parameter : {weight, bias}) {
    WICK_CHECK(ctx, parameter == nullptr || same_shape(parameter->sizes(), row),
               "the weight and the bias must have shape {}, but one has {}", Shape(row), parameter->sizes());
  }
  WICK_TRY(check_computed_alike(ctx, x, {weight, bias, &out, &mean, &rstd}));
  Dims statistics(x.sizes());
  for (int d = x.rank() - row.rank(); d < x.rank(); ++d) statistics[d] = 1;
  WICK_TRY(resize_outputs(ctx, x.sizes(), {&out}, {&x, weight, bias, &mean, &rstd}));
  WICK_TRY(resize_outputs(ctx, statistics, {&mean, &rstd}, {&x, weight, bias}));

  const void* weights = nullptr;
  const void* biases = nullptr;
  WICK_TRY(widened(ctx, weight, weights));
  WICK_TRY(widened(ctx, bias, biases));
  const View rows = rows_of(x, row.rank());
  const View out_rows = rows_of(out, row.rank());
  const View means = rows_of(mean, 0);
  const View scales = rows_of(rstd, 0);
  return dispatch<kFloats>(ctx, x.dtype(), [&]<class T>() {
    return for_each_lane(ctx, 1, {&rows}, {&out_rows, &means, &scales}, kElementCost, [&](const LaneSet& lanes) {
      normalize_row(lanes, rows.size(1), static_cast<const T*>(weights), static_cast<const T*>(biases), eps);
    });
  });
}

}  // namespace

WICK_DENSE_OP(layer_norm, "aten::native_layer_norm.out", prepare_layer_norm);

}  // namespace wick::ops
