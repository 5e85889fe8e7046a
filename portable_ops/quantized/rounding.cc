// Rounds activations to the numbers that int8 codes can stand for, with scales that are chosen from their values. The
// optimizer makes integer arithmetic of these and the layer after them.
#include "kernels/quantized/rounding.h"

#include "kernels/quantized/weights.h"
#include "portable_ops/support/dense.h"
#include "portable_ops/support/shapes.h"

namespace wick::ops {
namespace {

// Each piece has at most `length` elements, and lies within a span of the last `dims` dimensions.
Status round_pieces(Context& ctx, const Tensor& x, int64_t dims, Index length, Tensor& out,
                    quantized::Encoding (*choose)(float low, float high)) {
  WICK_TRY(check_dtype(ctx, "the input", x, ScalarType::kFloat32));
  WICK_TRY(check_dtype(ctx, "the result", out, ScalarType::kFloat32));
  WICK_CHECK(ctx, dims >= 1 && dims <= x.rank(), "{} has no last {} dimensions", x.sizes(), dims);
  WICK_TRY(out.resize(Dims(x.sizes()), ctx.error));
  if (x.numel() == 0) return Status::kOk;
  Index span = 1;
  for (const Index size : x.sizes().last(static_cast<size_t>(dims))) span *= size;
  for (Index start = 0, count = 0; start < x.numel(); start += count) {
    count = std::min(length, span - start % span);
    const float* values = x.data<float>() + start;
    float low = 0;
    float high = 0;
    float spoiled = 0;
    for (Index i = 0; i < count; ++i) {
      low = std::min(low, values[i]);
      high = std::max(high, values[i]);
      spoiled += 0 * values[i];
    }
    const auto [scale, zero_point] = choose(low, high + spoiled);
    const float inverse = 1 / scale;
    const auto zero = static_cast<float>(zero_point);
    for (Index i = 0; i < count; ++i)
      out.data<float>()[start + i] = std::clamp(std::rint(values[i] * inverse), -128 - zero, 127 - zero) * scale;
  }
  return Status::kOk;
}

Status round_spans(Context& ctx, const Tensor& x, int64_t dims, Tensor& out) {
  return round_pieces(ctx, x, dims, x.numel(), out, [](float low, float high) {
    return quantized::encoding_between(low, high, quantized::kLeastScale);
  });
}

Status round_blocks(Context& ctx, const Tensor& x, Tensor& out) {
  return round_pieces(ctx, x, 1, quantized::kBlockDepth, out, [](float low, float high) {
    return quantized::Encoding{quantized::scale_up_to(std::max(high, -low)), 0};
  });
}

}  // namespace

WICK_DENSE_OP(round_spans, "wick_quantized::round_spans_v1.out");
WICK_DENSE_OP(round_blocks, "wick_quantized::round_blocks_v1.out");

}  // namespace wick::ops
