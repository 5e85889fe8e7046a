// The operators that have neither weights nor windows.
#include "kernels/int8/maps.h"

#include <cmath>

#include "kernels/float64.h"
#include "kernels/int8/steps.h"
#include "portable_ops/cortex_m/operands.h"
#include "portable_ops/quantized/affine.h"
#include "portable_ops/support/copy.h"
#include "portable_ops/support/dense.h"
#include "portable_ops/support/map.h"
#include "portable_ops/support/shapes.h"

namespace wick::ops::cortex_m {
namespace {

constexpr ScalarType kInt8 = ScalarType::kInt8;

Status dequantize(Context& ctx, const Tensor& x, double scale, int64_t zero_point, int64_t low, int64_t high,
                  ScalarType dtype, Tensor& out) {
  return dequantize_per_tensor(ctx, x, scale, zero_point, low, high, dtype, std::nullopt, out);
}

Status read_term(Context& ctx, int64_t given_zero_point, int64_t multiplier, int64_t shift, int32_t& zero_point,
                 int8::Scaling& scaling) {
  WICK_TRY(codes::read_zero_point(ctx, given_zero_point, zero_point));
  return read_scaling(ctx, multiplier, shift, 0, scaling);
}

// Each term gets 20 more bits before it is scaled.
Status add(Context& ctx, const Tensor& a, int64_t a_zero_point, int64_t a_multiplier, int64_t a_shift, const Tensor& b,
           int64_t b_zero_point, int64_t b_multiplier, int64_t b_shift, int64_t output_zero_point, int64_t multiplier,
           int64_t shift, int64_t low, int64_t high, Tensor& out) {
  int32_t zero_points[2];
  int8::Scaling scalings[3];
  int8::Output output;
  WICK_TRY(codes::check_pair(ctx, a, b, out));
  WICK_TRY(read_term(ctx, a_zero_point, a_multiplier, a_shift, zero_points[0], scalings[0]));
  WICK_TRY(read_term(ctx, b_zero_point, b_multiplier, b_shift, zero_points[1], scalings[1]));
  WICK_TRY(read_scaling(ctx, multiplier, shift, 0, scalings[2]));
  WICK_TRY(codes::read_output(ctx, output_zero_point, low, high, output));
  return codes::for_each_pair(ctx, a, b, out, [&](const Run& run) {
    for (Index i = 0; i < run.count; ++i) {
      uint32_t sum = 0;
      for (int k = 0; k < 2; ++k)
        sum += int8::scaled((run.at<int8_t>(1 + k, i) - zero_points[k]) * (1 << 20), scalings[k]);
      run.at<int8_t>(0, i) = int8::requantize(sum, scalings[2], output);
    }
  });
}

Status mul(Context& ctx, const Tensor& a, int64_t a_zero_point, const Tensor& b, int64_t b_zero_point,
           int64_t output_zero_point, int64_t multiplier, int64_t shift, Tensor& out) {
  int8::Product product;
  WICK_TRY(codes::check_pair(ctx, a, b, out));
  WICK_TRY(codes::read_zero_point(ctx, a_zero_point, product.a_zero_point));
  WICK_TRY(read_term(ctx, b_zero_point, multiplier, shift, product.b_zero_point, product.scaling));
  WICK_TRY(codes::read_output(ctx, output_zero_point, INT8_MIN, INT8_MAX, product.output));
  return codes::for_each_pair(ctx, a, b, out, [&](const Run& run) { int8::multiply(run, product); });
}

// A quotient by zero is zero.
Status divide(Context& ctx, const Tensor& a, int64_t a_zero_point, const Tensor& b, int64_t b_zero_point,
              int64_t output_zero_point, double scale, Tensor& out) {
  WICK_TRY(check_dtype(ctx, "the dividend", a, kInt8 | ScalarType::kInt16));
  WICK_TRY(check_dtype(ctx, "the divisor", b, a.dtype()));
  WICK_TRY(check_dtype(ctx, "the result", out, a.dtype()));
  const float limit = a.dtype() == kInt8 ? 128 : 32768;
  const auto quotient = [=, factor = float_cast<float>(scale)](float x, float y) {
    const float divisor = y - static_cast<float>(b_zero_point);
    const float ratio = divisor != 0 ? (x - static_cast<float>(a_zero_point)) / divisor : 0;
    return truncate_to<int64_t>(
        std::clamp(std::rint(ratio * factor) + static_cast<float>(output_zero_point), -limit, limit - 1));
  };
  return map<ScalarType::kFloat32>(ctx, ScalarType::kFloat32, out, quotient, a, b);
}

template <bool kTakesLarger>
Status extreme(Context& ctx, const Tensor& a, const Tensor& b, Tensor& out) {
  WICK_TRY(codes::check_pair(ctx, a, b, out));
  return codes::for_each_pair(ctx, a, b, out, [](const Run& run) {
    for (Index i = 0; i < run.count; ++i) {
      run.at<int8_t>(0, i) = run.at<int8_t>((run.at<int8_t>(1, i) > run.at<int8_t>(2, i)) == kTakesLarger ? 1 : 2, i);
    }
  });
}

// The multiplier and the shift give the input's scale times 2^26. This rounds the true softmax, as the backend's own
// reference does, where CMSIS-NN approximates it.
Status softmax(Context& ctx, const Tensor& x, int64_t listed_dim, int64_t /*input_zero_point*/,
               int64_t output_zero_point, int64_t multiplier, int64_t shift, int64_t /*least_difference*/,
               Tensor& out) {
  int dim = 0;
  int32_t exponent = 0;
  WICK_TRY(check_dtype(ctx, "the input", x, kInt8));
  WICK_TRY(wrap_dim(ctx, listed_dim, x.rank(), dim));
  WICK_TRY(codes::narrow(ctx, "the shift", shift, -31, 31, exponent));
  WICK_CHECK(ctx, multiplier > 0 && output_zero_point == INT8_MIN,
             "the multiplier is {} and the zero point {}, but they must be positive and -128", multiplier,
             output_zero_point);
  WICK_TRY(codes::resize_codes(ctx, out, x.sizes()));
  if (x.numel() == 0) return Status::kOk;
  const float scale =
      static_cast<float>(multiplier) * 0x1p-57F * static_cast<float>(uint64_t{1} << (exponent + 31)) * 0x1p-31F;
  const Index length = x.rank() > 0 ? x.size(dim) : 1;
  const Index step = length > 1 ? x.stride(dim) : 1;
  for (Index lane = 0; lane < x.numel() / length; ++lane) {
    const Index first = lane / step * step * length + lane % step;
    const int8_t* const from = x.data<int8_t>() + first;
    int8_t top = INT8_MIN;
    for (Index i = 0; i < length; ++i) top = std::max(top, from[i * step]);
    const auto power_at = [=](Index i) { return std::exp(static_cast<float>(from[i * step] - top) * scale); };
    float sum = 0;
    for (Index i = 0; i < length; ++i) sum += power_at(i);
    for (Index i = 0; i < length; ++i) {
      out.data<int8_t>()[first + i * step] =
          static_cast<int8_t>(std::min(255.0F, std::rint(power_at(i) / sum * 256)) - 128);
    }
  }
  return Status::kOk;
}

Status transpose(Context& ctx, const Tensor& x, IntList dims, Tensor& out) {
  uint32_t listed = 0;
  WICK_TRY(check_dtype(ctx, "the input", x, kInt8));
  WICK_TRY(dim_mask(ctx, dims, x.rank(), listed));
  WICK_CHECK(ctx, dims.size() == x.rank(), "{} is no permutation of {} dimensions", dims, x.rank());
  View moved(x);
  for (int d = 0; d < x.rank(); ++d) {
    const auto from = static_cast<int>((dims[d] + x.rank()) % x.rank());
    moved.restride(d, x.size(from), x.stride(from));
  }
  WICK_TRY(codes::resize_codes(ctx, out, moved.sizes()));
  copy_elements(out, moved, ctx.workers);
  return Status::kOk;
}

// The lists have four numbers, for the last dimensions. They are in the order of memory if the tensor could be
// channels-last, even if it could also be row-major.
Status pad(Context& ctx, const Tensor& x, IntList before, IntList after, int64_t value, Tensor& out) {
  int32_t code = 0;
  WICK_TRY(check_dtype(ctx, "the input", x, kInt8));
  WICK_TRY(codes::narrow(ctx, "the value", value, INT8_MIN, INT8_MAX, code));
  WICK_CHECK(ctx, x.rank() <= 4 && before.size() == 4 && after.size() == 4, "cannot pad {} by {} and {}", x.sizes(),
             before, after);
  const bool is_channels_last = x.rank() == 4 && (x.size(1) == 1 || x.size(2) * x.size(3) == 1 || x.stride(1) == 1);
  static constexpr int kPlaces[] = {0, 3, 1, 2};
  int32_t starts[4];
  Dims shape;
  for (int d = 0; d < x.rank(); ++d) {
    const int place = is_channels_last ? kPlaces[d] : 4 - x.rank() + d;
    int32_t more = 0;
    WICK_TRY(codes::narrow(ctx, "a padding", before[place], 0, INT32_MAX, starts[d]));
    WICK_TRY(codes::narrow(ctx, "a padding", after[place], 0, INT32_MAX, more));
    shape.push_back(int64_t{starts[d]} + x.size(d) + more);
  }
  WICK_TRY(codes::resize_codes(ctx, out, shape));
  if (out.numel() != x.numel()) std::fill_n(out.data<int8_t>(), out.numel(), static_cast<int8_t>(code));
  View middle(out);
  for (int d = 0; d < x.rank(); ++d) middle.narrow(d, starts[d], x.size(d));
  copy_elements(middle, x, ctx.workers);
  return Status::kOk;
}

}  // namespace

WICK_OP_AS(cortex_m_quantize, "cortex_m::quantize_per_tensor.out", quantize_per_tensor);
WICK_OP_AS(cortex_m_dequantize, "cortex_m::dequantize_per_tensor.out", dequantize);
WICK_OP_AS(cortex_m_add, "cortex_m::quantized_add.out", add);
WICK_OP_AS(cortex_m_mul, "cortex_m::quantized_mul.out", mul);
WICK_OP_AS(cortex_m_div, "cortex_m::quantized_div.out", divide);
WICK_OP_AS(cortex_m_activation, "cortex_m::quantized_activation.out", codes::look_up);
WICK_OP_AS(cortex_m_minimum, "cortex_m::minimum.out", extreme<false>);
WICK_OP_AS(cortex_m_maximum, "cortex_m::maximum.out", extreme<true>);
WICK_DENSE_OP_AS(cortex_m_softmax, "cortex_m::softmax.out", softmax);
WICK_OP_AS(cortex_m_transpose, "cortex_m::transpose.out", transpose);
WICK_OP_AS(cortex_m_pad, "cortex_m::pad.out", pad);

}  // namespace wick::ops::cortex_m
