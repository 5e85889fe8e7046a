// The operator that update_in_place puts in the place of a slice_scatter and the copy of its result.
#include "portable_ops/shape/views.h"
#include "portable_ops/support/copy.h"
#include "portable_ops/support/shapes.h"
#include "runtime/operator.h"

namespace wick::tuned {

Status slice_scatter_in_place(Context& ctx, Tensor& self, const Tensor& src, int64_t dim, std::optional<int64_t> start,
                              std::optional<int64_t> end, int64_t step) {
  View part(self);
  WICK_TRY(ops::slice_view(ctx, part, dim, start, end, step));
  WICK_CHECK(ctx, ops::same_shape(src.sizes(), part.sizes()), "src has shape {}, but replaces a part of shape {}",
             src.sizes(), part.sizes());
  return ops::copy_into(ctx, part, src);
}
WICK_OP(slice_scatter_in_place, "wick::slice_scatter_");

}  // namespace wick::tuned
