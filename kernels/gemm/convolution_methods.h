// The special ways to compute a Convolution, among which convolution.cc chooses. Scratch is counted for each thread.
#pragma once

#include "kernels/gemm/convolution.h"

namespace wick {

// For groups of one channel. It needs no scratch.
void convolve_depthwise(Workers workers, const Convolution& conv);

// A transposed one of stride 2 along the width, for groups of one channel. It needs no scratch.
inline constexpr Index kMostTapsToDouble = 512;
void double_rate(Workers workers, const Convolution& conv);

// Any transposed convolution.
void spread(Workers workers, const Convolution& conv, float* scratch);
Index spread_scratch_floats(Index channels);

// A transposed one along the width alone, without dilation, with from 1 to kMostOverlap taps for each step of the
// stride. Unlike spread(), it loses no speed to long strides.
void overlap_add(Workers workers, const Convolution& conv, float* scratch);
Index overlap_add_scratch_floats(Index channels, Index taps);

}  // namespace wick
