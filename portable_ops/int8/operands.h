// Reads and checks what the operators on codes are given.
#pragma once

#include "kernels/function_ref.h"
#include "kernels/int8/int8.h"
#include "kernels/strided.h"
#include "runtime/operator.h"

namespace wick::ops::codes {

Status narrow(Context& ctx, const char* role, int64_t value, int32_t low, int32_t high, int32_t& narrowed);
Status read_zero_point(Context& ctx, int64_t given, int32_t& zero_point);
Status read_output(Context& ctx, int64_t zero_point, int64_t low, int64_t high, int8::Output& output);
// It has no bias.
Status read_scaling(Context& ctx, int64_t multiplier, int64_t shift, int8::Scaling& scaling);

Status check_codes(Context& ctx, const char* role, const Tensor& tensor, int rank);
Status check_pair(Context& ctx, const Tensor& a, const Tensor& b, const Tensor& out);
Status resize_codes(Context& ctx, Tensor& out, Shape sizes);

// A file may plan the result over numbers that were checked, which would then change.
Status check_apart(Context& ctx, const char* role, const Tensor& checked, const Tensor& out);

// `scalings` has a row of bias, multiplier and shift for each of `outputs` channels. Constant ones are checked in the
// first call only, which takes the memory that prepare_layer() asks for.
Status read_layer(Context& ctx, const Tensor& weight, const Tensor& scalings, Index outputs, int64_t input_zero_point,
                  const Tensor& out, int8::Layer& layer);
void prepare_layer(Needs& needs);

// Along one axis of an image.
struct Sliding {
  int64_t kernel;
  int64_t stride;
  int64_t dilation;
  int64_t before;
  int64_t after;
};

Status read_axis(Context& ctx, Index input, const Sliding& given, int8::Axis& axis);

// Both are cut into `count` equal parts.
Status for_each_part(Index count, const Tensor& x, Tensor& out, FunctionRef<void(const int8_t*, int8_t*)> body);

// Resizes `out` to the shape that `a` and `b` broadcast to, and visits the three in that order.
Status for_each_pair(Context& ctx, const Tensor& a, const Tensor& b, Tensor& out, FunctionRef<void(const Run&)> body);

// Each code of `x`, which has any strides, picks one of the 256 in `table`.
Status look_up(Context& ctx, const Tensor& x, const Tensor& table, Tensor& out);

}  // namespace wick::ops::codes
