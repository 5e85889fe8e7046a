// Follows the inputs' sizes through a valid graph. XNNPACK does so too, but reads out of bounds when they do not fit.
#pragma once

#include <vector>

#include "backends/xnnpack/graph.h"

namespace wick::xnnpack {

// `shapes` has an entry for each operand. Those of the inputs and the constants must be set.
Status infer_shapes(const Graph& graph, std::vector<Dims>& shapes, Diagnostic& error);

// Roughly what XNNPACK takes to run the graph at those shapes. The file's arenas say nothing of it.
uint64_t working_bytes(const Graph& graph, const std::vector<Dims>& shapes);

}  // namespace wick::xnnpack
