// Reading by a tensor of indices, where every row takes the same places or each index takes a whole row. Reflecting and
// replicating pads and nearest upsampling are exported as the first, and become the second when their channels are
// last.
#include <algorithm>
#include <cstring>
#include <limits>

#include "kernels/moves/moves.h"
#include "portable_ops/indexing/index.h"
#include "portable_ops/support/copy.h"
#include "runtime/operator.h"

namespace wick::tuned {
namespace {

using ops::Selection;

// The places are turned into offsets a piece at a time, on the stack.
constexpr Index kPiece = 2048;

// Whether the dense index spans exactly the last dimensions of the result, and there are enough rows to share it.
bool is_shared_by_rows(const Selection& selection) {
  constexpr Index kFewestPlaces = 8;
  const View& base = selection.base;
  const View& index = selection.index;
  if (base.element_size() != sizeof(uint32_t) || !index.is_row_major() || index.numel() < kFewestPlaces ||
      base.numel() < 2 * index.numel() || !ops::same_shape(index.sizes(), base.sizes().last(index.rank()))) {
    return false;
  }
  const Shape strides = base.strides().last(index.rank());
  return std::all_of(strides.begin(), strides.end(), [](Index stride) { return stride == 0; });
}

bool takes_rows(const Selection& selection) {
  constexpr Index kFewestBytes = 32;
  const View& base = selection.base;
  const View& index = selection.index;
  return base.rank() > 0 && index.rank() > 0 && index.dtype() == ScalarType::kInt64 && index.sizes().back() == 1 &&
         base.strides().back() == 1 && base.sizes().back() * base.element_size() >= kFewestBytes;
}

Status read_rows(Context& ctx, const Selection& selection, Tensor& out) {
  WICK_TRY(out.resize(selection.base.sizes(), ctx.error));
  WICK_TRY(ops::check_apart(ctx, out, selection.index));
  if (!out.is_row_major()) return ops::read_selection(ctx, selection, out);
  const Index length = out.sizes().back();
  const Index size = out.element_size();
  const auto starts = [](const Tensor& rows) { return View(View(rows).remove(rows.rank() - 1)); };
  const View targets = starts(out);
  const View sources = starts(selection.base);
  const View indices = starts(selection.index);
  ops::loop_over(targets.sizes(), {&targets, &sources, &indices}).run(ctx.workers, length, [&](const Run& run) {
    for (Index i = 0; i < run.count; ++i) {
      const int64_t index = run.at<int64_t>(2, i);
      const int64_t offset = (index < 0 ? index + selection.size : index) * selection.stride * size;
      std::memmove(&run.at<std::byte>(0, i), &run.at<std::byte>(1, i) + offset, static_cast<size_t>(length * size));
    }
  });
  return Status::kOk;
}

Status read(Context& ctx, const Tensor& self, const Selection& selection, Tensor& out) {
  if (out.dtype() == self.dtype() && takes_rows(selection)) return read_rows(ctx, selection, out);
  if (out.dtype() != self.dtype() || !is_shared_by_rows(selection) ||
      self.numel() > std::numeric_limits<int32_t>::max()) {
    return ops::read_selection(ctx, selection, out);
  }
  WICK_TRY(out.resize(selection.base.sizes(), ctx.error));
  WICK_TRY(ops::check_apart(ctx, out, selection.index));
  if (!out.is_row_major()) return ops::read_selection(ctx, selection, out);

  const Index places = selection.index.numel();
  View sources = selection.base;
  View targets(out);
  for (int d = 0; d < selection.index.rank(); ++d) {
    sources.remove(sources.rank() - 1);
    targets.remove(targets.rank() - 1);
  }
  for (Index first = 0; first < places; first += kPiece) {
    const Index count = std::min(kPiece, places - first);
    int64_t indices[kPiece];
    int32_t offsets[kPiece];
    ops::convert(indices, ops::lane_of(selection.index).from(first), count);
    for (Index i = 0; i < count; ++i) {
      offsets[i] = static_cast<int32_t>((indices[i] < 0 ? indices[i] + selection.size : indices[i]) * selection.stride);
    }
    ops::loop_over(targets.sizes(), {&targets, &sources}).run(ctx.workers, count, [&](const Run& run) {
      for (Index row = 0; row < run.count; ++row) {
        moves::gather(&run.at<uint32_t>(1, row), offsets, &run.at<uint32_t>(0, row) + first, count);
      }
    });
  }
  return Status::kOk;
}

Status index(Context& ctx, const Tensor& self, OptionalTensorList indices, Tensor& out) {
  Selection selection;
  WICK_TRY(ops::select_by_list(ctx, self, indices, selection));
  return read(ctx, self, selection, out);
}

Status index_select(Context& ctx, const Tensor& self, int64_t dim, const Tensor& index, Tensor& out) {
  Selection selection;
  WICK_TRY(ops::select_listed_slices(ctx, self, dim, index, selection));
  return read(ctx, self, selection, out);
}

}  // namespace

WICK_OP_AS(tuned_index, "aten::index.Tensor_out", index, ops::prepare_list);
WICK_OP_AS(tuned_index_select, "aten::index_select.out", index_select);

}  // namespace wick::tuned
