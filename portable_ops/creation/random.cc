// Uniformly random reals, integers and permutations.
#include <cmath>

#include "portable_ops/creation/draw.h"
#include "portable_ops/creation/generate.h"
#include "portable_ops/support/arithmetic.h"
#include "portable_ops/support/promotion.h"
#include "portable_ops/support/shapes.h"
#include "runtime/operator.h"

namespace wick::ops {
namespace {

int significant_bits(ScalarType dtype) {
  using enum ScalarType;
  return dtype == kFloat64 ? 53 : dtype == kFloat32 ? 24 : dtype == kFloat16 ? 11 : dtype == kBFloat16 ? 8 : 3;
}

// In [0, limit). Dropping the first 2^64 mod limit values leaves each remainder equally likely.
uint64_t draw_below(Context& ctx, uint64_t limit) {
  uint64_t bits = ctx.random_bits();
  while (bits < limit && bits < (0 - limit) % limit) bits = ctx.random_bits();
  return bits % limit;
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
WICK_RANDOM_OP(rand_out, "aten::rand.out");

Status rand_like(Context& ctx, const Tensor& self, Unread /*memory_format*/, Tensor& out) {
  return uniform_of_shape(ctx, self.sizes(), 0, 1, out);
}
WICK_RANDOM_OP(rand_like, "aten::rand_like.out");

Status uniform(Context& ctx, const Tensor& self, double from, double to, Unread /*generator*/, Tensor& out) {
  return uniform_of_shape(ctx, self.sizes(), from, to, out);
}
WICK_RANDOM_OP(uniform, "aten::uniform.out");

Status randint_from(Context& ctx, int64_t low, int64_t high, IntList size, Tensor& out) {
  return integers_of_shape(ctx, Dims(size), low, high, out);
}
WICK_RANDOM_OP(randint_from, "aten::randint.low_out");

Status randint(Context& ctx, int64_t high, IntList size, Tensor& out) { return randint_from(ctx, 0, high, size, out); }
WICK_RANDOM_OP(randint, "aten::randint.out");

Status randint_like_from(Context& ctx, const Tensor& self, int64_t low, int64_t high, Unread /*memory_format*/,
                         Tensor& out) {
  return integers_of_shape(ctx, self.sizes(), low, high, out);
}
WICK_RANDOM_OP(randint_like_from, "aten::randint_like.low_dtype_out");

Status randint_like(Context& ctx, const Tensor& self, int64_t high, Unread /*memory_format*/, Tensor& out) {
  return integers_of_shape(ctx, self.sizes(), 0, high, out);
}
WICK_RANDOM_OP(randint_like, "aten::randint_like.out");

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
WICK_RANDOM_OP(randperm, "aten::randperm.out");

}  // namespace wick::ops
