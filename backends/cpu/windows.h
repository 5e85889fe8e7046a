#pragma once

#include "backends/cpu/fused.h"

namespace wick::cpu {

// Adds to `shape` the size of a convolution's result along the axis that is dimension `dim` of `x`.
inline Status add_result_size(Context& ctx, const Window& window, bool transposed, const Tensor& x, int dim,
                              ops::Dims& shape) {
  const Index pixels = x.size(dim);
  const int64_t count = transposed ? window.spread(pixels) : window.count(pixels);
  WICK_CHECK(ctx, count > 0 || (count == 0 && transposed && x.numel() == 0), "{} pixels are too few for a window of {}",
             pixels, window.reach());
  WICK_CHECK(ctx, pixels > 0 || x.size(0) == 0 || window.before + window.after > 0, "the input {} has no pixels",
             x.sizes());
  shape.push_back(count);
  return Status::kOk;
}

}  // namespace wick::cpu
