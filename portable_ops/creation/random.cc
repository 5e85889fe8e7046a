// Random tensors, from the method's generator. They have PyTorch's distributions, but not its sequence of numbers.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>
#include <utility>

#include "kernels/function_ref.h"
#include "portable_ops/creation/generate.h"
#include "portable_ops/support/arithmetic.h"
#include "portable_ops/support/copy.h"
#include "portable_ops/support/map.h"
#include "portable_ops/support/promotion.h"
#include "portable_ops/support/shapes.h"
#include "runtime/operator.h"

namespace wick::ops {
namespace {

// A generator or a memory format. Files can hold no generator, and they fix the dim order of `out`.
using Unread = std::optional<int64_t>;

int significant_bits(ScalarType dtype) {
  using enum ScalarType;
  return dtype == kFloat64 ? 53 : dtype == kFloat32 ? 24 : dtype == kFloat16 ? 11 : dtype == kBFloat16 ? 8 : 3;
}

// In [0, 1), and exact in a float with that many significant bits, so that it cannot round up to 1.
double draw_unit(Context& ctx, int bits = 53) {
  return static_cast<double>(ctx.random_bits() >> (64 - bits) << (53 - bits)) * 0x1p-53;
}

double draw_exponential(Context& ctx) { return -std::log1p(-draw_unit(ctx)); }

// By the Box-Muller transform.
double draw_normal(Context& ctx) {
  const double radius = std::sqrt(2 * draw_exponential(ctx));
  return radius * std::cos(2 * std::numbers::pi * draw_unit(ctx));
}

// In [0, limit). Dropping the first 2^64 mod limit values leaves each remainder equally likely.
uint64_t draw_below(Context& ctx, uint64_t limit) {
  uint64_t bits = ctx.random_bits();
  while (bits < limit && bits < (0 - limit) % limit) bits = ctx.random_bits();
  return bits % limit;
}

// Draws the two parts of a complex number separately.
Status draw_reals(Context& ctx, Shape shape, Tensor& out, FunctionRef<double()> draw) {
  WICK_TRY(check_dtype(ctx, "out", out, kInexact));
  WICK_TRY(out.resize(shape, ctx.error));
  const ScalarType real = to_real(out.dtype());
  generate({real, out.data(), element_size(real)}, 0, out.nbytes() / element_size(real), [&](Index) { return draw(); });
  return Status::kOk;
}

// Sets each element of `out` to what `draw` makes of the matching parameter.
Status draw_from(Context& ctx, Shape shape, const Tensor& parameters, Tensor& out, FunctionRef<double(double)> draw) {
  WICK_TRY(check_dtype(ctx, "out", out, kReals));
  WICK_TRY(out.resize(shape, ctx.error));
  WICK_TRY(check_broadcasts_to(ctx, parameters.sizes(), out.sizes()));
  loop_over(out.sizes(), {&out, &parameters}).run_in_order([&](const Run& run) {
    generate(lane_of(run, 0, out), 0, run.count,
             [&](Index i) { return draw(read<double>(lane_of(run, 1, parameters), i)); });
  });
  return Status::kOk;
}

Status check_within(Context& ctx, const char* role, const Tensor& values, double low, double high) {
  WICK_TRY(check_dtype(ctx, role, values, kReals));
  for (Index i = 0, count = values.numel(); i < count; ++i) {
    const auto value = read<double>(lane_of(values), i);
    WICK_CHECK(ctx, value >= low && value <= high, "{} must be from {} to {}, but is {}", role, low, high, value);
  }
  return Status::kOk;
}

Status uniform_of_shape(Context& ctx, Shape shape, double from, double to, Tensor& out) {
  WICK_CHECK(ctx, from <= to && std::isfinite(to - from), "cannot draw from the range {} to {}", from, to);
  const ScalarType real = to_real(out.dtype());
  const int bits = significant_bits(real);
  const auto rounded = [real](double value) {
    double element = 0;
    store({real, &element, 0}, 0, value);
    return read<double>({real, &element, 0});
  };
  const double end = rounded(to);
  const bool exact = from == 0 && to == 1;
  return draw_reals(ctx, shape, out, [&] {
    const double value = from + draw_unit(ctx, bits) * (to - from);
    return exact || rounded(value) < end ? value : from;
  });
}

Status normal_of_shape(Context& ctx, Shape shape, double mean, double deviation, Tensor& out) {
  WICK_CHECK(ctx, deviation >= 0, "the standard deviation must not be negative, but is {}", deviation);
  const double scale = kComplexes.has(out.dtype()) ? deviation / std::numbers::sqrt2 : deviation;
  return draw_reals(ctx, shape, out, [&] { return mean + scale * draw_normal(ctx); });
}

Status integers_of_shape(Context& ctx, Shape shape, int64_t low, int64_t high, Tensor& out) {
  WICK_CHECK(ctx, low < high, "there is no integer from {} up to {}", low, high);
  WICK_TRY(check_dtype(ctx, "out", out, kReals));
  WICK_TRY(out.resize(shape, ctx.error));
  const auto count = static_cast<uint64_t>(minus(high, low));
  generate(out, [&](Index) { return plus(low, static_cast<int64_t>(draw_below(ctx, count))); });
  return Status::kOk;
}

}  // namespace

Status rand_out(Context& ctx, IntList size, Tensor& out) { return uniform_of_shape(ctx, Dims(size), 0, 1, out); }
WICK_OP(rand_out, "aten::rand.out");

Status rand_like(Context& ctx, const Tensor& self, Unread /*memory_format*/, Tensor& out) {
  return uniform_of_shape(ctx, self.sizes(), 0, 1, out);
}
WICK_OP(rand_like, "aten::rand_like.out");

Status uniform(Context& ctx, const Tensor& self, double from, double to, Unread /*generator*/, Tensor& out) {
  return uniform_of_shape(ctx, self.sizes(), from, to, out);
}
WICK_OP(uniform, "aten::uniform.out");

Status randn(Context& ctx, IntList size, Tensor& out) { return normal_of_shape(ctx, Dims(size), 0, 1, out); }
WICK_OP(randn, "aten::randn.out");

Status randn_like(Context& ctx, const Tensor& self, Unread /*memory_format*/, Tensor& out) {
  return normal_of_shape(ctx, self.sizes(), 0, 1, out);
}
WICK_OP(randn_like, "aten::randn_like.out");

Status normal(Context& ctx, const Tensor& self, double mean, double deviation, Unread /*generator*/, Tensor& out) {
  return normal_of_shape(ctx, self.sizes(), mean, deviation, out);
}
WICK_OP(normal, "aten::normal.out");

Status randint_from(Context& ctx, int64_t low, int64_t high, IntList size, Tensor& out) {
  return integers_of_shape(ctx, Dims(size), low, high, out);
}
WICK_OP(randint_from, "aten::randint.low_out");

Status randint(Context& ctx, int64_t high, IntList size, Tensor& out) { return randint_from(ctx, 0, high, size, out); }
WICK_OP(randint, "aten::randint.out");

Status randint_like_from(Context& ctx, const Tensor& self, int64_t low, int64_t high, Unread /*memory_format*/,
                         Tensor& out) {
  return integers_of_shape(ctx, self.sizes(), low, high, out);
}
WICK_OP(randint_like_from, "aten::randint_like.low_dtype_out");

Status randint_like(Context& ctx, const Tensor& self, int64_t high, Unread /*memory_format*/, Tensor& out) {
  return integers_of_shape(ctx, self.sizes(), 0, high, out);
}
WICK_OP(randint_like, "aten::randint_like.out");

// Fisher and Yates's shuffle, in the form that builds the sequence as it goes.
Status randperm(Context& ctx, int64_t count, Tensor& out) {
  WICK_TRY(check_dtype(ctx, "out", out, kReals));
  WICK_TRY(out.resize(Dims().push_back(count), ctx.error));
  const Lane numbers = lane_of(out);
  for (Index i = 0; i < count; ++i) {
    const auto other = static_cast<Index>(draw_below(ctx, i + 1));
    convert(numbers.from(i), numbers.from(other), 1);
    store<int64_t>(numbers, other, i);
  }
  return Status::kOk;
}
WICK_OP(randperm, "aten::randperm.out");

Status bernoulli_tensor(Context& ctx, const Tensor& self, const Tensor& p, Unread /*generator*/, Tensor& out) {
  WICK_TRY(check_within(ctx, "a probability", p, 0, 1));
  return draw_from(ctx, self.sizes(), p, out, [&](double chance) { return draw_unit(ctx) < chance ? 1.0 : 0.0; });
}
WICK_OP(bernoulli_tensor, "aten::bernoulli.Tensor_out");

Status bernoulli(Context& ctx, const Tensor& self, Unread generator, Tensor& out) {
  return bernoulli_tensor(ctx, self, self, generator, out);
}
WICK_OP(bernoulli, "aten::bernoulli.out");

Status bernoulli_float(Context& ctx, const Tensor& self, double p, Unread generator, Tensor& out) {
  return bernoulli_tensor(ctx, self, Number(p), generator, out);
}
WICK_OP(bernoulli_float, "aten::bernoulli.float_out");

Status native_dropout(Context& ctx, const Tensor& input, double p, std::optional<bool> train, Tensor& out,
                      Tensor& mask) {
  if (!train.value_or(true)) {
    WICK_TRY(assign(ctx, out, input));
    WICK_TRY(mask.resize(input.sizes(), ctx.error));
    return fill(ctx, mask, true);
  }
  WICK_TRY(check_within(ctx, "a probability", Number(p), 0, 1));
  WICK_TRY(bernoulli_float(ctx, input, 1 - p, {}, mask));
  const double scale = p == 1 ? 0 : 1 / (1 - p);
  return map<kFloats>(
      ctx, input.dtype(), out, [scale]<class T>(T x, T kept) { return x * kept * static_cast<T>(scale); }, input, mask);
}
WICK_OP(native_dropout, "aten::native_dropout.out");

}  // namespace wick::ops
