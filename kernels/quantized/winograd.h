// 3 by 3 convolutions of codes with a quarter of the multiplications, by Winograd's method on tiles of 4 by 4 results.
// All its arithmetic is in integers, so the sums are exactly those of the plain loop. It multiplies in 16 bits, and so
// gains where the processor has no dot product of bytes.
#pragma once

#include "kernels/quantized/layer.h"

namespace wick::quantized {

// The method gives 576 times a sum, in 32 bits. Only the factor 9 can be undone after an overflow, so the magnitudes of
// a filter's codes may add up to at most this.
inline constexpr int32_t kLargestWinogradFilter = (1 << 25) / 128 - 1;

Index winograd_weight_bytes(Index channels, Index filters);
// Writes one filter, which is [3, 3, channels], among `filters` that start as zeros.
void transform_filter(const int8_t* filter, Index channels, Index number, Index filters, std::byte* weights);

int64_t winograd_scratch_bytes(Index channels);
// The layer has one group, no depth, and neither strides nor dilations.
void convolve_by_winograd(Workers workers, const std::byte* weights, const Layer& layer, std::byte* scratch);

}  // namespace wick::quantized
