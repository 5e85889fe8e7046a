// What the operators of ExecuTorch's Cortex-M backend share. They follow CMSIS-NN's conventions: an offset is a negated
// zero point, a shift is to the left, and the file plans scratch for them, which Wick has no use for.
#pragma once

#include "portable_ops/int8/operands.h"

namespace wick::ops::cortex_m {

// For (sum + bias) * multiplier * 2^(shift - 31), rounded as CMSIS-NN does.
Status read_scaling(Context& ctx, int64_t multiplier, int64_t shift, int32_t bias, int8::Scaling& scaling);
Status read_offset(Context& ctx, int64_t offset, int32_t& zero_point);

// A row-major int32 tensor of `count` numbers. They are null if the tensor is.
Status read_numbers(Context& ctx, const char* role, const Tensor* tensor, Index count, const int32_t*& numbers);

// An image has its channels last in memory in either case.
enum class Sizes : uint8_t { kChannelsFirst, kChannelsLast };

struct Image {
  Index batch;
  Index height;
  Index width;
  Index channels;
};

Status read_image(Context& ctx, const char* role, const Tensor& tensor, Sizes sizes, Image& image);
Status resize_image(Context& ctx, Tensor& out, Sizes sizes, const Image& image);

// A list for the height and the width, in which one number may stand for both.
Status read_pair(Context& ctx, const char* role, IntList list, int64_t (&pair)[2]);

// The padding has one or two numbers for both sides, or those before and then those after.
Status read_sliding(Context& ctx, const int64_t (&kernel)[2], IntList stride, IntList padding, const IntList* dilation,
                    codes::Sliding (&sliding)[2]);
Status read_window(Context& ctx, const Image& image, const codes::Sliding (&sliding)[2], int8::Window& window);

}  // namespace wick::ops::cortex_m
