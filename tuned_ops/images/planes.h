// What the operators on images share.
#pragma once

#include "portable_ops/support/shapes.h"
#include "tuned_ops/support/fallback.h"

namespace wick::tuned {

// Whether they are float32 images [batch, channels, height, width], and the first has elements in row-major order.
inline bool are_planes(const Tensor& x, const Tensor& out) {
  return x.dtype() == ScalarType::kFloat32 && out.dtype() == x.dtype() && x.rank() == 4 && out.rank() == 4 &&
         x.numel() > 0 && x.is_row_major() && x.data() != out.data();
}

// Declines unless the result is row-major too.
inline Status resize_planes(Context& ctx, const Tensor& x, int64_t height, int64_t width, Tensor& out) {
  if (height <= 0 || width <= 0) return kDeclined;
  WICK_TRY(out.resize(ops::Dims(x.sizes().first(2)).push_back(height).push_back(width), ctx.error));
  return out.is_row_major() ? Status::kOk : kDeclined;
}

}  // namespace wick::tuned
