// Bilinear sampling of float32 planes at the points of a grid.
#pragma once

#include "kernels/index.h"

namespace wick::pixels {

struct Sampling {
  static constexpr Index kMostPoints = 512;
  static constexpr Index kLongestSide = 1 << 15;  // So that 32 bits hold the place of a pixel.

  const float* planes;
  Index channels, height, width;  // Neither side is below 2.
  const float* points;            // Pairs of x and y, in which the image reaches from -1 to 1.
  Index count;
  bool keeps_inside;  // Otherwise the image has zeros around it.
  bool aligns_corners;
  float* out;
  Index out_stride;  // Between channels.
};

void sample(const Sampling& sampling);

}  // namespace wick::pixels
