// Softmax and its logarithm.
#include <algorithm>
#include <cmath>

#include "portable_ops/reduce/lanes.h"
#include "portable_ops/support/dispatch.h"
#include "portable_ops/support/shapes.h"
#include "runtime/operator.h"

namespace wick::ops {
namespace {

constexpr Index kElementCost = 16;

// A NaN that the maximum misses still reaches every result, through the sum.
template <class T>
void softmax_lane(const T* x, T* out, Index length, bool logarithm) {
  T top = x[0];
  for (Index i = 1; i < length; ++i) top = std::max(top, x[i]);
  Wide sum = 0;
  for (Index i = 0; i < length; ++i) {
    const T shifted = x[i] - top;
    const T power = std::exp(shifted);
    out[i] = logarithm ? shifted : power;
    sum += power;
  }
  if (logarithm) {
    const T log_sum = std::log(static_cast<T>(sum));
    for (Index i = 0; i < length; ++i) out[i] -= log_sum;
  } else {
    const T scale = 1 / static_cast<T>(sum);
    for (Index i = 0; i < length; ++i) out[i] *= scale;
  }
}

Status any_softmax(Context& ctx, const Tensor& x, int64_t listed_dim, bool half_to_float, bool logarithm, Tensor& out) {
  int dim = 0;
  WICK_TRY(wrap_dim(ctx, listed_dim, x.rank(), dim));
  WICK_TRY(check_dtype(ctx, "the output", out, half_to_float ? compute_type(x.dtype()) : x.dtype()));
  WICK_TRY(out.resize(x.sizes(), ctx.error));
  const Index length = lane_length(x, dim);
  return dispatch<kFloats>(ctx, x.dtype(), [&]<class T>() {
    return for_each_lane(ctx, dim, {&x}, {&out}, kElementCost, [&](const LaneSet& lanes) {
      softmax_lane(lanes.get<T>(0), lanes.get<T>(1), length, logarithm);
    });
  });
}

void prepare_softmax(Needs& needs, const Tensor& x, int64_t dim, bool, const Tensor& out) {
  reserve_lanes(needs, dim, {&x, &out});
}

Status softmax(Context& ctx, const Tensor& x, int64_t dim, bool half_to_float, Tensor& out) {
  return any_softmax(ctx, x, dim, half_to_float, false, out);
}

Status log_softmax(Context& ctx, const Tensor& x, int64_t dim, bool half_to_float, Tensor& out) {
  return any_softmax(ctx, x, dim, half_to_float, true, out);
}

}  // namespace

WICK_OP(softmax, "aten::_softmax.out", prepare_softmax);
WICK_OP(log_softmax, "aten::_log_softmax.out", prepare_softmax);

}  // namespace wick::ops
