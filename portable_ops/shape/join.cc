// Joining tensors along a dimension, and splitting one.
#include <algorithm>

#include "portable_ops/shape/views.h"
#include "portable_ops/support/copy.h"
#include "portable_ops/support/shapes.h"
#include "runtime/operator.h"

namespace wick::ops {
namespace {

// PyTorch lets a tensor of shape [0] join tensors of any rank.
bool is_placeholder(const Tensor& tensor) { return tensor.rank() == 1 && tensor.size(0) == 0; }

Status check_output_count(Context& ctx, OutTensorList out, int64_t count) {
  WICK_CHECK(ctx, out.size() == count, "there are {} pieces, but the file plans {}", count, out.size());
  return Status::kOk;
}

}  // namespace

Status cat(Context& ctx, TensorList tensors, int64_t dim, Tensor& out) {
  WICK_CHECK(ctx, !tensors.empty(), "there are no tensors to join");
  Index first = 0;
  while (first < tensors.size() && is_placeholder(tensors[first])) ++first;
  if (first == tensors.size()) return out.resize(Dims{0}, ctx.error);

  Dims shape(tensors[first].sizes());
  int d = 0;
  WICK_TRY(wrap_existing_dim(ctx, dim, shape.rank(), d));
  int64_t total = 0;
  for (const Tensor& tensor : tensors) {
    if (is_placeholder(tensor)) continue;
    if (tensor.rank() == shape.rank()) shape[d] = tensor.size(d);
    WICK_CHECK(ctx, same_shape(tensor.sizes(), shape), "shapes {} and {} cannot be joined along dimension {}",
               tensors[first].sizes(), tensor.sizes(), d);
    total += tensor.size(d);
  }
  shape[d] = Dims().push_back(total)[0];
  WICK_TRY(out.resize(shape, ctx.error));

  Index start = 0;
  for (const Tensor& tensor : tensors) {
    if (is_placeholder(tensor)) continue;
    const Index length = std::min(tensor.size(d), out.size(d) - start);  // A hostile file may list `out` itself.
    WICK_TRY(copy_into(ctx, View(out).narrow(d, start, length), tensor));
    start += length;
  }
  return Status::kOk;
}
WICK_OP(cat, "aten::cat.out");

Status stack(Context& ctx, TensorList tensors, int64_t dim, Tensor& out) {
  WICK_CHECK(ctx, !tensors.empty(), "there are no tensors to stack");
  const Shape each = tensors[0].sizes();
  int d = 0;
  WICK_TRY(wrap_dim(ctx, dim, tensors[0].rank() + 1, d));
  for (const Tensor& tensor : tensors) {
    WICK_CHECK(ctx, same_shape(tensor.sizes(), each), "shapes {} and {} cannot be stacked", each, tensor.sizes());
  }
  WICK_TRY(out.resize(Dims(each).insert(d, tensors.size()), ctx.error));
  for (Index i = 0; i < tensors.size(); ++i) WICK_TRY(copy_into(ctx, View(out).select(d, i), tensors[i]));
  return Status::kOk;
}
WICK_OP(stack, "aten::stack.out");

Status split_copy(Context& ctx, const Tensor& self, int64_t split_size, int64_t dim, OutTensorList out) {
  const View whole(self);
  int d = 0;
  WICK_TRY(wrap_existing_dim(ctx, dim, whole.rank(), d));
  const Index size = whole.size(d);
  WICK_CHECK(ctx, split_size >= (size > 0 ? 1 : 0), "cannot split a size of {} into pieces of {}", size, split_size);
  const auto length = static_cast<Index>(std::min<int64_t>(split_size, size));
  WICK_TRY(check_output_count(ctx, out, size > 0 ? divide_up(size, length) : 1));
  for (Index i = 0; i < out.size(); ++i) {
    WICK_TRY(assign(ctx, out[i], View(whole).narrow(d, i * length, std::min(length, size - i * length))));
  }
  return Status::kOk;
}
WICK_OP(split_copy, "aten::split_copy.Tensor_out");

Status split_with_sizes_copy(Context& ctx, const Tensor& self, IntList split_sizes, int64_t dim, OutTensorList out) {
  const View whole(self);
  int d = 0;
  WICK_TRY(wrap_existing_dim(ctx, dim, whole.rank(), d));
  WICK_TRY(check_output_count(ctx, out, split_sizes.size()));
  int64_t left = whole.size(d);
  for (const int64_t length : split_sizes) left = length >= 0 && length <= left ? left - length : -1;
  WICK_CHECK(ctx, left == 0, "sizes {} do not add up to dimension {} of {}", split_sizes, d, whole.sizes());
  for (Index i = 0, start = 0; i < out.size(); ++i) {
    const auto length = static_cast<Index>(split_sizes[i]);
    WICK_TRY(assign(ctx, out[i], View(whole).narrow(d, start, length)));
    start += length;
  }
  return Status::kOk;
}
WICK_OP(split_with_sizes_copy, "aten::split_with_sizes_copy.out");

Status unbind_copy(Context& ctx, const Tensor& self, int64_t dim, OutTensorList out) {
  int d = 0;
  WICK_TRY(wrap_existing_dim(ctx, dim, self.rank(), d));
  WICK_TRY(check_output_count(ctx, out, self.size(d)));
  for (Index i = 0; i < out.size(); ++i) WICK_TRY(assign(ctx, out[i], View(self).select(d, i)));
  return Status::kOk;
}
WICK_OP(unbind_copy, "aten::unbind_copy.int_out");

}  // namespace wick::ops
