// A 3x3 convolution of NHWC images by Winograd's method: out = clamp(convolution + bias + residual).
#include "kernels/winograd/winograd.h"
#include "portable_ops/support/shapes.h"
#include "runtime/operator.h"

namespace wick::tuned {
namespace {

WinogradLayer layer_of(const Tensor& x, const Tensor& bias, int64_t tile) {
  return {static_cast<Index>(tile), x.size(3), bias.size(0)};
}

void prepare_winograd(Needs& needs, const Tensor& x, const Tensor& /*filter*/, const Tensor& bias, int64_t tile) {
  needs.scratch<float>(int64_t{needs.workers()} * winograd_scratch_floats(layer_of(x, bias, tile)));
}

}  // namespace

// All tensors are row-major float32. The padding is top, bottom, left and right.
Status winograd(Context& ctx, const Tensor& x, const Tensor& filter, const Tensor& bias, int64_t tile, IntList padding,
                const Tensor* residual, double min, double max, Tensor& out) {
  const WinogradLayer layer = layer_of(x, bias, tile);
  WICK_CHECK(ctx, filter.numel() == winograd_filter_floats(layer), "the image {} has the wrong number of channels",
             x.sizes());
  const ops::Dims margins(padding);
  const Index height = x.size(1) + margins[0] + margins[1] - 2;
  const Index width = x.size(2) + margins[2] + margins[3] - 2;
  WICK_CHECK(ctx, height > 0 && width > 0, "the image {} is too small for a window of 3 by 3", x.sizes());
  WICK_TRY(out.resize(ops::Dims{x.size(0), height, width, layer.outputs}, ctx.error));
  WICK_CHECK(ctx, residual == nullptr || ops::same_shape(residual->sizes(), out.sizes()), "{} cannot be added to {}",
             residual->sizes(), out.sizes());
  float* scratch = nullptr;
  WICK_TRY(ctx.scratch(scratch, int64_t{ctx.workers.count()} * winograd_scratch_floats(layer)));
  winograd_convolve(ctx.workers,
                    {.layer = layer,
                     .images = x.size(0),
                     .height = x.size(1),
                     .width = x.size(2),
                     .top = margins[0],
                     .left = margins[2],
                     .output_height = height,
                     .output_width = width,
                     .input = x.data<float>(),
                     .filter = filter.data<float>(),
                     .bias = bias.data<float>(),
                     .residual = residual != nullptr ? residual->data<float>() : nullptr,
                     .min = static_cast<float>(min),
                     .max = static_cast<float>(max),
                     .output = out.data<float>()},
                    scratch);
  return Status::kOk;
}
WICK_OP(winograd, "wick::winograd", prepare_winograd);

}  // namespace wick::tuned
