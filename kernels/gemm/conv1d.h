// Convolution along one dimension, channels first, as the product of the filters and the windows of the signal. The
// filters are read in place, and the windows exist only as the panels of one block at a time.
#pragma once

#include "kernels/gemm/gemm.h"

namespace wick {

struct Conv1d {
  Index depth() const { return channels * taps; }

  Index batches, groups;
  Index channels, filters;  // Of each group.
  Index length, out_length;
  Index taps, stride, padding, dilation;
  // All are row-major.
  const float* x;       // [batches, groups, channels, length]
  const float* weight;  // [groups, filters, channels, taps]
  const float* bias;    // [groups, filters], or null.
  float* out;           // [batches, groups, filters, out_length]
  Activation activation;
};

// `scratch` holds gemm_scratch_floats(depth(), out_length) for each thread.
void convolve(Workers workers, const Conv1d& conv, float* scratch);

}  // namespace wick
