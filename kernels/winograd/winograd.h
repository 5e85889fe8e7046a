// 3x3 convolutions of stride 1 by Winograd's method, which computes a tile of outputs with 2.25 times (for 2x2 tiles)
// or 4 times (4x4) fewer multiplications. The filter grows by 1.78 or 4 times, and rounding errors by about 2 or 10.
#pragma once

#include "kernels/gemm/gemm.h"

namespace wick {

struct WinogradLayer {
  Index tile;  // 2 or 4.
  Index inputs;
  Index outputs;
};

// The source is [outputs, 3, 3, inputs]. The layout of the result depends on the SIMD level.
Index winograd_filter_floats(const WinogradLayer& layer);
void transform_winograd_filter(Workers workers, const WinogradLayer& layer, const float* source, float* filter);

// Images are dense NHWC.
struct WinogradCall {
  WinogradLayer layer;
  Index images, height, width;  // Of the input.
  Index top, left;              // Its padding.
  Index output_height, output_width;
  const float* input;
  const float* filter;
  const float* bias;
  Epilogue epilogue;  // With a row for each pixel of the output, and without a scale or a bias.
  float* output;
};

// For one worker, whatever the size of the image.
Index winograd_scratch_floats(const WinogradLayer& layer);
void winograd_convolve(Workers workers, const WinogradCall& call, float* scratch);

}  // namespace wick
