#include "portable_ops/shape/views.h"

#include <algorithm>

#include "portable_ops/support/copy.h"
#include "portable_ops/support/shapes.h"

namespace wick::ops {
namespace {

Status check_rank(Context& ctx, int64_t rank) {
  WICK_CHECK(ctx, rank <= kMaxRank, "the result would have {} dimensions, but at most {} are supported", rank,
             kMaxRank);
  return Status::kOk;
}

// Whether a dense tensor of these sizes would have strides that fit an Index.
bool is_valid_shape(Shape sizes) {
  Index extent = 1;
  return sizes.size() <= kMaxRank && std::all_of(sizes.begin(), sizes.end(), [&](Index size) {
           return size >= 0 && !__builtin_mul_overflow(extent, std::max<Index>(size, 1), &extent);
         });
}

// A bound of a Python slice.
Index clamp_position(int64_t position, Index size) {
  return static_cast<Index>(std::clamp<int64_t>(position < 0 ? position + size : position, 0, size));
}

// Any step beyond the size has the same effect, and this one cannot overflow.
Index clamp_step(int64_t step, Index size) {
  return static_cast<Index>(std::min<int64_t>(step, std::max<Index>(size, 1)));
}

}  // namespace

Status wrap_existing_dim(Context& ctx, int64_t dim, int rank, int& wrapped) {
  WICK_CHECK(ctx, rank > 0, "a tensor of rank 0 has no dimension {}", dim);
  return wrap_dim(ctx, dim, rank, wrapped);
}

Status start_from(Context& ctx, Tensor& out, const Tensor& self) {
  WICK_TRY(out.resize(self.sizes(), ctx.error));
  const bool same =
      out.data() == self.data() && out.dtype() == self.dtype() && same_shape(out.strides(), self.strides());
  return same ? Status::kOk : copy_into(ctx, out, self);
}

Status slice_view(Context& ctx, View& view, int64_t dim, std::optional<int64_t> start, std::optional<int64_t> end,
                  int64_t step) {
  int d = 0;
  WICK_TRY(wrap_existing_dim(ctx, dim, view.rank(), d));
  WICK_CHECK(ctx, step > 0, "the step must be positive, but is {}", step);
  const Index size = view.size(d);
  const Index first = clamp_position(start.value_or(0), size);
  const Index last = std::max(first, clamp_position(end.value_or(size), size));
  view.narrow(d, first, divide_up(last - first, clamp_step(step, size)), clamp_step(step, size));
  return Status::kOk;
}

Status narrow_view(Context& ctx, View& view, int64_t dim, int64_t start, int64_t length) {
  int d = 0;
  WICK_TRY(wrap_existing_dim(ctx, dim, view.rank(), d));
  const Index size = view.size(d);
  const Index first = clamp_position(start, size);
  WICK_CHECK(ctx, start >= -size && start <= size && length >= 0 && length <= size - first,
             "start {} and length {} do not fit dimension {} of {}", start, length, d, view.sizes());
  view.narrow(d, first, static_cast<Index>(length));
  return Status::kOk;
}

Status select_view(Context& ctx, View& view, int64_t dim, int64_t index) {
  int d = 0;
  WICK_TRY(wrap_existing_dim(ctx, dim, view.rank(), d));
  const Index size = view.size(d);
  WICK_CHECK(ctx, index >= -size && index < size, "index {} is out of range for dimension {} of size {}", index, d,
             size);
  view.select(d, clamp_position(index, size));
  return Status::kOk;
}

Status permute_view(Context& ctx, View& view, IntList dims) {
  WICK_CHECK(ctx, dims.size() == view.rank(), "{} is not an order of the dimensions of {}", dims, view.sizes());
  uint32_t each_once = 0;
  WICK_TRY(dim_mask(ctx, dims, view.rank(), each_once));
  const View source(view);
  for (int d = 0; d < view.rank(); ++d) {
    const auto from = static_cast<int>(clamp_position(dims[d], view.rank()));
    view.restride(d, source.size(from), source.stride(from));
  }
  return Status::kOk;
}

Status transpose_view(Context& ctx, View& view, int64_t dim0, int64_t dim1) {
  int a = 0;
  int b = 0;
  WICK_TRY(wrap_dim(ctx, dim0, view.rank(), a));
  WICK_TRY(wrap_dim(ctx, dim1, view.rank(), b));
  if (a != b) view.transpose(a, b);
  return Status::kOk;
}

Status unsqueeze_view(Context& ctx, View& view, int64_t dim) {
  int d = 0;
  WICK_TRY(check_rank(ctx, view.rank() + 1));
  WICK_TRY(wrap_dim(ctx, dim, view.rank() + 1, d));
  view.insert(d);
  return Status::kOk;
}

void squeeze_view(View& view, uint32_t dims) {
  for (int d = view.rank() - 1; d >= 0; --d) {
    if ((dims >> d & 1) != 0 && view.size(d) == 1) view.remove(d);
  }
}

Status expand_view(Context& ctx, View& view, IntList sizes) {
  Dims shape(sizes);
  const int added = shape.rank() - view.rank();
  for (int d = std::max(added, 0); d < shape.rank(); ++d) {
    if (shape[d] == -1) shape[d] = view.size(d - added);
  }
  WICK_CHECK(ctx, is_valid_shape(shape), "cannot expand {} to {}", view.sizes(), sizes);
  WICK_TRY(check_broadcasts_to(ctx, view.sizes(), shape));
  view.expand(shape);
  return Status::kOk;
}

Status unfold_view(Context& ctx, View& view, int64_t dim, int64_t size, int64_t step) {
  int d = 0;
  WICK_TRY(wrap_dim(ctx, dim, view.rank(), d));
  WICK_TRY(check_rank(ctx, view.rank() + 1));
  const Index length = view.rank() == 0 ? 1 : view.size(d);
  WICK_CHECK(ctx, size >= 0 && size <= length, "a window of {} does not fit dimension {} of size {}", size, d, length);
  WICK_CHECK(ctx, step > 0, "the step must be positive, but is {}", step);
  const auto window = static_cast<Index>(size);
  if (view.rank() == 0) {
    view.insert(0, window);
  } else {
    const auto windows = static_cast<Index>((length - size) / step + 1);
    view.insert(view.rank(), window, view.stride(d)).narrow(d, 0, windows, clamp_step(step, length));
  }
  return Status::kOk;
}

Status diagonal_view(Context& ctx, View& view, int64_t offset, int64_t dim1, int64_t dim2) {
  int rows = 0;
  int columns = 0;
  WICK_TRY(wrap_dim(ctx, dim1, view.rank(), rows));
  WICK_TRY(wrap_dim(ctx, dim2, view.rank(), columns));
  WICK_CHECK(ctx, rows != columns, "a diagonal needs two dimensions, but {} and {} are the same", dim1, dim2);
  const auto shift = static_cast<Index>(std::clamp<int64_t>(offset, -view.size(rows), view.size(columns)));
  const Index first_row = std::max<Index>(-shift, 0);
  const Index first_column = std::max<Index>(shift, 0);
  const Index length = std::min(view.size(rows) - first_row, view.size(columns) - first_column);
  view.narrow(rows, first_row, length).narrow(columns, first_column, length);
  const Index stride = length > 1 ? view.stride(rows) + view.stride(columns) : 0;
  view.remove(std::max(rows, columns)).remove(std::min(rows, columns));
  view.insert(view.rank(), length, stride);
  return Status::kOk;
}

Status strided_view(Context& ctx, View& view, IntList sizes, IntList strides, std::optional<int64_t> offset) {
  const Dims shape(sizes);
  Dims steps(strides);
  const int64_t first = offset.value_or(0);
  WICK_CHECK(ctx,
             is_valid_shape(shape) && shape.rank() == steps.rank() && first >= 0 &&
                 std::all_of(steps.begin(), steps.end(), [](Index step) { return step >= 0; }),
             "sizes {}, strides {} and offset {} do not describe a tensor", sizes, strides, first);
  const bool empty = std::find(shape.begin(), shape.end(), 0) != shape.end();
  int64_t room = view.numel() - 1 - first;  // How far the last element may lie beyond the first.
  for (int d = 0; d < shape.rank(); ++d) {
    if (empty || shape[d] == 1) steps[d] = 0;
    int64_t reach = 0;
    room = room < 0 || __builtin_mul_overflow(shape[d] - 1, steps[d], &reach) ? -1 : room - reach;
  }
  WICK_CHECK(ctx, empty || room >= 0, "sizes {}, strides {} and offset {} reach beyond {} elements", sizes, strides,
             first, view.numel());
  view = View(view.dtype(), view.data() + (empty ? 0 : first * view.element_size()), shape, steps.begin());
  return Status::kOk;
}

Status reshape_view(Context& ctx, View& view, IntList sizes) {
  Dims shape(sizes);
  const auto open = static_cast<int>(std::find(shape.begin(), shape.end(), -1) - shape.begin());
  if (open < shape.rank()) shape[open] = 1;
  WICK_CHECK(ctx, is_valid_shape(shape), "{} is not a shape", sizes);
  const Index given = View(view.dtype(), nullptr, shape).numel();
  WICK_CHECK(ctx, open < shape.rank() ? given > 0 && view.numel() % given == 0 : given == view.numel(),
             "cannot reshape {} to {}", view.sizes(), sizes);
  if (open < shape.rank()) shape[open] = view.numel() / given;
  view = View(view.dtype(), view.data(), shape);
  return Status::kOk;
}

}  // namespace wick::ops
