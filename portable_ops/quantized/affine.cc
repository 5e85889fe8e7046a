// Quantizing and dequantizing, with a scale and a zero point for the whole tensor, each channel or each token.
#include "portable_ops/quantized/affine.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "portable_ops/quantized/codes.h"
#include "portable_ops/support/convert.h"
#include "portable_ops/support/copy.h"
#include "portable_ops/support/dense.h"
#include "portable_ops/support/map.h"
#include "portable_ops/support/promotion.h"
#include "portable_ops/support/shapes.h"
#include "runtime/operator.h"

namespace wick::ops {
namespace {

using OptionalDtype = std::optional<ScalarType>;

constexpr ScalarType kFloat32 = ScalarType::kFloat32;

Status check_quantize(Context& ctx, const Tensor& x, CodeRange range, ScalarType dtype, const Tensor& out) {
  WICK_TRY(check_dtype(ctx, "the input", x, kFloats));
  WICK_TRY(check_dtype(ctx, "the result", out, dtype));
  return range.check(ctx, dtype);
}

Status check_dequantize(Context& ctx, const Tensor& x, ScalarType dtype, OptionalDtype out_dtype, const Tensor& out) {
  WICK_TRY(check_dtype(ctx, "the input", x, dtype));
  WICK_TRY(check_dtype(ctx, "the input", x, kCodeDtypes));
  WICK_TRY(check_dtype(ctx, "the result", out, out_dtype.value_or(out.dtype())));
  return check_dtype(ctx, "the result", out, kFloats);
}

template <class T>
Status read_single(Context& ctx, const char* role, const Tensor& tensor, T& value) {
  WICK_TRY(check_dtype(ctx, role, tensor, kReals));
  WICK_CHECK(ctx, tensor.numel() == 1, "{} must have one element, but is {}", role, tensor.sizes());
  value = read<T>(lane_of(tensor));
  return Status::kOk;
}

// Scales and zero points, shaped so that they broadcast to the tensor that they describe.
struct Parameters {
  // The given elements are taken in memory order, so tensors of several dimensions must be row-major.
  Status reshape(Context& ctx, const Tensor& given_scales, const Tensor* given_zero_points, Shape shape) {
    static constexpr int64_t kZero = 0;
    zero_points = View(ScalarType::kInt64, &kZero, {});
    WICK_TRY(reshape_one(ctx, "the scales", given_scales, shape, scales));
    if (given_zero_points != nullptr)
      WICK_TRY(reshape_one(ctx, "the zero points", *given_zero_points, shape, zero_points));
    return Status::kOk;
  }

  Status per_channel(Context& ctx, const Tensor& x, const Tensor& given_scales, const Tensor* given_zero_points,
                     int64_t axis) {
    int dim = 0;
    WICK_TRY(wrap_dim(ctx, axis, x.rank(), dim));
    Dims shape;
    for (int d = dim; d < x.rank(); ++d) shape.push_back(d == dim ? x.size(d) : 1);
    return reshape(ctx, given_scales, given_zero_points, shape);
  }

  Status per_token(Context& ctx, const Tensor& x, const Tensor& given_scales, const Tensor& given_zero_points) {
    return reshape(ctx, given_scales, &given_zero_points, token_shape(x));
  }

  // As in PyTorch, float64 scales make the arithmetic float64.
  ScalarType compute_dtype() const { return scales.dtype() == ScalarType::kFloat64 ? scales.dtype() : kFloat32; }

  View scales;
  View zero_points;

 private:
  static Status reshape_one(Context& ctx, const char* role, const Tensor& given, Shape shape, View& view) {
    WICK_TRY(check_dtype(ctx, role, given, kReals));
    view = View(given.dtype(), given.data(), shape);
    WICK_CHECK(ctx, given.numel() == view.numel(), "{} are {}, but {} are needed", role, given.sizes(), view.numel());
    return Status::kOk;
  }
};

Status dequantize(Context& ctx, const Tensor& x, const Parameters& parameters, Tensor& out) {
  const auto decode = [](auto code, auto scale, auto zero_point) { return (code - zero_point) * scale; };
  return map<kFloats>(ctx, parameters.compute_dtype(), out, decode, x, parameters.scales, parameters.zero_points);
}

// A quantized tensor's scale and zero point, in the precision that PyTorch applies them in.
struct Affine {
  Affine(double scale, int64_t zero_point)
      : scale(float_cast<float>(scale)),
        inverse(static_cast<float>(1 / Wide(scale))),
        zero_point(static_cast<float>(zero_point)) {}

  float decode(float code) const { return (code - zero_point) * scale; }
  float encode(float value) const { return std::rint(value * inverse) + zero_point; }

  float scale;
  float inverse;
  float zero_point;
};

// The ends of an integer model take these two loops. Through map() they would cost a microcontroller ten times as much.
bool is_narrow_pair(const Tensor& floats, const Tensor& codes) {
  return floats.dtype() == kFloat32 && (ScalarType::kInt8 | ScalarType::kUInt8 | ScalarType::kInt16).has(codes.dtype());
}

// NaN becomes code 0.
template <class Code>
void encode_run(Run run, Affine affine, float low, float high) {
  constexpr float kRounder = 0x1.8p23;  // Adding it rounds to a whole number, which the sum's last bits then hold.
  const float least = low - affine.zero_point;
  const float most = high - affine.zero_point;
  const uint32_t excess = std::bit_cast<uint32_t>(kRounder - affine.zero_point);
  for (; run.count > 0; --run.count, run.data[0] += run.step[0], run.data[1] += run.step[1]) {
    float value = run.at<float>(1, 0) * affine.inverse;
    if (!(value >= least && value <= most)) [[unlikely]] {
      value = value < least ? least : value > most ? most : -affine.zero_point;
    }
    run.at<Code>(0, 0) = static_cast<Code>(std::bit_cast<uint32_t>(value + kRounder) - excess);
  }
}

template <class Code>
void decode_run(Run run, Affine affine) {
  for (; run.count > 0; --run.count, run.data[0] += run.step[0], run.data[1] += run.step[1]) {
    run.at<float>(0, 0) = (static_cast<float>(run.at<Code>(1, 0)) - affine.zero_point) * affine.scale;
  }
}

Status convert_runs(Context& ctx, const Tensor& x, Tensor& out, FunctionRef<void(const Run&)> body) {
  WICK_TRY(out.resize(x.sizes(), ctx.error));
  loop_over(x.sizes(), {&out, &x}).run(ctx.workers, 4, body);
  return Status::kOk;
}

}  // namespace

Status quantize_per_tensor(Context& ctx, const Tensor& x, double scale, int64_t zero_point, int64_t low, int64_t high,
                           ScalarType dtype, Tensor& out) {
  const CodeRange range(low, high);
  WICK_TRY(check_quantize(ctx, x, range, dtype, out));
  const Affine affine(scale, zero_point);
  if (is_narrow_pair(x, out) && zero_point >= low && zero_point <= high) {
    const auto encode = out.element_size() == 1 ? encode_run<uint8_t> : encode_run<uint16_t>;
    return convert_runs(
        ctx, x, out, [&](const Run& run) { encode(run, affine, static_cast<float>(low), static_cast<float>(high)); });
  }
  return map<kFloat32>(
      ctx, kFloat32, out, [=](float value) { return range.clamp(affine.encode(value)); }, x);
}
WICK_OP(quantize_per_tensor, "quantized_decomposed::quantize_per_tensor.out");

Status quantize_by_tensors(Context& ctx, const Tensor& x, const Tensor& scales, const Tensor& zero_points, int64_t low,
                           int64_t high, ScalarType dtype, Tensor& out) {
  double scale = 0;
  int64_t zero_point = 0;
  WICK_TRY(read_single(ctx, "the scale", scales, scale));
  WICK_TRY(read_single(ctx, "the zero point", zero_points, zero_point));
  return quantize_per_tensor(ctx, x, scale, zero_point, low, high, dtype, out);
}
WICK_OP(quantize_by_tensors, "quantized_decomposed::quantize_per_tensor.Tensor_out");

Status dequantize_per_tensor(Context& ctx, const Tensor& x, double scale, int64_t zero_point, int64_t /*low*/,
                             int64_t /*high*/, ScalarType dtype, OptionalDtype out_dtype, Tensor& out) {
  WICK_TRY(check_dequantize(ctx, x, dtype, out_dtype, out));
  if (kHasFloat64 && out.dtype() == ScalarType::kFloat64) {
    const Number scales(scale);
    const Number zero_points(zero_point);
    return dequantize(ctx, x, {scales, zero_points}, out);
  }
  const Affine affine(scale, zero_point);
  if (is_narrow_pair(out, x)) {
    const auto decode = dtype == ScalarType::kInt8    ? decode_run<int8_t>
                        : dtype == ScalarType::kUInt8 ? decode_run<uint8_t>
                                                      : decode_run<int16_t>;
    return convert_runs(ctx, x, out, [&](const Run& run) { decode(run, affine); });
  }
  return map<kFloat32>(
      ctx, kFloat32, out, [=](float code) { return affine.decode(code); }, x);
}
WICK_OP(dequantize_per_tensor, "quantized_decomposed::dequantize_per_tensor.out");

Status dequantize_by_tensors(Context& ctx, const Tensor& x, const Tensor& scales, const Tensor& zero_points,
                             int64_t low, int64_t high, ScalarType dtype, OptionalDtype out_dtype, Tensor& out) {
  double scale = 0;
  int64_t zero_point = 0;
  WICK_TRY(read_single(ctx, "the scale", scales, scale));
  WICK_TRY(read_single(ctx, "the zero point", zero_points, zero_point));
  return dequantize_per_tensor(ctx, x, scale, zero_point, low, high, dtype, out_dtype, out);
}
WICK_OP(dequantize_by_tensors, "quantized_decomposed::dequantize_per_tensor.Tensor_out");

Status quantize_per_channel(Context& ctx, const Tensor& x, const Tensor& scales, const Tensor& zero_points,
                            int64_t axis, int64_t low, int64_t high, ScalarType dtype, Tensor& out) {
  const CodeRange range(low, high);
  WICK_TRY(check_quantize(ctx, x, range, dtype, out));
  Parameters parameters;
  WICK_TRY(parameters.per_channel(ctx, x, scales, &zero_points, axis));
  const auto encode = [=](auto value, auto scale, auto zero_point) {
    return range.clamp(std::rint(value * (1 / scale)) + zero_point);
  };
  return map<kFloats>(ctx, parameters.compute_dtype(), out, encode, x, parameters.scales, parameters.zero_points);
}
WICK_OP(quantize_per_channel, "quantized_decomposed::quantize_per_channel.out");

Status dequantize_per_channel(Context& ctx, const Tensor& x, const Tensor& scales, const Tensor* zero_points,
                              int64_t axis, int64_t /*low*/, int64_t /*high*/, ScalarType dtype,
                              OptionalDtype out_dtype, Tensor& out) {
  WICK_TRY(check_dequantize(ctx, x, dtype, out_dtype, out));
  Parameters parameters;
  WICK_TRY(parameters.per_channel(ctx, x, scales, zero_points, axis));
  return dequantize(ctx, x, parameters, out);
}
WICK_OP(dequantize_per_channel, "quantized_decomposed::dequantize_per_channel.out");

Status quantize_per_token(Context& ctx, const Tensor& x, const Tensor& scales, const Tensor& zero_points, int64_t low,
                          int64_t high, ScalarType dtype, Tensor& out) {
  const CodeRange range(low, high);
  WICK_TRY(check_quantize(ctx, x, range, dtype, out));
  Parameters parameters;
  WICK_TRY(parameters.per_token(ctx, x, scales, zero_points));
  // Here alone PyTorch adds the zero point before it rounds, which moves ties.
  const auto encode = [=](auto value, auto scale, auto zero_point) {
    return range.clamp(std::rint(value * (1 / scale) + zero_point));
  };
  return map<kFloats>(ctx, parameters.compute_dtype(), out, encode, x, parameters.scales, parameters.zero_points);
}
WICK_DENSE_OP(quantize_per_token, "quantized_decomposed::quantize_per_token.out");

Status dequantize_per_token(Context& ctx, const Tensor& x, const Tensor& scales, const Tensor& zero_points,
                            int64_t /*low*/, int64_t /*high*/, ScalarType dtype, ScalarType out_dtype, Tensor& out) {
  WICK_TRY(check_dequantize(ctx, x, dtype, out_dtype, out));
  Parameters parameters;
  WICK_TRY(parameters.per_token(ctx, x, scales, zero_points));
  return dequantize(ctx, x, parameters, out);
}
WICK_DENSE_OP(dequantize_per_token, "quantized_decomposed::dequantize_per_token.out");

Status quantized_add(Context& ctx, const Tensor& a, double a_scale, int64_t a_zero_point, int64_t /*a_low*/,
                     int64_t /*a_high*/, const Tensor& b, double b_scale, int64_t b_zero_point, int64_t /*b_low*/,
                     int64_t /*b_high*/, double scale, int64_t zero_point, int64_t low, int64_t high, Tensor& out) {
  WICK_TRY(check_dtype(ctx, "the first input", a, kCodeDtypes));
  WICK_TRY(check_dtype(ctx, "the second input", b, kCodeDtypes));
  const CodeRange range(low, high);
  WICK_TRY(range.check(ctx, out.dtype()));
  const Affine first(a_scale, a_zero_point);
  const Affine second(b_scale, b_zero_point);
  const Affine sum(scale, zero_point);
  const auto add = [=](float x, float y) { return range.clamp(sum.encode(first.decode(x) + second.decode(y))); };
  return map<kFloat32>(ctx, kFloat32, out, add, a, b);
}
WICK_OP(quantized_add, "quantized_decomposed::add.out");

}  // namespace wick::ops
