// Joining, splitting and padding, in their usual forms.
#include <utility>

#include "portable_ops/shape/views.h"
#include "portable_ops/support/copy.h"
#include "portable_ops/support/shapes.h"
#include "tuned_ops/elementwise/evaluate.h"

namespace wick::tuned {
namespace {

using ops::Dims;

bool has_dim(const Tensor& tensor, int64_t dim) { return dim >= -tensor.rank() && dim < tensor.rank(); }
int wrapped(const Tensor& tensor, int64_t dim) { return static_cast<int>(dim < 0 ? dim + tensor.rank() : dim); }

// Two tensors that alternate element by element, as the parts of complex numbers or of a rotation do. Copying one after
// the other would write each place alone.
bool interleave(Context& ctx, TensorList tensors, int dim, const Tensor& out) {
  if (tensors.size() != 2 || out.dtype() != ScalarType::kFloat32 || out.size(dim) != 2 || out.stride(dim) != 1)
    return false;
  const Tensor* const parts[] = {&tensors[0], &tensors[1]};
  if (parts[0]->dtype() != out.dtype() || parts[1]->dtype() != out.dtype() || parts[0]->size(dim) != 1) return false;
  Builder builder;
  elementwise::Program program;
  const Term pair{ScalarType::kComplex64, builder.load(1, moves::Format::kFloat32),
                  builder.load(2, moves::Format::kFloat32)};
  if (!pair.finish(program)) return false;
  run_program(ctx, program, parts, View(out).narrow(dim, 0, 1));
  return true;
}

Status cat(Context& ctx, TensorList tensors, int64_t dim, Tensor& out) {
  if (tensors.empty() || !has_dim(tensors[0], dim)) return kDeclined;
  const int d = wrapped(tensors[0], dim);
  Dims shape(tensors[0].sizes());
  Index total = 0;
  for (const Tensor& tensor : tensors) {
    if (tensor.rank() != shape.rank() || &tensor == &out) return kDeclined;
    total += shape[d] = tensor.size(d);
    if (!ops::same_shape(tensor.sizes(), shape)) return kDeclined;
  }
  shape[d] = total;
  WICK_TRY(out.resize(shape, ctx.error));
  if (interleave(ctx, tensors, d, out)) return Status::kOk;
  Index start = 0;
  for (const Tensor& tensor : tensors) {
    WICK_TRY(copy_into(ctx, View(out).narrow(d, start, tensor.size(d)), tensor));
    start += tensor.size(d);
  }
  return Status::kOk;
}

Status split_with_sizes(Context& ctx, const Tensor& self, IntList sizes, int64_t dim, OutTensorList out) {
  if (!has_dim(self, dim) || sizes.size() != out.size()) return kDeclined;
  const View whole(self);
  const int d = wrapped(whole, dim);
  int64_t left = whole.size(d);
  for (const int64_t length : sizes) left = length >= 0 && length <= left ? left - length : -1;
  if (left != 0) return kDeclined;
  for (Index i = 0, start = 0; i < out.size(); start += sizes[i++]) {
    WICK_TRY(assign(ctx, out[i], View(whole).narrow(d, start, sizes[i])));
  }
  return Status::kOk;
}

// Paddings come in pairs, from the last dimension backwards. Negative ones, which crop, are declined.
Status constant_pad(Context& ctx, const Tensor& self, IntList padding, Scalar value, Tensor& out) {
  if (padding.size() % 2 != 0 || padding.size() / 2 > self.rank() || &self == &out) return kDeclined;
  const auto padded_dim = [&](Index at) { return self.rank() - 1 - static_cast<int>(at / 2); };
  Dims shape(self.sizes());
  for (Index at = 0; at < padding.size(); ++at) {
    if (padding[at] < 0 || !std::in_range<int32_t>(padding[at])) return kDeclined;
    shape[padded_dim(at)] += padding[at];
  }
  WICK_TRY(out.resize(shape, ctx.error));
  alignas(16) std::byte element[16] = {};
  const View filling(out.dtype(), element, {});
  WICK_TRY(ops::fill(ctx, filling, value));
  View inside(out);
  for (Index at = padding.size() - 2; at >= 0; at -= 2) {
    const int d = padded_dim(at);
    WICK_TRY(copy_into(ctx, View(inside).narrow(d, 0, padding[at]), filling));
    WICK_TRY(copy_into(ctx, View(inside).narrow(d, padding[at] + self.size(d), padding[at + 1]), filling));
    inside.narrow(d, padding[at], self.size(d));
  }
  return copy_into(ctx, inside, self);
}

}  // namespace

WICK_PORTABLE_RECORD(cat);
WICK_PORTABLE_RECORD(split_with_sizes_copy);
WICK_PORTABLE_RECORD(constant_pad_nd);

WICK_TUNED_OP(tuned_cat, "aten::cat.out", wickop_cat, cat);
WICK_TUNED_OP(tuned_split, "aten::split_with_sizes_copy.out", wickop_split_with_sizes_copy, split_with_sizes);
WICK_TUNED_OP(tuned_constant_pad, "aten::constant_pad_nd.out", wickop_constant_pad_nd, constant_pad);

}  // namespace wick::tuned
