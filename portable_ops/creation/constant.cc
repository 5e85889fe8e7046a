// Tensors that hold one value throughout. The file fixes the dtype and dim order of `out`.
#include <algorithm>
#include <optional>

#include "portable_ops/support/copy.h"
#include "portable_ops/support/shapes.h"
#include "runtime/operator.h"

namespace wick::ops {

Status full(Context& ctx, IntList size, Scalar value, Tensor& out) {
  WICK_TRY(out.resize(Dims(size), ctx.error));
  return fill(ctx, out, value);
}
WICK_OP(full, "aten::full.out");

Status ones(Context& ctx, IntList size, Tensor& out) { return full(ctx, size, 1, out); }
WICK_OP(ones, "aten::ones.out");

Status zeros(Context& ctx, IntList size, Tensor& out) {
  WICK_TRY(out.resize(Dims(size), ctx.error));
  std::fill_n(out.data(), out.nbytes(), std::byte{0});
  return Status::kOk;
}
WICK_OP(zeros, "aten::zeros.out");

// Zeros, so that a model that reads what it has not written gives the same result however its memory is planned.
Status empty(Context& ctx, IntList size, std::optional<int64_t> /*memory_format*/, Tensor& out) {
  return zeros(ctx, size, out);
}
WICK_OP(empty, "aten::empty.out");

Status empty_strided(Context& ctx, IntList size, IntList /*layout*/, Tensor& out) { return zeros(ctx, size, out); }
WICK_OP(empty_strided, "aten::empty_strided.out");
WICK_OP_AS(empty_permuted, "aten::empty_permuted.out", empty_strided);

Status empty_dim_order(Context& ctx, IntList size, std::optional<IntList> /*dim_order*/, Tensor& out) {
  return zeros(ctx, size, out);
}
WICK_OP(empty_dim_order, "dim_order_ops::_empty_dim_order.out");

Status scalar_tensor(Context& ctx, Scalar value, Tensor& out) { return full(ctx, {}, value, out); }
WICK_OP(scalar_tensor, "aten::scalar_tensor.out");

Status fill_scalar(Context& ctx, const Tensor& self, Scalar value, Tensor& out) {
  WICK_TRY(out.resize(self.sizes(), ctx.error));
  return fill(ctx, out, value);
}
WICK_OP(fill_scalar, "aten::fill.Scalar_out");

Status fill_tensor(Context& ctx, const Tensor& self, const Tensor& value, Tensor& out) {
  WICK_CHECK(ctx, value.rank() == 0, "the value must have rank 0, but has shape {}", value.sizes());
  WICK_TRY(out.resize(self.sizes(), ctx.error));
  return copy_into(ctx, out, value);
}
WICK_OP(fill_tensor, "aten::fill.Tensor_out");

Status full_like(Context& ctx, const Tensor& self, Scalar value, std::optional<int64_t> /*memory_format*/,
                 Tensor& out) {
  return fill_scalar(ctx, self, value, out);
}
WICK_OP(full_like, "aten::full_like.out");

template <int kValue>
Status constant_like(Context& ctx, const Tensor& self, std::optional<int64_t> /*memory_format*/, Tensor& out) {
  return fill_scalar(ctx, self, kValue, out);
}
WICK_OP_AS(empty_like, "aten::empty_like.out", constant_like<0>);
WICK_OP_AS(zeros_like, "aten::zeros_like.out", constant_like<0>);
WICK_OP_AS(ones_like, "aten::ones_like.out", constant_like<1>);

}  // namespace wick::ops
