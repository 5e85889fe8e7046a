// Reading elements or slices along one dimension by a tensor of indices.
#include "portable_ops/indexing/elements.h"
#include "portable_ops/indexing/selection.h"
#include "runtime/operator.h"

namespace wick::ops {

Status gather(Context& ctx, const Tensor& self, int64_t dim, const Tensor& index, bool /*sparse_grad*/, Tensor& out) {
  Selection selection;
  WICK_TRY(select_elements(ctx, self, dim, index, selection));
  return read_selection(ctx, selection, out);
}
WICK_OP(gather, "aten::gather.out");

Status index_select(Context& ctx, const Tensor& self, int64_t dim, const Tensor& index, Tensor& out) {
  Selection selection;
  WICK_TRY(select_listed_slices(ctx, self, dim, index, selection));
  return read_selection(ctx, selection, out);
}
WICK_OP(index_select, "aten::index_select.out");

}  // namespace wick::ops
