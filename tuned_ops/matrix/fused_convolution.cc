// A convolution with its activation.
#include "kernels/gemm/convolution.h"
#include "portable_ops/matrix/convolution.h"
#include "portable_ops/matrix/product.h"
#include "tuned_ops/matrix/operands.h"

namespace wick::tuned {
namespace {

int64_t scratch_floats(const Tensor& weight, bool transposed, const Tensor& out) {
  return transposed ? transposed_scratch_floats(weight.size(0), ops::size_from(weight, 2))
                    : gemm_scratch_floats(ops::size_from(weight, 1), ops::size_from(out, 2));
}

void prepare_fused_convolution(Needs& needs, const Tensor& /*x*/, const Tensor& weight, const Tensor* /*bias*/, IntList,
                               IntList, IntList, bool transposed, IntList, int64_t, int64_t, const Tensor& out) {
  needs.scratch<float>(needs.workers() * scratch_floats(weight, transposed, out));
}

}  // namespace

// The pass has checked what cannot change between calls: dtypes, dim orders, the bias, and the kernels' limits.
Status fused_convolution(Context& ctx, const Tensor& x, const Tensor& weight, const Tensor* bias, IntList stride,
                         IntList padding, IntList dilation, bool transposed, IntList output_padding, int64_t groups,
                         int64_t activation, Tensor& out) {
  ops::Slides slides;
  ops::Dims shape;
  WICK_TRY(ops::plan_convolution(ctx, x, weight, {stride, padding, dilation, transposed, output_padding, groups},
                                 slides, shape));
  WICK_TRY(out.resize(shape, ctx.error));
  if (out.numel() == 0) return Status::kOk;

  const auto count = static_cast<Index>(groups);
  Convolution conv{.batches = x.size(0),
                   .groups = count,
                   .channels = x.size(1) / count,
                   .filters = out.size(1) / count,
                   .x = x.data<float>(),
                   .weight = weight.data<float>(),
                   .bias = bias != nullptr ? bias->data<float>() : nullptr,
                   .out = out.data<float>()};
  for (int dim = 2; dim < x.rank(); ++dim) {
    const int axis = ops::kSpatialDims - x.rank() + dim;
    const ops::Slide& slide = slides[axis];
    conv.axes[axis] = {x.size(dim),
                       out.size(dim),
                       weight.size(dim),
                       static_cast<Index>(slide.stride),
                       static_cast<Index>(slide.padding),
                       static_cast<Index>(slide.dilation)};
  }
  WICK_TRY(read_activation(ctx, activation, conv.activation));
  float* scratch = nullptr;
  WICK_TRY(ctx.scratch(scratch, ctx.workers.count() * scratch_floats(weight, transposed, out)));
  (transposed ? convolve_transposed : convolve)(ctx.workers, conv, scratch);
  return Status::kOk;
}
WICK_OP(fused_convolution, "wick::convolution", prepare_fused_convolution);

}  // namespace wick::tuned
