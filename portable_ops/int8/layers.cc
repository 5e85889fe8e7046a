// The integer layers that have weights or windows. Images are [batch, height, width, channels], and `scalings` has a
// row of bias, multiplier and shift for each output channel. kernels/int8/int8.h has the arithmetic.
#include "kernels/int8/int8.h"
#include "portable_ops/int8/operands.h"
#include "portable_ops/support/dense.h"
#include "portable_ops/support/shapes.h"

namespace wick::ops::codes {
namespace {

struct Geometry {
  int64_t kernel[2];
  IntList stride;
  IntList padding;  // Top, left, bottom, right.
  IntList dilation;
};

// Also resizes the result. `x` has been checked.
Status read_window(Context& ctx, const Tensor& x, const Geometry& given, Index outputs, Tensor& out,
                   int8::Window& window) {
  WICK_CHECK(ctx, given.stride.size() == 2 && given.padding.size() == 4 && given.dilation.size() == 2,
             "stride {}, padding {} and dilation {} must have 2, 4 and 2 items", given.stride, given.padding,
             given.dilation);
  WICK_CHECK(ctx, &x != &out, "cannot work in place");
  window.channels = x.size(3);
  for (int d = 0; d < 2; ++d) {
    const Sliding sliding{given.kernel[d], given.stride[d], given.dilation[d], given.padding[d], given.padding[2 + d]};
    WICK_TRY(read_axis(ctx, x.size(1 + d), sliding, d == 0 ? window.down : window.across));
  }
  return resize_codes(ctx, out, Dims{x.size(0), window.down.output, window.across.output, outputs});
}

Status read_pooling(Context& ctx, const Tensor& x, IntList kernel, Geometry given, Tensor& out, int8::Window& window) {
  WICK_TRY(check_codes(ctx, "the input", x, 4));
  WICK_CHECK(ctx, kernel.size() == 2, "the kernel {} must have 2 items", kernel);
  for (int d = 0; d < 2; ++d) given.kernel[d] = kernel[d];
  return read_window(ctx, x, given, x.size(3), out, window);
}

// Asked for on every machine, so that a host can count for firmware.
int64_t scratch_words(const Tensor& weight) {
  return weight.rank() == 4 ? int8::convolution_scratch_words(weight.size(1) * weight.size(2) * weight.size(3)) : 0;
}

void prepare_conv2d(Needs& needs, const Tensor& /*x*/, const Tensor& weight) {
  prepare_layer(needs);
  needs.scratch<uint32_t>(scratch_words(weight));
}

void prepare_weighted(Needs& needs, const Tensor& /*x*/) { prepare_layer(needs); }

Status int8_conv2d(Context& ctx, const Tensor& x, const Tensor& weight, const Tensor& scalings, IntList stride,
                   IntList padding, IntList dilation, int64_t input_zero_point, int64_t output_zero_point, int64_t low,
                   int64_t high, Tensor& out) {
  WICK_TRY(check_codes(ctx, "the input", x, 4));
  WICK_TRY(check_codes(ctx, "the weight", weight, 4));
  const Index groups = weight.size(3) > 0 ? x.size(3) / weight.size(3) : 0;
  WICK_CHECK(ctx, groups > 0 && groups * weight.size(3) == x.size(3) && weight.size(0) % groups == 0,
             "the weight {} does not fit the input {}", weight.sizes(), x.sizes());
  int8::Window window;
  int8::Layer layer;
  uint32_t* scratch = nullptr;
  WICK_TRY(ctx.scratch(scratch, scratch_words(weight)));
  WICK_TRY(
      read_window(ctx, x, {{weight.size(1), weight.size(2)}, stride, padding, dilation}, weight.size(0), out, window));
  WICK_TRY(read_layer(ctx, weight, scalings, out.size(out.rank() - 1), input_zero_point, out, layer));
  WICK_TRY(read_output(ctx, output_zero_point, low, high, layer.output));
  return for_each_part(x.size(0), x, out, [&](const int8_t* image, int8_t* result) {
    int8::fastest::convolve(window, groups, layer, image, result, scratch);
  });
}

Status int8_depthwise_conv2d(Context& ctx, const Tensor& x, const Tensor& weight, const Tensor& scalings,
                             IntList stride, IntList padding, IntList dilation, int64_t input_zero_point,
                             int64_t output_zero_point, int64_t low, int64_t high, Tensor& out) {
  WICK_TRY(check_codes(ctx, "the input", x, 4));
  WICK_TRY(check_codes(ctx, "the weight", weight, 3));
  WICK_CHECK(ctx, weight.size(2) == x.size(3), "the weight {} does not fit the input {}", weight.sizes(), x.sizes());
  int8::Window window;
  int8::Layer layer;
  WICK_TRY(read_window(ctx, x, {{weight.size(0), weight.size(1)}, stride, padding, dilation}, x.size(3), out, window));
  WICK_TRY(read_layer(ctx, weight, scalings, out.size(out.rank() - 1), input_zero_point, out, layer));
  WICK_TRY(read_output(ctx, output_zero_point, low, high, layer.output));
  return for_each_part(x.size(0), x, out, [&](const int8_t* image, int8_t* result) {
    int8::fastest::convolve_depthwise(window, layer, image, result);
  });
}

Status int8_linear(Context& ctx, const Tensor& x, const Tensor& weight, const Tensor& scalings,
                   int64_t input_zero_point, int64_t output_zero_point, int64_t low, int64_t high, Tensor& out) {
  WICK_TRY(check_dtype(ctx, "the input", x, ScalarType::kInt8));
  WICK_TRY(check_codes(ctx, "the weight", weight, 2));
  WICK_CHECK(ctx, x.rank() > 0 && x.size(x.rank() - 1) == weight.size(1), "the weight {} does not fit the input {}",
             weight.sizes(), x.sizes());
  WICK_CHECK(ctx, &x != &out && &weight != &out, "cannot work in place");
  WICK_TRY(resize_codes(ctx, out, Dims(x.sizes()).remove(x.rank() - 1).push_back(weight.size(0))));
  int8::Layer layer;
  WICK_TRY(read_layer(ctx, weight, scalings, out.size(out.rank() - 1), input_zero_point, out, layer));
  WICK_TRY(read_output(ctx, output_zero_point, low, high, layer.output));
  return for_each_part(out.numel() / std::max<Index>(layer.outputs, 1), x, out, [&](const int8_t* row, int8_t* result) {
    int8::fastest::linear(weight.size(1), layer, row, result);
  });
}

// The multiplier includes the division by the window's size.
Status int8_avg_pool2d(Context& ctx, const Tensor& x, IntList kernel, IntList stride, IntList padding, IntList dilation,
                       int64_t multiplier, int64_t shift, int64_t input_zero_point, int64_t output_zero_point,
                       int64_t low, int64_t high, Tensor& out) {
  int8::Window window;
  int8::Scaling scaling{};
  int8::Output output;
  int32_t zero_point = 0;
  WICK_TRY(read_pooling(ctx, x, kernel, {{}, stride, padding, dilation}, out, window));
  WICK_TRY(read_scaling(ctx, multiplier, shift, scaling));
  WICK_TRY(read_zero_point(ctx, input_zero_point, zero_point));
  WICK_TRY(read_output(ctx, output_zero_point, low, high, output));
  return for_each_part(x.size(0), x, out, [&](const int8_t* image, int8_t* result) {
    int8::fastest::average_pool(window, zero_point, scaling, output, image, result);
  });
}

Status int8_max_pool2d(Context& ctx, const Tensor& x, IntList kernel, IntList stride, IntList padding, IntList dilation,
                       Tensor& out) {
  int8::Window window;
  WICK_TRY(read_pooling(ctx, x, kernel, {{}, stride, padding, dilation}, out, window));
  return for_each_part(x.size(0), x, out,
                       [&](const int8_t* image, int8_t* result) { int8::fastest::max_pool(window, image, result); });
}

}  // namespace

WICK_DENSE_OP(int8_conv2d, "wick_int8::conv2d.out", prepare_conv2d);
WICK_DENSE_OP(int8_depthwise_conv2d, "wick_int8::depthwise_conv2d.out", prepare_weighted);
WICK_DENSE_OP(int8_linear, "wick_int8::linear.out", prepare_weighted);
WICK_DENSE_OP(int8_avg_pool2d, "wick_int8::avg_pool2d.out");
WICK_DENSE_OP(int8_max_pool2d, "wick_int8::max_pool2d.out");

}  // namespace wick::ops::codes
