#include "portable_ops/cortex_m/operands.h"

#include "portable_ops/support/shapes.h"

namespace wick::ops::cortex_m {

Status read_scaling(Context& ctx, int64_t multiplier, int64_t shift, int32_t bias, int8::Scaling& scaling) {
  int32_t left = 0;
  WICK_TRY(codes::narrow(ctx, "a multiplier", multiplier, INT32_MIN, INT32_MAX, scaling.multiplier));
  WICK_TRY(codes::narrow(ctx, "a shift", shift, INT32_MIN, 30, left));
  if (left < -31) scaling.multiplier = left = 0;  // Nothing is left of any sum.
  scaling.bias = bias;
  scaling.shift = left >= 0 ? 31 - left : left - 31;
  return Status::kOk;
}

Status read_offset(Context& ctx, int64_t offset, int32_t& zero_point) {
  WICK_TRY(codes::narrow(ctx, "an offset", offset, -INT8_MAX, -INT8_MIN, zero_point));
  zero_point = -zero_point;
  return Status::kOk;
}

Status read_numbers(Context& ctx, const char* role, const Tensor* tensor, Index count, const int32_t*& numbers) {
  numbers = nullptr;
  if (tensor == nullptr) return Status::kOk;
  WICK_TRY(check_dtype(ctx, role, *tensor, ScalarType::kInt32));
  WICK_CHECK(ctx, tensor->numel() == count && tensor->is_row_major(), "{} must be {} numbers, but is {}", role, count,
             tensor->sizes());
  numbers = tensor->data<int32_t>();
  return Status::kOk;
}

Status read_image(Context& ctx, const char* role, const Tensor& tensor, Sizes sizes, Image& image) {
  WICK_TRY(codes::check_codes(ctx, role, tensor, 4));
  View view(tensor);
  if (sizes == Sizes::kChannelsFirst) view.move_dim(1, 3);
  WICK_CHECK(ctx, view.is_row_major(), "{} must have its channels last in memory, but has the strides {}", role,
             tensor.strides());
  image = {view.size(0), view.size(1), view.size(2), view.size(3)};
  return Status::kOk;
}

Status resize_image(Context& ctx, Tensor& out, Sizes sizes, const Image& image) {
  Dims shape{image.batch, image.height, image.width};
  WICK_TRY(codes::resize_codes(ctx, out, shape.insert(sizes == Sizes::kChannelsFirst ? 1 : 3, image.channels)));
  Image unused;
  return read_image(ctx, "the result", out, sizes, unused);
}

Status read_pair(Context& ctx, const char* role, IntList list, int64_t (&pair)[2]) {
  WICK_CHECK(ctx, list.size() == 1 || list.size() == 2, "{} {} must have 1 or 2 items", role, list);
  pair[0] = list[0];
  pair[1] = list[list.size() - 1];
  return Status::kOk;
}

Status read_sliding(Context& ctx, const int64_t (&kernel)[2], IntList stride, IntList padding, const IntList* dilation,
                    codes::Sliding (&sliding)[2]) {
  int64_t steps[2] = {kernel[0], kernel[1]};
  int64_t gaps[2] = {1, 1};
  if (!stride.empty()) WICK_TRY(read_pair(ctx, "the stride", stride, steps));
  if (dilation != nullptr) WICK_TRY(read_pair(ctx, "the dilation", *dilation, gaps));
  const Index count = padding.size();
  WICK_CHECK(ctx, count == 1 || count == 2 || count == 4, "the padding {} must have 1, 2 or 4 items", padding);
  for (int d = 0; d < 2; ++d) sliding[d] = {kernel[d], steps[d], gaps[d], padding[d % count], padding[(2 + d) % count]};
  return Status::kOk;
}

Status read_window(Context& ctx, const Image& image, const codes::Sliding (&sliding)[2], int8::Window& window) {
  window.channels = image.channels;
  WICK_TRY(codes::read_axis(ctx, image.height, sliding[0], window.down));
  return codes::read_axis(ctx, image.width, sliding[1], window.across);
}

}  // namespace wick::ops::cortex_m
