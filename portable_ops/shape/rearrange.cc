// Operators that reorder, repeat or mask a tensor's elements by their position, each as a few copies between views.
#include <algorithm>
#include <optional>

#include "portable_ops/shape/views.h"
#include "portable_ops/support/copy.h"
#include "portable_ops/support/dense.h"
#include "portable_ops/support/shapes.h"
#include "runtime/operator.h"

namespace wick::ops {
namespace {

// For factors that are not negative. A product that overflows is one that no output accepts.
int64_t saturating_product(int64_t a, int64_t b) {
  int64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? INT64_MAX : product;
}

// A shift cuts its dimension in two, and each combination of halves is one block to copy.
Status copy_rolled(Context& ctx, const Tensor& to, const Tensor& from, const Index* shifts) {
  const auto cuts = std::count_if(shifts, shifts + from.rank(), [](Index shift) { return shift != 0; });
  for (uint32_t block = 0; block < 1U << cuts; ++block) {
    View target(to);
    View source(from);
    uint32_t halves = block;
    for (int d = 0; d < from.rank(); ++d) {
      if (shifts[d] == 0) continue;
      const Index kept = from.size(d) - shifts[d];
      const bool wraps = (halves & 1) != 0;
      target.narrow(d, wraps ? 0 : shifts[d], wraps ? shifts[d] : kept);
      source.narrow(d, wraps ? kept : 0, target.size(d));
      halves >>= 1;
    }
    WICK_TRY(copy_into(ctx, target, source));
  }
  return Status::kOk;
}

// Zeroes the elements whose column exceeds their row by more than `diagonal`.
Status zero_above(Context& ctx, const View& matrices, int64_t diagonal) {
  const int row_dim = matrices.rank() - 2;
  const int column_dim = matrices.rank() - 1;
  const Index rows = matrices.size(row_dim);
  const Index columns = matrices.size(column_dim);
  if (matrices.numel() == 0) return Status::kOk;
  const auto kept_in_first = static_cast<Index>(std::clamp<int64_t>(diagonal, -rows, columns - 1) + 1);
  const Index blank_rows = std::max<Index>(-kept_in_first, 0);
  WICK_TRY(fill(ctx, View(matrices).narrow(row_dim, 0, blank_rows), 0));
  for (Index row = blank_rows; row < rows && row + kept_in_first < columns; ++row) {
    const Index kept = row + kept_in_first;
    WICK_TRY(fill(ctx, View(matrices).narrow(row_dim, row, 1).narrow(column_dim, kept, columns - kept), 0));
  }
  return Status::kOk;
}

Status keep_triangle(Context& ctx, const Tensor& self, int64_t diagonal, bool upper, Tensor& out) {
  WICK_CHECK(ctx, self.rank() >= 2, "the input must have at least 2 dimensions, but has shape {}", self.sizes());
  WICK_TRY(start_from(ctx, out, self));
  if (!upper) return zero_above(ctx, View(out), diagonal);
  // Reversing both dimensions turns the lower triangle into an upper one, and keeps the rows in memory order.
  View reversed(out);
  const Index rows = out.size(out.rank() - 2);
  const Index columns = out.size(out.rank() - 1);
  reversed.narrow(out.rank() - 2, rows - 1, rows, -1).narrow(out.rank() - 1, columns - 1, columns, -1);
  return zero_above(ctx, reversed, int64_t{columns} - rows - std::clamp<int64_t>(diagonal, -rows, columns));
}

// `deep` is [..., C * factor^2, H, W] and `wide` is [..., C, H * factor, W * factor].
Status move_pixels(Context& ctx, const Tensor& deep, const Tensor& wide, Index factor, bool to_wide) {
  if (deep.numel() == 0) return Status::kOk;
  const int channel = deep.rank() - 3;
  for (Index cell = 0; cell < factor * factor; ++cell) {
    View planes(deep);
    View pixels(wide);
    planes.narrow(channel, cell, wide.size(channel), factor * factor);
    pixels.narrow(channel + 1, cell / factor, deep.size(channel + 1), factor);
    pixels.narrow(channel + 2, cell % factor, deep.size(channel + 2), factor);
    WICK_TRY(to_wide ? copy_into(ctx, pixels, planes) : copy_into(ctx, planes, pixels));
  }
  return Status::kOk;
}

Status check_pixels(Context& ctx, const Tensor& self, int64_t factor) {
  WICK_CHECK(ctx, self.rank() >= 3, "the input must have at least 3 dimensions, but has shape {}", self.sizes());
  WICK_CHECK(ctx, factor > 0 && factor <= INT32_MAX, "the factor {} is out of range", factor);
  return Status::kOk;
}

}  // namespace

Status flip(Context& ctx, const Tensor& self, IntList dims, Tensor& out) {
  uint32_t mask = 0;
  WICK_TRY(dim_mask(ctx, dims, self.rank(), mask));
  View flipped(self);
  for (int d = 0; d < self.rank(); ++d) {
    if ((mask >> d & 1) != 0) flipped.narrow(d, self.size(d) - 1, self.size(d), -1);
  }
  return assign(ctx, out, flipped);
}
WICK_OP(flip, "aten::flip.out");

Status roll(Context& ctx, const Tensor& self, IntList shifts, IntList dims, Tensor& out) {
  WICK_CHECK(ctx, shifts.size() == std::max<Index>(dims.size(), 1), "shifts {} do not match dimensions {}", shifts,
             dims);
  WICK_TRY(out.resize(self.sizes(), ctx.error));
  if (self.numel() == 0) return Status::kOk;
  const Dims shape = dims.empty() || self.rank() == 0 ? Dims{self.numel()} : Dims(self.sizes());
  Index total[kMaxRank] = {};
  for (Index i = 0; i < shifts.size(); ++i) {
    int d = 0;
    WICK_TRY(wrap_dim(ctx, dims.empty() ? 0 : dims[i], shape.rank(), d));
    total[d] = static_cast<Index>((shifts[i] % shape[d] + shape[d] + total[d]) % shape[d]);
  }
  return copy_rolled(ctx, View(out.dtype(), out.data(), shape), View(self.dtype(), self.data(), shape), total);
}
WICK_DENSE_OP(roll, "aten::roll.out");

Status repeat(Context& ctx, const Tensor& self, IntList repeats, Tensor& out) {
  WICK_CHECK(ctx, repeats.size() >= self.rank() && repeats.size() <= kMaxRank, "repeats {} do not suit shape {}",
             repeats, self.sizes());
  View tile(self);
  while (tile.rank() < repeats.size()) tile.insert(0);
  Dims shape;
  for (int d = 0; d < tile.rank(); ++d) {
    WICK_CHECK(ctx, repeats[d] >= 0, "repeats {} must not be negative", repeats);
    shape.push_back(saturating_product(tile.size(d), repeats[d]));
  }
  WICK_TRY(out.resize(shape, ctx.error));
  if (out.numel() == 0) return Status::kOk;

  // Broadcasting repeats the dimensions of size 1. Along the others, what is done so far doubles with each copy.
  View done(out);
  for (int d = 0; d < tile.rank(); ++d) {
    if (tile.size(d) > 1) done.narrow(d, 0, tile.size(d));
  }
  WICK_TRY(copy_into(ctx, done, tile));
  for (int d = tile.rank() - 1; d >= 0; --d) {
    while (done.size(d) < shape[d]) {
      const Index length = done.size(d);
      const Index more = std::min(length, shape[d] - length);
      done.restride(d, length + more, out.stride(d));
      WICK_TRY(copy_into(ctx, View(done).narrow(d, length, more), View(done).narrow(d, 0, more)));
    }
  }
  return Status::kOk;
}
WICK_OP(repeat, "aten::repeat.out");

// Gives each position of `repeats` as often as it says; the exporter follows this with an index_select.
Status repeat_interleave(Context& ctx, const Tensor& repeats, std::optional<int64_t> output_size, Tensor& out) {
  constexpr DtypeSet kCounts = ScalarType::kInt32 | ScalarType::kInt64;
  WICK_TRY(check_dtype(ctx, "repeats", repeats, kCounts));
  WICK_TRY(check_dtype(ctx, "out", out, kCounts));
  WICK_CHECK(ctx, repeats.rank() == 1, "repeats must have 1 dimension, but has shape {}", repeats.sizes());
  const Index positions = repeats.size(0);
  int64_t total = 0;
  for (Index i = 0; i < positions; ++i) {
    const auto count = read<int64_t>(lane_of(repeats), i);
    WICK_CHECK(ctx, count >= 0 && count <= INT32_MAX, "cannot repeat an element {} times", count);
    total += count;
  }
  WICK_CHECK(ctx, output_size.value_or(total) == total, "output_size is {}, but the repeats add up to {}", *output_size,
             total);
  WICK_TRY(out.resize(Dims().push_back(total), ctx.error));
  Index done = 0;
  for (int64_t i = 0; i < positions; ++i) {
    // A hostile file may plan `out` over `repeats`, so the checked counts can have changed.
    const auto count = static_cast<Index>(
        std::clamp<int64_t>(read<int64_t>(lane_of(repeats), static_cast<Index>(i)), 0, total - done));
    convert(lane_of(out).from(done), {ScalarType::kInt64, &i, 0}, count);
    done += count;
  }
  return Status::kOk;
}
WICK_OP(repeat_interleave, "aten::repeat_interleave.Tensor_out");

Status tril(Context& ctx, const Tensor& self, int64_t diagonal, Tensor& out) {
  return keep_triangle(ctx, self, diagonal, /*upper=*/false, out);
}
WICK_OP(tril, "aten::tril.out");

Status triu(Context& ctx, const Tensor& self, int64_t diagonal, Tensor& out) {
  return keep_triangle(ctx, self, diagonal, /*upper=*/true, out);
}
WICK_OP(triu, "aten::triu.out");

Status pixel_shuffle(Context& ctx, const Tensor& self, int64_t factor, Tensor& out) {
  const View input(self);
  WICK_TRY(check_pixels(ctx, input, factor));
  const Shape image = input.sizes().last(3);
  WICK_CHECK(ctx, image[0] % (factor * factor) == 0, "{} channels are not a multiple of {} squared", image[0], factor);
  Dims shape(input.sizes().first(input.rank() - 3));
  shape.push_back(image[0] / (factor * factor)).push_back(image[1] * factor).push_back(image[2] * factor);
  WICK_TRY(out.resize(shape, ctx.error));
  return move_pixels(ctx, input, out, static_cast<Index>(factor), /*to_wide=*/true);
}
WICK_OP(pixel_shuffle, "aten::pixel_shuffle.out");

Status pixel_unshuffle(Context& ctx, const Tensor& self, int64_t factor, Tensor& out) {
  const View input(self);
  WICK_TRY(check_pixels(ctx, input, factor));
  const Shape image = input.sizes().last(3);
  WICK_CHECK(ctx, image[1] % factor == 0 && image[2] % factor == 0, "an image of {} by {} does not divide by {}",
             image[1], image[2], factor);
  Dims shape(input.sizes().first(input.rank() - 3));
  shape.push_back(saturating_product(image[0], factor * factor)).push_back(image[1] / factor);
  WICK_TRY(out.resize(shape.push_back(image[2] / factor), ctx.error));
  return move_pixels(ctx, out, input, static_cast<Index>(factor), /*to_wide=*/false);
}
WICK_OP(pixel_unshuffle, "aten::pixel_unshuffle.out");

}  // namespace wick::ops
