// The step that resizing is made of.
#pragma once

#include <span>

#include "kernels/index.h"

namespace wick::pixels {

// out[i] is the sum of weights[t] * first[i + t * step].
void mix(const float* first, Index step, std::span<const float> weights, Index count, float* out);

}  // namespace wick::pixels
