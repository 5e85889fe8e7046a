// Linear layers and channels-last convolutions with narrow weights. A linear layer is a convolution of one line of
// pixels, with one tap.
#pragma once

#include "kernels/pixels/convolution.h"
#include "kernels/quantized/results.h"
#include "kernels/quantized/tiles.h"

namespace wick::quantized {

struct Layer {
  Index taps() const { return axes[0].taps * axes[1].taps * axes[2].taps; }

  Index images, groups;
  Index channels, filters;           // Of each group.
  std::array<pixels::Axis, 3> axes;  // Depth, height and width. Each position is a result.
  const void* x;                     // [images, pixels..., groups, channels], and 16 more bytes can be read.
  // Of codes: image i has encodings[i * encoding_step]. Its zero point stands in for the padding.
  const Encoding* encodings = nullptr;
  Index encoding_step = 0;
  const RoundedBlock* blocks = nullptr;  // Of kBlocks, which has no windows and whole blocks of channels.
  Results results;                       // With a row for each result, and a column for each filter of each group.
};

// What one thread needs for any layer with so many terms in a sum.
int64_t scratch_bytes(const Kernel& kernel, Index depth);

// The weights hold, for each group, the panels of a matrix [taps, channels] by [filters].
// `scratch` holds one thread's for each of them.
void multiply(Workers workers, const Kernel& kernel, const Weights& weights, const Layer& layer, std::byte* scratch);

// What a row of ones gives, for each column of some panels: the `column_sums` of Results. It takes one thread's
// scratch.
void sum_columns(const Kernel& kernel, const Weights& weights, Index first_panel, Index panels, std::byte* scratch,
                 void* sums);

// For codes, in groups of one channel and one filter. The weights are [taps, groups], with a row of zeros if that makes
// the taps even, and kSpareColumns after them.
int64_t depthwise_scratch_bytes(Index channels, Index taps);
void convolve_depthwise(Workers workers, const int16_t* weights, const Layer& layer, std::byte* scratch);

// Writes a block of kInt8 or kInt4 weights, scaled, as the panels of a float product.
void decode_panels(const Weights& weights, const Block& block, float* panels);

}  // namespace wick::quantized
