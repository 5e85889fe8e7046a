// A convolution along one dimension, with its activation.
#include "kernels/gemm/conv1d.h"
#include "portable_ops/support/shapes.h"
#include "tuned_ops/matrix/operands.h"

namespace wick::tuned {
namespace {

void prepare_fused_conv1d(Needs& needs, const Tensor& /*x*/, const Tensor& weight, const Tensor* /*bias*/, int64_t,
                          int64_t, int64_t, int64_t, int64_t, const Tensor& out) {
  const Index depth = size_from_end(weight, 2) * size_from_end(weight, 1);
  needs.scratch<float>(needs.workers() * gemm_scratch_floats(depth, size_from_end(out, 1)));
}

}  // namespace

// The pass has checked what cannot change between calls: dtypes, dim orders, the weight, the bias and the numbers.
Status fused_conv1d(Context& ctx, const Tensor& x, const Tensor& weight, const Tensor* bias, int64_t stride,
                    int64_t padding, int64_t dilation, int64_t groups, int64_t activation, Tensor& out) {
  WICK_CHECK(ctx, x.size(1) == weight.size(1) * groups, "weight {} in {} groups does not fit input {}", weight.sizes(),
             groups, x.sizes());
  const int64_t window = (weight.size(2) - 1) * dilation + 1;
  const int64_t padded = x.size(2) + 2 * padding;
  WICK_CHECK(ctx, window <= padded && (x.size(2) > 0 || x.size(0) == 0),
             "a window of {} does not fit in input {} with padding {}", window, x.sizes(), padding);
  WICK_TRY(out.resize(ops::Dims{x.size(0), weight.size(0)}.push_back((padded - window) / stride + 1), ctx.error));

  Conv1d conv{.batches = x.size(0),
              .groups = groups,
              .channels = weight.size(1),
              .filters = weight.size(0) / groups,
              .length = x.size(2),
              .out_length = out.size(2),
              .taps = weight.size(2),
              .stride = stride,
              .padding = padding,
              .dilation = dilation,
              .x = x.data<float>(),
              .weight = weight.data<float>(),
              .bias = bias != nullptr ? bias->data<float>() : nullptr,
              .out = out.data<float>()};
  WICK_TRY(read_activation(ctx, activation, conv.activation));
  float* scratch = nullptr;
  WICK_TRY(ctx.scratch(scratch, ctx.workers.count() * gemm_scratch_floats(conv.depth(), conv.out_length)));
  convolve(ctx.workers, conv, scratch);
  return Status::kOk;
}
WICK_OP(fused_conv1d, "wick::conv1d", prepare_fused_conv1d);

}  // namespace wick::tuned
