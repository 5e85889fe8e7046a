// Rewrites a valid graph into fewer passes over memory.
#pragma once

#include "backends/xnnpack/graph.h"

namespace wick::xnnpack {

// Clamps join the nodes before them, a spelled-out hardswish becomes one node, and what lies between a dequantization
// and a quantization runs on the codes.
void fuse(Graph& graph);

}  // namespace wick::xnnpack
