// Random layers, and their results by the plainest loops. It needs no heap, so that it also runs in a bare emulator.
#pragma once

#include "kernels/quantized/layer.h"

namespace wick::quantized {

enum class Method : uint8_t { kTiles, kDepthwise, kWinograd };

// Whether a random layer gives what the plain loops do. Codes must be equal. One seed in four has only the most extreme
// codes, which would saturate a careless sum. Only kTiles takes a kernel.
bool agrees_on_random_layer(Method method, const Kernel* kernel, uint32_t seed);

}  // namespace wick::quantized
