#include "portable_ops/support/dispatch.h"

namespace wick::ops {

Status refuse_dtype(Context& ctx, ScalarType dtype) {
  WICK_REQUIRE(ctx.error, kBuiltDtypes.has(dtype), kUnsupported, "this build leaves out {}", dtype);
  return WICK_FAIL(ctx.error, kInvalidArgument, "not defined for {}", dtype);
}

}  // namespace wick::ops
