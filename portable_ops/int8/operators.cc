// The integer layers that wick.export writes for microcontrollers. Images are [batch, height, width, channels], and
// `scalings` has a row of bias, multiplier and shift for each output channel. kernels/int8/int8.h has the arithmetic.
#include "kernels/int8/int8.h"
#include "portable_ops/support/dense.h"
#include "portable_ops/support/shapes.h"

namespace wick::ops {
namespace {

using int8::kHasDsp;

// Keeps every position within a window in 32 bits.
constexpr int64_t kMaxExtent = INT16_MAX;

Status narrow(Context& ctx, const char* role, int64_t value, int64_t low, int64_t high, auto& narrowed) {
  WICK_CHECK(ctx, value >= low && value <= high, "{} is {}, but must be from {} to {}", role, value, low, high);
  narrowed = static_cast<std::remove_reference_t<decltype(narrowed)>>(value);
  return Status::kOk;
}

Status read_zero_point(Context& ctx, int64_t given, int32_t& zero_point) {
  return narrow(ctx, "a zero point", given, INT8_MIN, INT8_MAX, zero_point);
}

Status read_output(Context& ctx, int64_t zero_point, int64_t low, int64_t high, int8::Output& output) {
  WICK_TRY(read_zero_point(ctx, zero_point, output.zero_point));
  WICK_TRY(narrow(ctx, "low", low, INT8_MIN, INT8_MAX, output.low));
  return narrow(ctx, "high", high, low, INT8_MAX, output.high);
}

Status check_codes(Context& ctx, const char* role, const Tensor& tensor, int rank) {
  WICK_TRY(check_dtype(ctx, role, tensor, ScalarType::kInt8));
  WICK_CHECK(ctx, tensor.rank() == rank, "{} must have {} dimensions, but is {}", role, rank, tensor.sizes());
  return Status::kOk;
}

Status resize_codes(Context& ctx, Tensor& out, Shape sizes) {
  WICK_TRY(check_dtype(ctx, "the result", out, ScalarType::kInt8));
  return out.resize(sizes, ctx.error);
}

// A file may plan the result over the scalings, whose shifts would then change after they were checked.
bool overlap(const Tensor& a, const Tensor& b) {
  const auto start = [](const Tensor& tensor) { return reinterpret_cast<uintptr_t>(tensor.data()); };
  return start(a) < start(b) + b.nbytes() && start(b) < start(a) + a.nbytes();
}

// `out` has its final size, with the output channels last.
Status read_layer(Context& ctx, const Tensor& weight, const Tensor& scalings, int64_t input_zero_point,
                  const Tensor& out, int8::Layer& layer) {
  layer.outputs = out.size(out.rank() - 1);
  WICK_TRY(check_dtype(ctx, "the scalings", scalings, ScalarType::kInt32));
  WICK_CHECK(ctx, same_shape(scalings.sizes(), Dims{layer.outputs, 3}), "the scalings must be [{}, 3], but are {}",
             layer.outputs, scalings.sizes());
  WICK_CHECK(ctx, !overlap(scalings, out), "the result overlaps the scalings");
  layer.weights = weight.data<int8_t>();
  layer.scalings = scalings.data<int8::Scaling>();
  for (Index i = 0; i < layer.outputs; ++i) {
    int32_t unused = 0;
    WICK_TRY(
        narrow(ctx, "a shift", layer.scalings[i].shift, int8::Scaling::kMinShift, int8::Scaling::kMaxShift, unused));
  }
  return read_zero_point(ctx, input_zero_point, layer.input_zero_point);
}

struct Geometry {
  int64_t kernel[2];
  IntList stride;
  IntList padding;  // Top, left, bottom, right.
  IntList dilation;
};

Status read_axis(Context& ctx, const Tensor& x, const Geometry& given, int d, int8::Axis& axis) {
  Index after = 0;
  axis.input = x.size(1 + d);
  WICK_TRY(narrow(ctx, "a kernel size", given.kernel[d], 1, kMaxExtent, axis.kernel));
  WICK_TRY(narrow(ctx, "a stride", given.stride[d], 1, kMaxExtent, axis.stride));
  WICK_TRY(narrow(ctx, "a dilation", given.dilation[d], 1, kMaxExtent, axis.dilation));
  WICK_TRY(narrow(ctx, "a padding", given.padding[d], 0, kMaxExtent, axis.padding));
  WICK_TRY(narrow(ctx, "a padding", given.padding[2 + d], 0, kMaxExtent, after));
  const Index span = (axis.kernel - 1) * axis.dilation + 1;
  const Index padded = axis.padding + axis.input + after;
  WICK_CHECK(ctx, span <= padded, "the kernel spans {}, but the padded input only {}", span, padded);
  axis.output = (padded - span) / axis.stride + 1;
  return Status::kOk;
}

// Also resizes the result. `x` has been checked.
Status read_window(Context& ctx, const Tensor& x, const Geometry& given, Index outputs, Tensor& out,
                   int8::Window& window) {
  WICK_CHECK(ctx, given.stride.size() == 2 && given.padding.size() == 4 && given.dilation.size() == 2,
             "stride {}, padding {} and dilation {} must have 2, 4 and 2 items", given.stride, given.padding,
             given.dilation);
  WICK_CHECK(ctx, &x != &out, "cannot work in place");
  window.channels = x.size(3);
  WICK_TRY(read_axis(ctx, x, given, 0, window.down));
  WICK_TRY(read_axis(ctx, x, given, 1, window.across));
  return resize_codes(ctx, out, Dims{x.size(0), window.down.output, window.across.output, outputs});
}

Status read_pooling(Context& ctx, const Tensor& x, IntList kernel, Geometry given, Tensor& out, int8::Window& window) {
  WICK_TRY(check_codes(ctx, "the input", x, 4));
  WICK_CHECK(ctx, kernel.size() == 2, "the kernel {} must have 2 items", kernel);
  for (int d = 0; d < 2; ++d) given.kernel[d] = kernel[d];
  return read_window(ctx, x, given, x.size(3), out, window);
}

// Both are cut into `count` equal parts.
Status for_each_part(Index count, const Tensor& x, Tensor& out, FunctionRef<void(const int8_t*, int8_t*)> body) {
  if (out.numel() == 0) return Status::kOk;
  const Index input_size = x.numel() / count;
  const Index output_size = out.numel() / count;
  for (Index i = 0; i < count; ++i) body(x.data<int8_t>() + i * input_size, out.data<int8_t>() + i * output_size);
  return Status::kOk;
}

// Asked for on every machine, so that a host can count for firmware.
int64_t scratch_words(const Tensor& weight) {
  return weight.rank() == 4 ? int8::dsp::convolution_scratch_words(weight.size(1) * weight.size(2) * weight.size(3))
                            : 0;
}

void prepare_conv2d(Needs& needs, const Tensor& /*x*/, const Tensor& weight) {
  needs.scratch<uint32_t>(scratch_words(weight));
}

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
  WICK_TRY(read_layer(ctx, weight, scalings, input_zero_point, out, layer));
  WICK_TRY(read_output(ctx, output_zero_point, low, high, layer.output));
  return for_each_part(x.size(0), x, out, [&](const int8_t* image, int8_t* result) {
    if (kHasDsp) return int8::dsp::convolve(window, groups, layer, image, result, scratch);
    int8::plain::convolve(window, groups, layer, image, result);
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
  WICK_TRY(read_layer(ctx, weight, scalings, input_zero_point, out, layer));
  WICK_TRY(read_output(ctx, output_zero_point, low, high, layer.output));
  return for_each_part(x.size(0), x, out, [&](const int8_t* image, int8_t* result) {
    (kHasDsp ? int8::dsp::convolve_depthwise : int8::plain::convolve_depthwise)(window, layer, image, result);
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
  WICK_TRY(read_layer(ctx, weight, scalings, input_zero_point, out, layer));
  WICK_TRY(read_output(ctx, output_zero_point, low, high, layer.output));
  return for_each_part(out.numel() / std::max<Index>(layer.outputs, 1), x, out, [&](const int8_t* row, int8_t* result) {
    (kHasDsp ? int8::dsp::linear : int8::plain::linear)(weight.size(1), layer, row, result);
  });
}

Status int8_add(Context& ctx, const Tensor& a, const Tensor& b, int64_t a_zero_point, int64_t a_multiplier,
                int64_t b_zero_point, int64_t b_multiplier, int64_t shift, int64_t output_zero_point, int64_t low,
                int64_t high, Tensor& out) {
  WICK_TRY(check_dtype(ctx, "the first input", a, ScalarType::kInt8));
  WICK_TRY(check_dtype(ctx, "the second input", b, ScalarType::kInt8));
  WICK_CHECK(ctx, same_shape(a.sizes(), b.sizes()), "the shapes {} and {} differ", a.sizes(), b.sizes());
  int8::Sum sum;
  WICK_TRY(read_zero_point(ctx, a_zero_point, sum.a_zero_point));
  WICK_TRY(read_zero_point(ctx, b_zero_point, sum.b_zero_point));
  WICK_TRY(narrow(ctx, "a multiplier", a_multiplier, INT16_MIN, INT16_MAX, sum.a_multiplier));
  WICK_TRY(narrow(ctx, "a multiplier", b_multiplier, INT16_MIN, INT16_MAX, sum.b_multiplier));
  WICK_TRY(narrow(ctx, "the shift", shift, 1, int8::Sum::kMaxShift, sum.shift));
  WICK_TRY(read_output(ctx, output_zero_point, low, high, sum.output));
  WICK_TRY(resize_codes(ctx, out, a.sizes()));
  (kHasDsp ? int8::dsp::add : int8::plain::add)(out.numel(), sum, a.data<int8_t>(), b.data<int8_t>(),
                                                out.data<int8_t>());
  return Status::kOk;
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
  WICK_TRY(narrow(ctx, "the multiplier", multiplier, INT32_MIN, INT32_MAX, scaling.multiplier));
  WICK_TRY(narrow(ctx, "the shift", shift, int8::Scaling::kMinShift, int8::Scaling::kMaxShift, scaling.shift));
  WICK_TRY(read_zero_point(ctx, input_zero_point, zero_point));
  WICK_TRY(read_output(ctx, output_zero_point, low, high, output));
  return for_each_part(x.size(0), x, out, [&](const int8_t* image, int8_t* result) {
    (kHasDsp ? int8::dsp::average_pool : int8::plain::average_pool)(window, zero_point, scaling, output, image, result);
  });
}

Status int8_max_pool2d(Context& ctx, const Tensor& x, IntList kernel, IntList stride, IntList padding, IntList dilation,
                       Tensor& out) {
  int8::Window window;
  WICK_TRY(read_pooling(ctx, x, kernel, {{}, stride, padding, dilation}, out, window));
  return for_each_part(x.size(0), x, out, [&](const int8_t* image, int8_t* result) {
    (kHasDsp ? int8::dsp::max_pool : int8::plain::max_pool)(window, image, result);
  });
}

}  // namespace

WICK_DENSE_OP(int8_conv2d, "wick_int8::conv2d.out", prepare_conv2d);
WICK_DENSE_OP(int8_depthwise_conv2d, "wick_int8::depthwise_conv2d.out");
WICK_DENSE_OP(int8_linear, "wick_int8::linear.out");
WICK_DENSE_OP(int8_add, "wick_int8::add.out");
WICK_DENSE_OP(int8_avg_pool2d, "wick_int8::avg_pool2d.out");
WICK_DENSE_OP(int8_max_pool2d, "wick_int8::max_pool2d.out");

}  // namespace wick::ops
