// How a file from wick.export refuses a call on which the model would take a branch that was not traced.
#include <string_view>

#include "portable_ops/support/copy.h"
#include "runtime/operator.h"

namespace wick::ops::prim {
namespace {

// It passes a tensor on, so that no tool takes it for unused.
Status require(Context& ctx, const Tensor& self, const Tensor& condition, std::string_view message, Tensor& out) {
  WICK_CHECK(ctx, condition.dtype() == ScalarType::kBool && condition.numel() == 1,
             "the condition must be one bool, but is {} {}", condition.dtype(), condition.sizes());
  WICK_CHECK(ctx, condition.data<uint8_t>()[0] != 0, "{}", message);
  WICK_TRY(out.resize(self.sizes(), ctx.error));
  return copy_into(ctx, out, self);
}

}  // namespace

WICK_OP_AS(wick_require, "wick::require.out", require);

}  // namespace wick::ops::prim
