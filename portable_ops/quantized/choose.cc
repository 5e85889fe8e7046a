// Choosing a scale and a zero point from the values of a tensor, for dynamic quantization.
#include <algorithm>
#include <cmath>
#include <limits>

#include "portable_ops/quantized/codes.h"
#include "portable_ops/support/arithmetic.h"
#include "portable_ops/support/convert.h"
#include "portable_ops/support/dense.h"
#include "runtime/operator.h"

namespace wick::ops {
namespace {

// It always includes zero, so that zero has an exact code.
struct Interval {
  float low = 0;
  float high = 0;
};

Interval interval_of(Lane values, Index count) {
  Interval interval;
  float block[kBlockLength<float>];
  for (Index done = 0; done < count; done += kBlockLength<float>) {
    const Index length = std::min(count - done, kBlockLength<float>);
    convert(block, values.from(done), length);
    for (Index i = 0; i < length; ++i) interval = {smaller(interval.low, block[i]), larger(interval.high, block[i])};
  }
  return interval;
}

Status start(Context& ctx, const Tensor& x, Shape shape, Tensor& scales, Tensor& zero_points) {
  WICK_TRY(check_dtype(ctx, "the input", x, kFloats));
  WICK_TRY(check_dtype(ctx, "the scale", scales, kFloats));
  WICK_TRY(check_dtype(ctx, "the zero point", zero_points, kReals));
  WICK_TRY(scales.resize(shape, ctx.error));
  WICK_TRY(zero_points.resize(shape, ctx.error));
  WICK_CHECK(ctx, x.numel() > 0 || scales.numel() == 0, "input {} has no values to choose a scale from", x.sizes());
  return Status::kOk;
}

}  // namespace

Status choose_qparams(Context& ctx, const Tensor& x, int64_t low, int64_t high, double least_scale, ScalarType dtype,
                      Tensor& scale_out, Tensor& zero_point_out) {
  const CodeRange range(low, high);
  WICK_TRY(range.check(ctx, dtype));
  WICK_CHECK(ctx, low < high, "quant_min {} must be below quant_max {}", low, high);
  WICK_TRY(start(ctx, x, scale_out.rank() == 0 ? Dims() : Dims{1}, scale_out, zero_point_out));
  const Interval values = interval_of(lane_of(x), x.numel());
  const float scale =
      larger((values.high - values.low) / static_cast<float>(high - low), float_cast<float>(least_scale));
  store(lane_of(scale_out), 0, scale);
  store(lane_of(zero_point_out), 0, range.clamp(static_cast<Wide>(low) - std::rint(values.low / scale)));
  return Status::kOk;
}
WICK_OP(choose_qparams, "quantized_decomposed::choose_qparams.Tensor_out");

// The range is that of int8 whatever the dtype, as in PyTorch.
Status choose_qparams_per_token(Context& ctx, const Tensor& x, ScalarType /*dtype*/, Tensor& scales,
                                Tensor& zero_points) {
  constexpr float kLow = -128;
  constexpr float kHigh = 127;
  WICK_TRY(start(ctx, x, token_shape(x), scales, zero_points));
  const Index length = x.rank() > 0 ? x.size(x.rank() - 1) : 1;
  ctx.workers.for_ranges(scales.numel(), length, [&](Index begin, Index end, int /*worker*/) {
    for (Index token = begin; token < end; ++token) {
      const Interval values = interval_of(lane_of(x).from(token * length), length);
      const float scale = larger((values.high - values.low) / (kHigh - kLow), std::numeric_limits<float>::epsilon());
      const float low = values.low / scale;
      const float high = values.high / scale;
      const float zero_point = (kLow + low) + (kHigh + high) > 0 ? kLow - low : kHigh - high;
      store(lane_of(scales), token, scale);
      store(lane_of(zero_points), token, std::rint(smaller(larger(zero_point, kLow), kHigh)));
    }
  });
  return Status::kOk;
}
WICK_DENSE_OP(choose_qparams_per_token, "quantized_decomposed::choose_qparams_per_token_asymmetric.out");

}  // namespace wick::ops
