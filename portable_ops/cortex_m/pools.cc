// Pooling, which keeps the input's scale.
#include "kernels/int8/steps.h"
#include "portable_ops/cortex_m/operands.h"

namespace wick::ops::cortex_m {
namespace {

struct Pool {
  IntList kernel;
  IntList stride;
  IntList padding;
  const IntList* dilation;
  bool rounds_up;
  Sizes sizes;
};

Status pool(Context& ctx, const Tensor& x, const Pool& given, Tensor& out,
            FunctionRef<void(const int8::Window&, const int8_t*, int8_t*)> body) {
  Image image;
  int64_t kernel[2];
  codes::Sliding sliding[2];
  int8::Window window;
  WICK_CHECK(ctx, &x != &out, "cannot work in place");
  WICK_TRY(read_image(ctx, "the input", x, given.sizes, image));
  WICK_TRY(read_pair(ctx, "the kernel", given.kernel, kernel));
  WICK_TRY(read_sliding(ctx, kernel, given.stride, given.padding, given.dilation, sliding));
  // Rounding up adds a window that reaches over the end, if it starts before the padding there.
  for (codes::Sliding& axis : sliding) {
    if (given.rounds_up && axis.stride > 0 && axis.stride <= INT16_MAX && axis.after <= INT16_MAX)
      axis.after += axis.stride - 1;
  }
  WICK_TRY(read_window(ctx, image, sliding, window));
  for (int8::Axis* axis : {&window.down, &window.across}) {
    if (given.rounds_up && (axis->output - 1) * axis->stride >= axis->input + axis->padding) --axis->output;
  }
  WICK_TRY(
      resize_image(ctx, out, given.sizes, {image.batch, window.down.output, window.across.output, image.channels}));
  return codes::for_each_part(image.batch, x, out, [&](const int8_t* from, int8_t* to) { body(window, from, to); });
}

// Of the codes within the image, with halves rounded away from zero.
void average(const int8::Window& window, const int8_t* x, int8_t* out) {
  int8::for_each_patch(window, x, [&](const int8::Patch& patch) {
    const int64_t count = std::max<Index>(patch.rows * patch.columns, 1);
    for (Index channel = 0; channel < window.channels; ++channel) {
      const int64_t sum = static_cast<int32_t>(int8::patch_sum(patch, channel, 0));
      *out++ = static_cast<int8_t>((sum + (sum > 0 ? count : -count) / 2) / count);
    }
  });
}

template <Sizes kSizes>
Status avg_pool2d(Context& ctx, const Tensor& x, IntList kernel, IntList stride, IntList padding, bool ceil_mode,
                  int64_t /*zero_point*/, int64_t /*multiplier*/, int64_t /*shift*/, const Tensor& /*scratch*/,
                  Tensor& out) {
  return pool(ctx, x, {kernel, stride, padding, nullptr, ceil_mode, kSizes}, out,
              [](const int8::Window& window, const int8_t* from, int8_t* to) { average(window, from, to); });
}

template <Sizes kSizes>
Status max_pool2d(Context& ctx, const Tensor& x, IntList kernel, IntList stride, IntList padding, IntList dilation,
                  bool ceil_mode, int64_t input_zero_point, int64_t output_zero_point, int64_t low, int64_t high,
                  Tensor& out) {
  int8::Output output;
  WICK_CHECK(ctx, input_zero_point == output_zero_point, "the zero points {} and {} differ", input_zero_point,
             output_zero_point);
  WICK_TRY(codes::read_output(ctx, output_zero_point, low, high, output));
  WICK_TRY(pool(
      ctx, x, {kernel, stride, padding, &dilation, ceil_mode, kSizes}, out,
      [](const int8::Window& window, const int8_t* from, int8_t* to) { int8::fastest::max_pool(window, from, to); }));
  if (low == INT8_MIN && high == INT8_MAX) return Status::kOk;
  for (int8_t& code : std::span(out.data<int8_t>(), out.numel())) code = int8::clamped(code, output);
  return Status::kOk;
}

using enum Sizes;

}  // namespace

WICK_OP_AS(cortex_m_avg_pool2d, "cortex_m::quantized_avg_pool2d.out", avg_pool2d<kChannelsFirst>);
WICK_OP_AS(cortex_m_avg_pool2d_nhwc, "cortex_m::quantized_avg_pool2d_nhwc.out", avg_pool2d<kChannelsLast>);
WICK_OP_AS(cortex_m_max_pool2d, "cortex_m::quantized_max_pool2d.out", max_pool2d<kChannelsFirst>);
WICK_OP_AS(cortex_m_max_pool2d_nhwc, "cortex_m::quantized_max_pool2d_nhwc.out", max_pool2d<kChannelsLast>);

}  // namespace wick::ops::cortex_m
