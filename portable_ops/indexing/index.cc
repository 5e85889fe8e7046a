// NumPy's advanced indexing, x[indices] and x[indices] = values, where each index is None, integers or a mask.
//
// One integer tensor is used as it is. Several, or masks, are first merged into one tensor of distances in scratch.
#include "portable_ops/indexing/index.h"

#include <algorithm>

#include "portable_ops/indexing/masks.h"
#include "portable_ops/indexing/selection.h"
#include "portable_ops/support/copy.h"
#include "runtime/operator.h"

namespace wick::ops {
namespace {

bool is_mask(const Tensor& index) { return kMaskDtypes.has(index.dtype()); }

// What a list of indices means for a tensor.
struct Indexing {
  Dims shape;            // That all indices broadcast to. A mask counts as a list of its true elements.
  uint32_t indexed = 0;  // A bit for each dimension of the tensor.
  int position = 0;      // Of `shape` in the result.
  int tensors = 0;
  const Tensor* last = nullptr;
};

Status parse(Context& ctx, const Tensor& tensor, OptionalTensorList indices, Indexing& indexing) {
  int dim = 0;
  int end_of_indexed = 0;
  for (const Tensor* index : indices) {
    const int covered = index != nullptr && is_mask(*index) ? index->rank() : 1;
    WICK_CHECK(ctx, dim + covered <= tensor.rank(), "there are too many indices for shape {}", tensor.sizes());
    if (index != nullptr) {
      if (is_mask(*index)) {
        WICK_CHECK(ctx, same_shape(index->sizes(), tensor.sizes().subspan(dim, covered)),
                   "a mask of shape {} does not match {} at dimension {}", index->sizes(), tensor.sizes(), dim);
        WICK_TRY(broadcast(ctx, indexing.shape, Dims{count_true(*index)}));
      } else {
        WICK_CHECK(ctx, kIndexDtypes.has(index->dtype()), "indices must be int32, int64 or a mask, but are {}",
                   index->dtype());
        WICK_TRY(broadcast(ctx, indexing.shape, index->sizes()));
      }
      // Indexed dimensions that are neighbours are replaced where they stand; otherwise the indices come first.
      if (indexing.tensors++ == 0) {
        indexing.position = dim;
      } else if (dim != end_of_indexed) {
        indexing.position = 0;
      }
      indexing.indexed |= ((1U << covered) - 1) << dim;
      indexing.last = index;
      end_of_indexed = dim + covered;
    }
    dim += covered;
  }
  return Status::kOk;
}

// Lists how far each element that `mask` picks lies from the first of `part`, which has the mask's shape.
void list_distances(const Tensor& mask, const View& part, int64_t* distances) {
  const Index element_size = part.element_size();
  loop_over(mask.sizes(), {&mask, &part}).run_in_order([&](const Run& run) {
    const Index first = (run.data[1] - part.data()) / element_size;
    const Index stride = run.step[1] / element_size;
    for (Index i = 0; i < run.count; ++i) {
      if (run.at<uint8_t>(0, i) != 0) *distances++ = first + i * stride;
    }
  });
}

void add_distances(const Tensor& total, const Tensor& index, Index size, Index stride) {
  const bool narrow = index.dtype() == ScalarType::kInt32;
  loop_over(total.sizes(), {&total, &index}).run_in_order([=](const Run run) {
    for (Index i = 0; i < run.count; ++i) {
      const int64_t position = narrow ? run.at<int32_t>(1, i) : run.at<int64_t>(1, i);
      run.at<int64_t>(0, i) += (position < 0 ? position + size : position) * stride;
    }
  });
}

// `total` is row-major int64, and not empty.
Status merge_indices(Context& ctx, const Tensor& tensor, OptionalTensorList indices, int tensors, View& total) {
  std::fill_n(total.data<int64_t>(), total.numel(), 0);
  int dim = 0;
  for (const Tensor* index : indices) {
    if (index == nullptr) {
      ++dim;
    } else if (!is_mask(*index)) {
      WICK_TRY(check_indices(ctx, *index, dim, tensor.size(dim), Negative::kFromEnd));
      add_distances(total, *index, tensor.size(dim), tensor.stride(dim));
      ++dim;
    } else {
      const View part(tensor.dtype(), tensor.data(), index->sizes(), tensor.strides().data() + dim);
      dim += index->rank();
      Context borrower = ctx;
      int64_t* list = total.data<int64_t>();
      if (tensors > 1) WICK_TRY(borrower.scratch(list, index->numel()));
      list_distances(*index, part, list);
      if (tensors > 1) add_distances(total, View(ScalarType::kInt64, list, Dims{count_true(*index)}), 0, 1);
    }
  }
  return Status::kOk;
}

}  // namespace

Status select_by_list(Context& ctx, const Tensor& tensor, OptionalTensorList indices, Selection& selection) {
  Indexing indexing;
  WICK_TRY(parse(ctx, tensor, indices, indexing));
  const bool one_as_it_is = indexing.tensors == 1 && !is_mask(*indexing.last);
  selection.base = View(tensor);
  for (int d = tensor.rank() - 1; d >= 0; --d) {
    if ((indexing.indexed >> d & 1) != 0) selection.base.remove(d);
  }
  // As in PyTorch, indices that select nothing need not be in range.
  const bool empty = selection.base.numel() == 0 || std::count(indexing.shape.begin(), indexing.shape.end(), 0) > 0;
  if (one_as_it_is && !empty) {
    return select_slices(ctx, tensor, indexing.position, *indexing.last, Negative::kFromEnd, selection);
  }

  WICK_TRY(check_countable(ctx, indexing.shape));
  selection.stride = 1;
  selection.index = View(ScalarType::kInt64, nullptr, indexing.shape);
  if (!empty) {
    int64_t* distances = nullptr;
    WICK_TRY(ctx.scratch(distances, selection.index.numel()));
    WICK_TRY(merge_indices(ctx, tensor, indices, indexing.tensors, selection.index.rebase(distances)));
  }
  return selection.insert_index_dimensions(ctx, indexing.position);
}

void prepare_list(Needs& needs, const Tensor& /*tensor*/, OptionalTensorList indices) {
  Index bounds[kMaxRank];  // Of the broadcast shape, last dimension first.
  std::fill_n(bounds, kMaxRank, 1);
  Index largest_mask = 0;
  int tensors = 0;
  int masks = 0;
  for (const Tensor* index : indices) {
    if (index == nullptr) continue;
    ++tensors;
    if (is_mask(*index)) {
      ++masks;
      largest_mask = std::max(largest_mask, index->numel());
    } else {
      for (int d = 0; d < index->rank(); ++d) bounds[d] = std::max(bounds[d], index->size(index->rank() - 1 - d));
    }
  }
  if (tensors == 1 && masks == 0) return;
  bounds[0] = std::max(bounds[0], largest_mask);
  int64_t count = 1;
  for (const Index bound : bounds) {
    if (__builtin_mul_overflow(count, bound, &count)) count = INT64_MAX;
  }
  needs.scratch<int64_t>(count);
  if (tensors > 1) needs.scratch<int64_t>(largest_mask);
}

Status index_tensor(Context& ctx, const Tensor& self, OptionalTensorList indices, Tensor& out) {
  Selection selection;
  WICK_TRY(select_by_list(ctx, self, indices, selection));
  return read_selection(ctx, selection, out);
}
WICK_OP(index_tensor, "aten::index.Tensor_out", prepare_list);

Status index_put(Context& ctx, const Tensor& self, OptionalTensorList indices, const Tensor& values, bool accumulate,
                 Tensor& out) {
  WICK_TRY(out.resize(self.sizes(), ctx.error));
  Selection selection;
  WICK_TRY(select_by_list(ctx, out, indices, selection));
  View source(values);
  while (source.rank() > selection.base.rank() && source.size(0) == 1) source.remove(0);
  const Combine combine = accumulate ? Combine::kAdd : Combine::kReplace;
  WICK_TRY(start_update(ctx, out, self, selection, source, combine));
  return write_selection(ctx, selection, source, combine);
}
WICK_OP(index_put, "aten::index_put.out", prepare_list);

Status index_put_in_place(Context& ctx, Tensor& self, OptionalTensorList indices, const Tensor& values,
                          bool accumulate) {
  return index_put(ctx, self, indices, values, accumulate, self);
}
WICK_OP(index_put_in_place, "aten::index_put_", prepare_list);

}  // namespace wick::ops
