// The integer layers that have neither weights nor windows. kernels/int8/maps.h has the arithmetic.
#include "kernels/int8/maps.h"

#include "portable_ops/int8/operands.h"
#include "portable_ops/support/dense.h"
#include "portable_ops/support/shapes.h"

namespace wick::ops::codes {
namespace {

Status read_term(Context& ctx, int64_t given_zero_point, int64_t given_multiplier, int32_t& zero_point,
                 int16_t& multiplier) {
  int32_t narrowed = 0;
  WICK_TRY(narrow(ctx, "a multiplier", given_multiplier, INT16_MIN, INT16_MAX, narrowed));
  multiplier = static_cast<int16_t>(narrowed);
  return read_zero_point(ctx, given_zero_point, zero_point);
}

template <bool kBroadcasts>
Status sum_of(Context& ctx, const Tensor& a, const Tensor& b, int64_t a_zero_point, int64_t a_multiplier,
              int64_t b_zero_point, int64_t b_multiplier, int64_t shift, int64_t output_zero_point, int64_t low,
              int64_t high, Tensor& out) {
  int8::Sum sum;
  WICK_TRY(check_pair(ctx, a, b, out));
  WICK_TRY(read_term(ctx, a_zero_point, a_multiplier, sum.a_zero_point, sum.a_multiplier));
  WICK_TRY(read_term(ctx, b_zero_point, b_multiplier, sum.b_zero_point, sum.b_multiplier));
  WICK_TRY(narrow(ctx, "the shift", shift, 1, int8::Sum::kMaxShift, sum.shift));
  WICK_TRY(read_output(ctx, output_zero_point, low, high, sum.output));
  if constexpr (kBroadcasts) return for_each_pair(ctx, a, b, out, [&](const Run& run) { int8::add(run, sum); });
  WICK_CHECK(ctx, same_shape(a.sizes(), b.sizes()), "the shapes {} and {} differ", a.sizes(), b.sizes());
  WICK_TRY(out.resize(a.sizes(), ctx.error));
  int8::fastest::add(out.numel(), sum, a.data<int8_t>(), b.data<int8_t>(), out.data<int8_t>());
  return Status::kOk;
}

Status int8_mul(Context& ctx, const Tensor& a, const Tensor& b, int64_t a_zero_point, int64_t b_zero_point,
                int64_t multiplier, int64_t shift, int64_t output_zero_point, int64_t low, int64_t high, Tensor& out) {
  int8::Product product;
  WICK_TRY(check_pair(ctx, a, b, out));
  WICK_TRY(read_zero_point(ctx, a_zero_point, product.a_zero_point));
  WICK_TRY(read_zero_point(ctx, b_zero_point, product.b_zero_point));
  WICK_TRY(read_scaling(ctx, multiplier, shift, product.scaling));
  WICK_TRY(read_output(ctx, output_zero_point, low, high, product.output));
  return for_each_pair(ctx, a, b, out, [&](const Run& run) { int8::multiply(run, product); });
}

// Along the last dimension.
Status int8_softmax(Context& ctx, const Tensor& x, const Tensor& powers, ScalarType dtype, Tensor& out) {
  WICK_TRY(check_dtype(ctx, "the input", x, ScalarType::kInt8));
  WICK_TRY(check_dtype(ctx, "the powers", powers, ScalarType::kInt16));
  WICK_TRY(check_dtype(ctx, "the result", out, ScalarType::kInt8 | ScalarType::kInt16));
  WICK_TRY(check_dtype(ctx, "the result", out, dtype));
  WICK_CHECK(ctx, powers.rank() == 1 && powers.size(0) == 256, "the powers must be [256], but are {}", powers.sizes());
  const Index length = x.rank() > 0 ? x.size(x.rank() - 1) : 1;
  WICK_CHECK(ctx, length <= int8::kMaxSoftmaxLength, "a row has {} codes, of at most {}", length,
             int8::kMaxSoftmaxLength);
  WICK_TRY(out.resize(x.sizes(), ctx.error));
  return for_each_part(x.numel() / std::max<Index>(length, 1), x, out, [&](const int8_t* row, int8_t* result) {
    if (dtype == ScalarType::kInt8) return int8::softmax(length, powers.data<int16_t>(), row, result);
    int8::softmax(length, powers.data<int16_t>(), row, reinterpret_cast<int16_t*>(result));
  });
}

Status read_positions(Context& ctx, const Tensor& given, Index size, const Tensor& out,
                      std::span<const int32_t>& positions) {
  WICK_TRY(check_apart(ctx, "the positions", given, out));
  positions = {given.data<int32_t>(), static_cast<size_t>(given.numel())};
  for (const int32_t position : positions) {
    WICK_CHECK(ctx, position >= 0 && position <= (int64_t{size} - 1) * (1 << int8::kPositionBits),
               "the position {} lies outside {} pixels", position, size);
  }
  return Status::kOk;
}

// Resizes, or pads with the image's own pixels. The image is [batch, height, width, channels].
Status int8_resample(Context& ctx, const Tensor& x, const Tensor& rows, const Tensor& columns, Tensor& out) {
  WICK_TRY(check_codes(ctx, "the input", x, 4));
  WICK_TRY(check_dtype(ctx, "the rows", rows, ScalarType::kInt32));
  WICK_TRY(check_dtype(ctx, "the columns", columns, ScalarType::kInt32));
  WICK_TRY(resize_codes(ctx, out, Dims{x.size(0), rows.numel(), columns.numel(), x.size(3)}));
  std::span<const int32_t> down;
  std::span<const int32_t> across;
  WICK_TRY(read_positions(ctx, rows, x.size(1), out, down));
  WICK_TRY(read_positions(ctx, columns, x.size(2), out, across));
  return for_each_part(x.size(0), x, out, [&](const int8_t* image, int8_t* result) {
    int8::resample(down, across, x.size(2), x.size(3), image, result);
  });
}

}  // namespace

WICK_DENSE_OP_AS(int8_add, "wick_int8::add.out", sum_of<false>);
WICK_OP_AS(int8_broadcast_add, "wick_int8::broadcast_add.out", sum_of<true>);
WICK_OP(int8_mul, "wick_int8::mul.out");
WICK_OP_AS(int8_lookup, "wick_int8::lookup.out", look_up);
WICK_DENSE_OP(int8_softmax, "wick_int8::softmax.out");
WICK_DENSE_OP(int8_resample, "wick_int8::resample.out");

}  // namespace wick::ops::codes
