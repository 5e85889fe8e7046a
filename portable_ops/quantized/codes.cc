#include "portable_ops/quantized/codes.h"

namespace wick::ops {

Status CodeRange::check(Context& ctx, ScalarType dtype) const {
  using enum ScalarType;
  WICK_CHECK(ctx, kCodeDtypes.has(dtype), "cannot quantize to {}", dtype);
  const int64_t patterns = int64_t{1} << (8 * element_size(dtype));
  int64_t lowest = dtype == kUInt8 || dtype == kUInt16 ? 0 : -patterns / 2;
  int64_t highest = lowest + patterns - 1;
  if (kFloat8s.has(dtype)) {
    highest = dtype == kFloat8E5M2 ? 57344 : 448;
    lowest = -highest;
  }
  WICK_CHECK(ctx, lowest <= low_ && low_ <= high_ && high_ <= highest, "{} cannot hold the codes from {} to {}", dtype,
             low_, high_);
  return Status::kOk;
}

Dims token_shape(const Tensor& x) {
  Dims shape(x.sizes());
  if (x.rank() > 0) shape[x.rank() - 1] = 1;
  return shape;
}

}  // namespace wick::ops
