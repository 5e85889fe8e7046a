// Convolutions as matrix products. Their tensors all have six dimensions here, and any strides:
//   images   [groups, batch, channels, depth, height, width]
//   filters  [groups, output channels, input channels, depth, height, width]
#pragma once

#include <array>
#include <cstdint>

#include "runtime/context.h"
#include "runtime/tensor.h"

namespace wick::ops {

inline constexpr int kSpatialDims = 3;
inline constexpr int kFirstSpatialDim = 3;

// Along one dimension, tap t of the window at position p lies on pixel p * stride + t * dilation - padding.
struct Slide {
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t padding = 0;
};
using Slides = std::array<Slide, kSpatialDims>;

// Each position of `out` gets the sum of the pixels under its window, weighted by the filters. Pixels outside `images`
// are zeros. With `accumulate`, the sums are added to what `out` holds.
Status correlate(Context& ctx, const Tensor& out, const Tensor& images, const Tensor& filters, const Slides& slides,
                 bool accumulate);

// The transpose: each position of `images` spreads over its window in `out`, and is added to what that holds.
// It changes the two views while it works, and restores them.
Status add_transposed(Context& ctx, View& out, const Tensor& images, View& filters, const Slides& slides);

}  // namespace wick::ops
