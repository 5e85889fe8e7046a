// The operators that copy a view of a tensor, or all of it in another layout or dtype.
#include "portable_ops/shape/views.h"

#include <optional>

#include "portable_ops/support/shapes.h"
#include "tuned_ops/elementwise/evaluate.h"

namespace wick::tuned {
namespace {

template <auto kStep>
using Through = ops::CopyThrough<kStep, assign>;

Status expand(Context& ctx, View& view, IntList sizes, bool /*implicit*/) { return ops::expand_view(ctx, view, sizes); }

// The file fixes the dtype and dim order of `out`, so the arguments that repeat them go unread.
template <class... Unread>
Status copy_all(Context& ctx, const Tensor& self, Unread... /*unread*/, Tensor& out) {
  WICK_TRY(out.resize(self.sizes(), ctx.error));
  const bool is_there =
      out.data() == self.data() && out.dtype() == self.dtype() && ops::same_shape(out.strides(), self.strides());
  return is_there ? Status::kOk : copy_into(ctx, out, self);
}

}  // namespace

WICK_OP_AS(tuned_expand_copy, "aten::expand_copy.out", Through<expand>::copy);
WICK_OP_AS(tuned_permute_copy, "aten::permute_copy.out", Through<ops::permute_view>::copy);
WICK_OP_AS(tuned_select_copy, "aten::select_copy.int_out", Through<ops::select_view>::copy);
WICK_OP_AS(tuned_slice_copy, "aten::slice_copy.Tensor_out", Through<ops::slice_view>::copy);
WICK_OP_AS(tuned_as_strided_copy, "aten::as_strided_copy.out", Through<ops::strided_view>::copy);
WICK_OP_AS(tuned_transpose_copy, "aten::transpose_copy.int_out", Through<ops::transpose_view>::copy);
WICK_OP_AS(tuned_unfold_copy, "aten::unfold_copy.out", Through<ops::unfold_view>::copy);

WICK_OP_AS(tuned_clone, "aten::clone.out", copy_all<std::optional<int64_t>>);
WICK_OP_AS(tuned_to_copy, "aten::_to_copy.out", copy_all<bool, std::optional<int64_t>>);
WICK_OP_AS(tuned_to_dim_order_copy, "dim_order_ops::_to_dim_order_copy.out", copy_all<bool, std::optional<IntList>>);
WICK_OP_AS(tuned_clone_dim_order, "dim_order_ops::_clone_dim_order.out", copy_all<bool, std::optional<IntList>>);

}  // namespace wick::tuned
