// Copies of a whole tensor. The file fixes the dtype and dim order of `out`, so arguments that repeat them go unread.
#include <optional>

#include "portable_ops/shape/views.h"
#include "portable_ops/support/copy.h"
#include "portable_ops/support/shapes.h"
#include "runtime/operator.h"

namespace wick::ops {

Status alias_copy(Context& ctx, const Tensor& self, Tensor& out) { return start_from(ctx, out, self); }
WICK_OP(alias_copy, "aten::alias_copy.out");
WICK_OP_AS(detach_copy, "aten::detach_copy.out", alias_copy);
WICK_OP_AS(lift_fresh_copy, "aten::lift_fresh_copy.out", alias_copy);
WICK_OP_AS(device_to_host_copy, "et_copy::_d2h_copy.out", alias_copy);
WICK_OP_AS(host_to_device_copy, "et_copy::_h2d_copy.out", alias_copy);

Status clone(Context& ctx, const Tensor& self, std::optional<int64_t> /*memory_format*/, Tensor& out) {
  return start_from(ctx, out, self);
}
WICK_OP(clone, "aten::clone.out");

Status to_copy(Context& ctx, const Tensor& self, bool /*non_blocking*/, std::optional<int64_t> /*memory_format*/,
               Tensor& out) {
  return start_from(ctx, out, self);
}
WICK_OP(to_copy, "aten::_to_copy.out");

Status to_dim_order_copy(Context& ctx, const Tensor& self, bool /*non_blocking*/, std::optional<IntList> /*dim_order*/,
                         Tensor& out) {
  return start_from(ctx, out, self);
}
WICK_OP(to_dim_order_copy, "dim_order_ops::_to_dim_order_copy.out");
WICK_OP_AS(clone_dim_order, "dim_order_ops::_clone_dim_order.out", to_dim_order_copy);

Status copy_in_place(Context& ctx, Tensor& self, const Tensor& src, bool /*non_blocking*/) {
  // The exporter starts a scan by copying into a tensor that is still at its bounds. It never broadcasts with copy_.
  const bool takes_shape = self.is_dynamic() && self.rank() == src.rank();
  // Writing a buffer back onto itself is common, and must not cost its size.
  return takes_shape || same_shape(self.sizes(), src.sizes()) ? start_from(ctx, self, src) : copy_into(ctx, self, src);
}
WICK_OP(copy_in_place, "aten::copy_");

Status copy_out(Context& ctx, const Tensor& self, const Tensor& src, bool non_blocking, Tensor& out) {
  WICK_TRY(out.resize(self.sizes(), ctx.error));
  return copy_in_place(ctx, out, src, non_blocking);
}
WICK_OP(copy_out, "aten::copy.out");

}  // namespace wick::ops
