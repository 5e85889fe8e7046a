// Convolution in one to three dimensions, and its gradients: the arguments' rules, and the views that correlate.h
// takes.
#include "portable_ops/matrix/convolution.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "portable_ops/matrix/product.h"
#include "portable_ops/support/copy.h"
#include "runtime/operator.h"

namespace wick::ops {
namespace {

// A list has a number for each dimension, or one for all, or none, which stands for the least that is allowed.
Status read_option(Context& ctx, const char* name, IntList list, int dims, int dim, int64_t least, int64_t& value) {
  WICK_CHECK(ctx, list.size() <= 1 || list.size() == dims, "{} is {}, but the convolution has {} dimensions", name,
             list, dims);
  value = list.empty() ? least : list[list.size() == 1 ? 0 : dim];
  WICK_CHECK(ctx, value >= least && value <= std::numeric_limits<int32_t>::max(),
             "{} is {}, but must be from {} to 2^31 - 1", name, list, least);
  return Status::kOk;
}

Status check_channels(Context& ctx, const Tensor& x, const Tensor& weight, const ConvolutionOptions& options) {
  WICK_CHECK(ctx, weight.rank() >= 3 && weight.rank() <= 2 + kSpatialDims && x.rank() == weight.rank(),
             "input and weight must both have rank 3, 4 or 5, but are {} and {}", x.sizes(), weight.sizes());
  const int64_t groups = options.groups;
  WICK_CHECK(ctx, groups >= 1 && groups <= weight.size(0) && weight.size(0) % groups == 0,
             "weight {} cannot be split into {} groups", weight.sizes(), groups);
  const int64_t channels = options.transposed ? weight.size(0) : weight.size(1) * groups;
  WICK_CHECK(ctx, x.size(1) == channels, "weight {} in {} groups takes {} channels, but the input is {}",
             weight.sizes(), groups, channels, x.sizes());
  return Status::kOk;
}

// Splits the groups off `dim`, puts them first, and adds the missing spatial dimensions.
View grouped(const Tensor& tensor, int dim, int64_t groups) {
  View view(tensor);
  while (view.rank() < 2 + kSpatialDims) view.insert(2);
  const Index each = tensor.size(dim) / static_cast<Index>(groups);
  view.restride(dim, each, tensor.stride(dim)).insert(0, static_cast<Index>(groups), each * tensor.stride(dim));
  return view;
}

// Adds a convolution of `x`, or its transpose, to `out`; or overwrites `out` with it.
Status convolve(Context& ctx, const Tensor& out, const Tensor& x, const Tensor& weight, const Slides& slides,
                int64_t groups, bool transposed, bool accumulate) {
  View filters = grouped(weight, 0, groups);
  const View images = grouped(x, 1, groups);
  View results = grouped(out, 1, groups);
  if (!transposed) return correlate(ctx, results, images, filters, slides, accumulate);
  if (!accumulate) WICK_TRY(fill(ctx, out, 0));
  return add_transposed(ctx, results, images, filters.transpose(1, 2), slides);
}

// The lists and `groups` may be computed at run time, so only shapes are used.
void prepare_convolution(Needs& needs, const Tensor& x, const Tensor& weight, const Tensor*, IntList, IntList, IntList,
                         bool transposed, IntList, int64_t, const Tensor& out) {
  if (weight.rank() < 2) return;
  const Index depth = weight.size(transposed ? 0 : 1) * size_from(weight, 2);
  prepare_product(needs, x.dtype(), {weight.size(transposed ? 1 : 0), size_from(out, 2), depth});
}

void prepare_convolution_backward(Needs& needs, const Tensor& gradient, const Tensor& x, const Tensor& weight) {
  const Index most = std::max({gradient.numel(), x.numel(), weight.numel(), size_from(gradient, 1), size_from(x, 1)});
  prepare_product(needs, x.dtype(), {most, most, most});
}

// Sums all but the channels, as a product with ones.
Status sum_per_channel(Context& ctx, const Tensor& gradient, Tensor& out) {
  WICK_TRY(out.resize(gradient.sizes().subspan(1, 1), ctx.error));
  const Matrices channels(View(gradient).transpose(0, 1), 0, 1);
  const float one = 1;
  const Matrices ones(View(ScalarType::kFloat32, &one, {}).insert(0, channels.columns()), 0, 1);
  return multiply(ctx, Matrices(out, 0, 1), channels, ones);
}

}  // namespace

Status plan_convolution(Context& ctx, const Tensor& x, const Tensor& weight, const ConvolutionOptions& options,
                        Slides& slides, Dims& shape) {
  WICK_TRY(check_channels(ctx, x, weight, options));
  const int64_t out_channels = options.transposed ? weight.size(1) * options.groups : weight.size(0);
  shape.push_back(x.size(0)).push_back(x.size(1) == 0 ? 0 : out_channels);
  const int dims = x.rank() - 2;
  for (int d = 0; d < dims; ++d) {
    Slide& slide = slides[kSpatialDims - dims + d];
    int64_t extra = 0;
    WICK_TRY(read_option(ctx, "stride", options.stride, dims, d, 1, slide.stride));
    WICK_TRY(read_option(ctx, "padding", options.padding, dims, d, 0, slide.padding));
    WICK_TRY(read_option(ctx, "dilation", options.dilation, dims, d, 1, slide.dilation));
    WICK_CHECK(ctx, weight.size(2 + d) > 0, "weight {} has an empty window", weight.sizes());
    const int64_t window = (weight.size(2 + d) - 1) * slide.dilation + 1;
    const int64_t size = x.size(2 + d);
    WICK_CHECK(ctx, size > 0 || x.size(0) == 0 || x.size(1) == 0, "input {} has no pixels", x.sizes());
    if (options.transposed) {
      WICK_TRY(read_option(ctx, "output_padding", options.output_padding, dims, d, 0, extra));
      WICK_CHECK(ctx, extra < std::max(slide.stride, slide.dilation),
                 "output_padding {} must be below stride {} or dilation {}", options.output_padding, options.stride,
                 options.dilation);
      const int64_t spread = (size - 1) * slide.stride + window - 2 * slide.padding + extra;
      WICK_CHECK(ctx, spread > 0 || x.numel() == 0, "padding {} leaves nothing of the result for input {}",
                 options.padding, x.sizes());
      shape.push_back(spread);
    } else {
      const int64_t padded = size + 2 * slide.padding;
      WICK_CHECK(ctx, window <= padded, "a window of {} does not fit in input {} with padding {}", window, x.sizes(),
                 options.padding);
      shape.push_back((padded - window) / slide.stride + 1);
    }
  }
  return Status::kOk;
}

Status convolution(Context& ctx, const Tensor& x, const Tensor& weight, const Tensor* bias, IntList stride,
                   IntList padding, IntList dilation, bool transposed, IntList output_padding, int64_t groups,
                   Tensor& out) {
  WICK_TRY(check_same_dtype(ctx, {&x, &weight, bias, &out}));
  WICK_TRY(check_dtype(ctx, "the input", x, kProductDtypes));
  Slides slides;
  Dims shape;
  WICK_TRY(
      plan_convolution(ctx, x, weight, {stride, padding, dilation, transposed, output_padding, groups}, slides, shape));
  WICK_TRY(out.resize(shape, ctx.error));
  if (out.numel() == 0) return Status::kOk;
  if (bias != nullptr) {
    WICK_CHECK(ctx, bias->rank() == 1 && bias->size(0) == shape[1], "the bias is {}, but the result has {} channels",
               bias->sizes(), shape[1]);
    WICK_TRY(copy_into(ctx, View(out).move_dim(1, out.rank() - 1), *bias));
  }
  return convolve(ctx, out, x, weight, slides, groups, transposed, bias != nullptr);
}
WICK_OP(convolution, "aten::convolution.out", prepare_convolution);

// Outputs that are not wanted stay as they are.
Status convolution_backward(Context& ctx, const Tensor& gradient, const Tensor& x, const Tensor& weight,
                            std::optional<IntList> /*bias_sizes*/, IntList stride, IntList padding, IntList dilation,
                            bool transposed, IntList output_padding, int64_t groups, BoolList wanted,
                            Tensor& x_gradient, Tensor& weight_gradient, Tensor& bias_gradient) {
  WICK_CHECK(ctx, wanted.size() == 3, "output_mask must have 3 items, but has {}", wanted.size());
  WICK_TRY(
      check_same_dtype(ctx, {&gradient, &x, &weight, wanted[0] != 0 ? &x_gradient : nullptr,
                             wanted[1] != 0 ? &weight_gradient : nullptr, wanted[2] != 0 ? &bias_gradient : nullptr}));
  WICK_TRY(check_dtype(ctx, "the input", x, kFloats));
  Slides slides;
  Dims shape;
  WICK_TRY(
      plan_convolution(ctx, x, weight, {stride, padding, dilation, transposed, output_padding, groups}, slides, shape));
  WICK_CHECK(ctx, same_shape(gradient.sizes(), shape), "the gradient is {}, but the convolution gives {}",
             gradient.sizes(), Shape(shape));
  if (wanted[0] != 0) {
    WICK_TRY(x_gradient.resize(x.sizes(), ctx.error));
    WICK_TRY(convolve(ctx, x_gradient, gradient, weight, slides, groups, !transposed, false));
  }
  if (wanted[1] != 0) {
    // A convolution too, in which batch and channels trade places, and so do positions and taps.
    WICK_TRY(weight_gradient.resize(weight.sizes(), ctx.error));
    for (Slide& slide : slides) std::swap(slide.stride, slide.dilation);
    WICK_TRY(correlate(ctx, grouped(weight_gradient, 0, groups).transpose(1, 2),
                       grouped(transposed ? gradient : x, 1, groups).transpose(1, 2),
                       grouped(transposed ? x : gradient, 1, groups).transpose(1, 2), slides, false));
  }
  return wanted[2] != 0 ? sum_per_channel(ctx, gradient, bias_gradient) : Status::kOk;
}
WICK_OP(convolution_backward, "aten::convolution_backward.out", prepare_convolution_backward);

}  // namespace wick::ops
