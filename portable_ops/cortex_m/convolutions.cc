// Convolutions, on the kernels of Wick's own integer layers.
#include "kernels/int8/steps.h"
#include "portable_ops/cortex_m/operands.h"
#include "portable_ops/support/shapes.h"

namespace wick::ops::cortex_m {
namespace {

// The arguments that all three kinds have.
struct Convolution {
  const Tensor& x;
  const Tensor& weight;
  const Tensor* bias;
  IntList stride;
  IntList padding;
  IntList dilation;
  int64_t input_offset;
  int64_t output_zero_point;
  const Tensor& multipliers;
  const Tensor& shifts;
  int64_t low;
  int64_t high;
  Sizes sizes;
};

struct Checked {
  Image image;
  codes::Sliding sliding[2];
  int8::Layer layer;
};

// The weights have the kernel's sizes in the middle, and the output channels at `outputs_dim`.
Status check(Context& ctx, const Convolution& given, int outputs_dim, const Tensor& out, Checked& checked) {
  const Tensor& weight = given.weight;
  WICK_TRY(read_image(ctx, "the input", given.x, given.sizes, checked.image));
  WICK_TRY(codes::check_codes(ctx, "the weight", weight, 4));
  WICK_CHECK(ctx, weight.is_row_major() && weight.numel() > 0, "the weight must be row-major, and not empty");
  WICK_CHECK(ctx, &given.x != &out && &weight != &out, "cannot work in place");
  WICK_TRY(read_sliding(ctx, {weight.size(1), weight.size(2)}, given.stride, given.padding, &given.dilation,
                        checked.sliding));

  const Index outputs = weight.size(outputs_dim);
  const int32_t* biases = nullptr;
  const int32_t* multipliers = nullptr;
  const int32_t* shifts = nullptr;
  int8::Scaling* scalings = nullptr;
  WICK_TRY(read_numbers(ctx, "the bias", given.bias, outputs, biases));
  WICK_TRY(read_numbers(ctx, "the multipliers", &given.multipliers, outputs, multipliers));
  WICK_TRY(read_numbers(ctx, "the shifts", &given.shifts, outputs, shifts));
  WICK_TRY(ctx.scratch(scalings, outputs));
  for (Index i = 0; i < outputs; ++i) {
    WICK_TRY(read_scaling(ctx, multipliers[i], shifts[i], biases != nullptr ? biases[i] : 0, scalings[i]));
  }
  checked.layer = {weight.data<int8_t>(), scalings, outputs};
  WICK_TRY(read_offset(ctx, given.input_offset, checked.layer.input_zero_point));
  return codes::read_output(ctx, given.output_zero_point, given.low, given.high, checked.layer.output);
}

Status count_groups(Context& ctx, const Convolution& given, const Checked& checked, Index& groups) {
  const Index depth = given.weight.size(3);
  groups = checked.image.channels / depth;
  WICK_CHECK(ctx, groups > 0 && groups * depth == checked.image.channels && checked.layer.outputs % groups == 0,
             "the weight {} does not fit the input {}", given.weight.sizes(), given.x.sizes());
  return Status::kOk;
}

// Without groups, it is depthwise.
Status slide(Context& ctx, const Convolution& given, const Checked& checked, Index groups, Tensor& out) {
  int8::Window window;
  uint32_t* scratch = nullptr;
  const int8::Layer& layer = checked.layer;
  WICK_TRY(read_window(ctx, checked.image, checked.sliding, window));
  WICK_TRY(resize_image(ctx, out, given.sizes,
                        {checked.image.batch, window.down.output, window.across.output, layer.outputs}));
  if (groups > 0) WICK_TRY(ctx.scratch(scratch, int8::convolution_scratch_words(given.weight.numel() / layer.outputs)));
  return codes::for_each_part(checked.image.batch, given.x, out, [&](const int8_t* image, int8_t* result) {
    if (groups == 0) return int8::fastest::convolve_depthwise(window, layer, image, result);
    int8::fastest::convolve(window, groups, layer, image, result, scratch);
  });
}

Status convolve(Context& ctx, const Convolution& given, Tensor& out) {
  Checked checked;
  Index groups = 0;
  WICK_TRY(check(ctx, given, 0, out, checked));
  WICK_TRY(count_groups(ctx, given, checked, groups));
  return slide(ctx, given, checked, groups, out);
}

Status convolve_depthwise(Context& ctx, const Convolution& given, int64_t multiplier, Tensor& out) {
  Checked checked;
  WICK_TRY(check(ctx, given, 3, out, checked));
  const Index channels = checked.image.channels;
  const Index outputs = checked.layer.outputs;
  WICK_CHECK(ctx,
             given.weight.size(0) == 1 && channels > 0 && outputs % channels == 0 && outputs / channels == multiplier,
             "the weight {} does not fit the input {} and a depth multiplier of {}", given.weight.sizes(),
             given.x.sizes(), multiplier);
  if (multiplier == 1) return slide(ctx, given, checked, 0, out);

  // With its weights transposed, it is a convolution with a group for each channel.
  const Index taps = given.weight.numel() / outputs;
  int8_t* rows = nullptr;
  WICK_TRY(ctx.scratch(rows, given.weight.numel()));
  for (Index i = 0; i < given.weight.numel(); ++i) rows[i] = checked.layer.weights[i % taps * outputs + i / taps];
  checked.layer.weights = rows;
  return slide(ctx, given, checked, channels, out);
}

// `window` is that of the convolution which this one is the transpose of, so its output is the image `x`.
void spread(const int8::Window& window, Index groups, const int8::Layer& layer, const int8_t* x, int8_t* out) {
  const auto& [down, across, channels] = window;
  const Index depth = channels / groups;
  // The pixel of `x` that reaches `at` through `tap`, or -1.
  const auto source = [](const int8::Axis& axis, Index at, Index tap) {
    const Index start = at + axis.padding - tap * axis.dilation;
    return start >= 0 && start % axis.stride == 0 && start / axis.stride < axis.output ? start / axis.stride : -1;
  };
  for (Index pixel = 0; pixel < down.input * across.input; ++pixel) {
    for (Index channel = 0; channel < layer.outputs; ++channel) {
      const int8_t* const first = x + channel / (layer.outputs / groups) * depth;
      uint32_t sum = 0;
      for (Index row = 0; row < down.kernel; ++row) {
        const Index from_row = source(down, pixel / across.input, row);
        for (Index column = 0; from_row >= 0 && column < across.kernel; ++column) {
          const Index from_column = source(across, pixel % across.input, column);
          if (from_column < 0) continue;
          sum += int8::dot(first + (from_row * across.output + from_column) * channels, layer.input_zero_point,
                           layer.weights + ((channel * down.kernel + row) * across.kernel + column) * depth, depth);
        }
      }
      *out++ = int8::requantize(sum, layer.scalings[channel], layer.output);
    }
  }
}

Status convolve_transposed(Context& ctx, const Convolution& given, IntList output_padding, Tensor& out) {
  Checked checked;
  Index groups = 0;
  int64_t extra[2];
  WICK_TRY(check(ctx, given, 0, out, checked));
  WICK_TRY(count_groups(ctx, given, checked, groups));
  WICK_TRY(read_pair(ctx, "the output padding", output_padding, extra));
  int8::Window window{.channels = checked.image.channels};
  for (int d = 0; d < 2; ++d) {
    int8::Axis& axis = d == 0 ? window.down : window.across;
    int32_t more = 0;
    int32_t size = 0;
    WICK_TRY(codes::read_axis(ctx, INT32_MAX / 2, checked.sliding[d], axis));  // Only for its checks.
    WICK_TRY(codes::narrow(ctx, "an output padding", extra[d], 0, INT16_MAX, more));
    axis.output = d == 0 ? checked.image.height : checked.image.width;
    const int64_t span = int64_t{axis.output - 1} * axis.stride + (axis.kernel - 1) * axis.dilation + 1;
    WICK_TRY(codes::narrow(ctx, "a size of the result", span + more - axis.padding - checked.sliding[d].after, 0,
                           INT32_MAX / 2, size));
    axis.input = size;
  }
  WICK_TRY(resize_image(ctx, out, given.sizes,
                        {checked.image.batch, window.down.input, window.across.input, checked.layer.outputs}));
  return codes::for_each_part(checked.image.batch, given.x, out, [&](const int8_t* image, int8_t* result) {
    spread(window, groups, checked.layer, image, result);
  });
}

void prepare_convolution(Needs& needs, const Tensor& /*x*/, const Tensor& weight) {
  if (weight.rank() != 4 || weight.numel() == 0) return;
  needs.scratch<int8::Scaling>(weight.size(0));
  needs.scratch<uint32_t>(int8::convolution_scratch_words(weight.numel() / weight.size(0)));
}

void prepare_depthwise(Needs& needs, const Tensor& /*x*/, const Tensor& weight, const Tensor* /*bias*/, IntList,
                       IntList, IntList, int64_t multiplier) {
  if (weight.rank() != 4 || weight.numel() == 0) return;
  needs.scratch<int8::Scaling>(weight.size(3));
  if (multiplier == 1) return;
  needs.scratch<int8_t>(weight.numel());
  needs.scratch<uint32_t>(int8::convolution_scratch_words(weight.numel() / weight.size(3)));
}

template <Sizes kSizes>
Status conv2d(Context& ctx, const Tensor& x, const Tensor& weight, const Tensor* bias, IntList stride, IntList padding,
              IntList dilation, int64_t input_offset, int64_t zero_point, const Tensor& multipliers,
              const Tensor& shifts, int64_t low, int64_t high, const Tensor& /*scratch*/, Tensor& out) {
  return convolve(
      ctx,
      {x, weight, bias, stride, padding, dilation, input_offset, zero_point, multipliers, shifts, low, high, kSizes},
      out);
}

template <Sizes kSizes>
Status depthwise_conv2d(Context& ctx, const Tensor& x, const Tensor& weight, const Tensor* bias, IntList stride,
                        IntList padding, IntList dilation, int64_t depth_multiplier, int64_t input_offset,
                        int64_t zero_point, const Tensor& multipliers, const Tensor& shifts, int64_t low, int64_t high,
                        const Tensor& /*scratch*/, Tensor& out) {
  return convolve_depthwise(
      ctx,
      {x, weight, bias, stride, padding, dilation, input_offset, zero_point, multipliers, shifts, low, high, kSizes},
      depth_multiplier, out);
}

template <Sizes kSizes>
Status transpose_conv2d(Context& ctx, const Tensor& x, const Tensor& weight, const Tensor* bias, IntList stride,
                        IntList padding, IntList output_padding, IntList dilation, int64_t input_offset,
                        int64_t zero_point, const Tensor& multipliers, const Tensor& shifts, int64_t low, int64_t high,
                        const Tensor& /*scratch*/, const Tensor& /*output_scratch*/, Tensor& out) {
  return convolve_transposed(
      ctx,
      {x, weight, bias, stride, padding, dilation, input_offset, zero_point, multipliers, shifts, low, high, kSizes},
      output_padding, out);
}

using enum Sizes;

}  // namespace

WICK_OP_AS(cortex_m_conv2d, "cortex_m::quantized_conv2d.out", conv2d<kChannelsFirst>, prepare_convolution);
WICK_OP_AS(cortex_m_conv2d_nhwc, "cortex_m::quantized_conv2d_nhwc.out", conv2d<kChannelsLast>, prepare_convolution);
WICK_OP_AS(cortex_m_depthwise, "cortex_m::quantized_depthwise_conv2d.out", depthwise_conv2d<kChannelsFirst>,
           prepare_depthwise);
WICK_OP_AS(cortex_m_depthwise_nhwc, "cortex_m::quantized_depthwise_conv2d_nhwc.out", depthwise_conv2d<kChannelsLast>,
           prepare_depthwise);
WICK_OP_AS(cortex_m_transposed, "cortex_m::quantized_transpose_conv2d.out", transpose_conv2d<kChannelsFirst>,
           prepare_convolution);
WICK_OP_AS(cortex_m_transposed_nhwc, "cortex_m::quantized_transpose_conv2d_nhwc.out", transpose_conv2d<kChannelsLast>,
           prepare_convolution);

}  // namespace wick::ops::cortex_m
