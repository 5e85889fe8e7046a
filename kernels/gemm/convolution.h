// Convolutions, channels first, as matrix products whose filters are read in place.
#pragma once

#include <array>

#include "kernels/gemm/gemm.h"

namespace wick {

struct Convolution {
  // Tap t of the window at position p lies on pixel p * stride + t * dilation - padding.
  // Each term of that fits 30 bits, and so do pixels() and positions(). Padding at the end shows only in `positions`.
  struct Axis {
    Index pixels = 1, positions = 1, taps = 1;
    Index stride = 1, padding = 0, dilation = 1;
  };

  Index pixels() const { return axes[0].pixels * axes[1].pixels * axes[2].pixels; }
  Index positions() const { return axes[0].positions * axes[1].positions * axes[2].positions; }
  Index taps() const { return axes[0].taps * axes[1].taps * axes[2].taps; }
  // Whether each window is a run of neighbours in the only line.
  bool is_along_width() const {
    const auto is_absent = [](const Axis& axis) {
      return axis.pixels == 1 && axis.positions == 1 && axis.taps == 1 && axis.padding == 0;
    };
    return is_absent(axes[0]) && is_absent(axes[1]) && axes[2].dilation == 1;
  }

  Index batches, groups;
  Index channels, filters;   // Of each group.
  std::array<Axis, 3> axes;  // Depth, height and width.
  // All are row-major.
  const float* x;       // [batches, groups, channels, pixels]
  const float* weight;  // [groups, filters, channels, taps]
  const float* bias;    // [groups, filters], or null.
  float* out;           // [batches, groups, filters, positions]
  Activation activation;
};

// The windows exist only as the panels of one block at a time. For each thread, `scratch` holds
// gemm_scratch_floats(channels * taps(), positions()).
void convolve(Workers workers, const Convolution& conv, float* scratch);

// The most overlapping windows for which a transposed convolution of one dimension takes its fastest way.
inline constexpr Index kMostOverlap = 32;

// The transpose: tap t of pixel p adds to position p * stride + t * dilation - padding. The weight is [groups,
// channels, filters, taps].
void convolve_transposed(Workers workers, const Convolution& conv, float* scratch);
// For each thread. `taps` are those along the width.
Index transposed_scratch_floats(Index channels, Index taps);

}  // namespace wick
