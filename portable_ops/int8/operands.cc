#include "portable_ops/int8/operands.h"

#include "kernels/int8/maps.h"
#include "portable_ops/support/copy.h"
#include "portable_ops/support/shapes.h"

namespace wick::ops::codes {
namespace {

// Keeps every position within a window in 32 bits.
constexpr int32_t kMaxExtent = INT16_MAX;
constexpr Index kElementCost = 4;

// The constant scalings that an instruction has found valid. A move can bring it others.
struct CheckedScalings {
  uint64_t address;
  int64_t count;
};

Status check_shift(Context& ctx, int64_t shift, int32_t& narrowed) {
  return narrow(ctx, "a shift", shift, int8::Scaling::kMinShift, int8::Scaling::kMaxShift, narrowed);
}

}  // namespace

Status narrow(Context& ctx, const char* role, int64_t value, int32_t low, int32_t high, int32_t& narrowed) {
  WICK_CHECK(ctx, value >= low && value <= high, "{} is {}, but must be from {} to {}", role, value, low, high);
  narrowed = static_cast<int32_t>(value);
  return Status::kOk;
}

Status read_zero_point(Context& ctx, int64_t given, int32_t& zero_point) {
  return narrow(ctx, "a zero point", given, INT8_MIN, INT8_MAX, zero_point);
}

Status read_output(Context& ctx, int64_t zero_point, int64_t low, int64_t high, int8::Output& output) {
  WICK_TRY(read_zero_point(ctx, zero_point, output.zero_point));
  WICK_TRY(narrow(ctx, "low", low, INT8_MIN, INT8_MAX, output.low));
  return narrow(ctx, "high", high, output.low, INT8_MAX, output.high);
}

Status read_scaling(Context& ctx, int64_t multiplier, int64_t shift, int8::Scaling& scaling) {
  scaling.bias = 0;
  WICK_TRY(narrow(ctx, "the multiplier", multiplier, INT32_MIN, INT32_MAX, scaling.multiplier));
  return check_shift(ctx, shift, scaling.shift);
}

Status check_codes(Context& ctx, const char* role, const Tensor& tensor, int rank) {
  WICK_TRY(check_dtype(ctx, role, tensor, ScalarType::kInt8));
  WICK_CHECK(ctx, tensor.rank() == rank, "{} must have {} dimensions, but is {}", role, rank, tensor.sizes());
  return Status::kOk;
}

Status check_pair(Context& ctx, const Tensor& a, const Tensor& b, const Tensor& out) {
  WICK_TRY(check_dtype(ctx, "the first input", a, ScalarType::kInt8));
  WICK_TRY(check_dtype(ctx, "the second input", b, ScalarType::kInt8));
  return check_dtype(ctx, "the result", out, ScalarType::kInt8);
}

Status resize_codes(Context& ctx, Tensor& out, Shape sizes) {
  WICK_TRY(check_dtype(ctx, "the result", out, ScalarType::kInt8));
  return out.resize(sizes, ctx.error);
}

Status check_apart(Context& ctx, const char* role, const Tensor& checked, const Tensor& out) {
  const auto start = [](const Tensor& tensor) { return reinterpret_cast<uintptr_t>(tensor.data()); };
  WICK_CHECK(ctx, start(checked) >= start(out) + out.nbytes() || start(out) >= start(checked) + checked.nbytes(),
             "the result overlaps {}", role);
  return Status::kOk;
}

void prepare_layer(Needs& needs) { needs.kept<CheckedScalings>(1); }

Status read_layer(Context& ctx, const Tensor& weight, const Tensor& scalings, Index outputs, int64_t input_zero_point,
                  const Tensor& out, int8::Layer& layer) {
  WICK_TRY(check_dtype(ctx, "the scalings", scalings, ScalarType::kInt32));
  WICK_CHECK(ctx, scalings.rank() == 2 && scalings.size(0) == outputs && scalings.size(1) == 3,
             "the scalings must be [{}, 3], but are {}", outputs, scalings.sizes());
  layer.outputs = outputs;
  layer.weights = weight.data<int8_t>();
  layer.scalings = scalings.data<int8::Scaling>();
  WICK_TRY(read_zero_point(ctx, input_zero_point, layer.input_zero_point));

  CheckedScalings* checked = nullptr;
  WICK_TRY(ctx.kept(checked, 1));
  const auto address = reinterpret_cast<uintptr_t>(layer.scalings);
  if (checked->address == address && checked->count == outputs) return Status::kOk;
  WICK_TRY(check_apart(ctx, "the scalings", scalings, out));
  const int8::Scaling* const end = layer.scalings + outputs;
  const int8::Scaling* const invalid = std::find_if(layer.scalings, end, [](const int8::Scaling& scaling) {
    return scaling.shift < int8::Scaling::kMinShift || scaling.shift > int8::Scaling::kMaxShift;
  });
  if (int32_t unused = 0; invalid != end) return check_shift(ctx, invalid->shift, unused);
  if (!scalings.is_writable()) *checked = {address, outputs};
  return Status::kOk;
}

Status read_axis(Context& ctx, Index input, const Sliding& given, int8::Axis& axis) {
  int32_t kernel = 0;
  int32_t stride = 0;
  int32_t dilation = 0;
  int32_t before = 0;
  int32_t after = 0;
  WICK_TRY(narrow(ctx, "a kernel size", given.kernel, 1, kMaxExtent, kernel));
  WICK_TRY(narrow(ctx, "a stride", given.stride, 1, kMaxExtent, stride));
  WICK_TRY(narrow(ctx, "a dilation", given.dilation, 1, kMaxExtent, dilation));
  WICK_TRY(narrow(ctx, "a padding", given.before, 0, kMaxExtent, before));
  WICK_TRY(narrow(ctx, "a padding", given.after, 0, kMaxExtent, after));
  const Index span = (kernel - 1) * dilation + 1;
  const Index padded = before + input + after;
  WICK_CHECK(ctx, span <= padded, "the kernel spans {}, but the padded input only {}", span, padded);
  axis = {input, (padded - span) / stride + 1, kernel, stride, dilation, before};
  return Status::kOk;
}

Status for_each_part(Index count, const Tensor& x, Tensor& out, FunctionRef<void(const int8_t*, int8_t*)> body) {
  if (out.numel() == 0) return Status::kOk;
  const Index input_size = x.nbytes() / count;
  const Index output_size = out.nbytes() / count;
  for (Index i = 0; i < count; ++i) body(x.data<int8_t>() + i * input_size, out.data<int8_t>() + i * output_size);
  return Status::kOk;
}

Status for_each_pair(Context& ctx, const Tensor& a, const Tensor& b, Tensor& out, FunctionRef<void(const Run&)> body) {
  Dims shape(a.sizes());
  WICK_TRY(broadcast(ctx, shape, b.sizes()));
  WICK_TRY(out.resize(shape, ctx.error));
  loop_over(shape, {&out, &a, &b}).run(ctx.workers, kElementCost, body);
  return Status::kOk;
}

Status look_up(Context& ctx, const Tensor& x, const Tensor& table, Tensor& out) {
  constexpr DtypeSet kBytes = ScalarType::kInt8 | ScalarType::kUInt8;
  WICK_TRY(check_dtype(ctx, "the input", x, kBytes));
  WICK_TRY(check_dtype(ctx, "the table", table, kBytes));
  WICK_TRY(check_dtype(ctx, "the result", out, table.dtype()));
  WICK_CHECK(ctx, table.rank() == 1 && table.size(0) == 256, "the table must be [256], but is {}", table.sizes());
  WICK_TRY(out.resize(x.sizes(), ctx.error));
  const uint8_t lowest = x.dtype() == ScalarType::kInt8 ? 0x80 : 0;
  loop_over(x.sizes(), {&out, &x}).run(ctx.workers, 1, [&](const Run& run) {
    int8::look_up(run, table.data<uint8_t>(), lowest);
  });
  return Status::kOk;
}

}  // namespace wick::ops::codes
