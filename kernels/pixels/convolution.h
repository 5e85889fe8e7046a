// Convolutions of float32 pixels, each of which holds its channels side by side. A vector holds neighbouring filters.
#pragma once

#include <array>

#include "kernels/gemm/tiles.h"

namespace wick::pixels {

// Tap t of the window at position p lies on pixel p * stride + t * dilation - padding, and the sum is result number
// first + p * step. So a transposed convolution is several plain ones, whose results interleave.
struct Axis {
  Index pixels = 1, positions = 1, taps = 1;
  Index stride = 1, padding = 0, dilation = 1;
  Index results = 1, first = 0, step = 1;
};

struct Convolution {
  Index taps() const { return axes[0].taps * axes[1].taps * axes[2].taps; }

  Index images, groups;
  Index channels, filters;   // Of each group.
  std::array<Axis, 3> axes;  // Depth, height and width.
  const float* x;            // [images, pixels..., groups, channels]
  const float* weight;
  const float* bias;  // [groups, filters], and readable for a whole panel beyond.
  float* out;         // [images, results..., groups, filters]
  Epilogue epilogue;  // With a row for each result, and without a scale or a bias.
};

// Neighbouring rows of a filter's panel, and the pixels that they meet at each position of a tile.
struct Run {
  const float* pixels[kTileRows];
  Index first_weight;
};

// The weight holds, for each group, the panels of a matrix [taps, channels] by [filters]. `zeros` stand in for
// a pixel, and for `channels` times the taps along the width. For each thread, `runs` has room for taps().
void convolve(Workers workers, const Convolution& conv, const float* zeros, Run* runs);

// For groups of one channel and one filter. The weight is [taps, groups], and readable for a whole vector beyond.
void convolve_depthwise(Workers workers, const Convolution& conv);

}  // namespace wick::pixels
