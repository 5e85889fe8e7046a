// Rewrites a valid graph into the nodes and types that the pinned XNNPACK runs correctly.
#pragma once

#include "backends/xnnpack/graph.h"

namespace wick::xnnpack {

// Afterwards no operand is bfloat16. The ports keep their dtypes, so such arguments need converting at each call.
Status lower(Graph& graph, Diagnostic& error);

}  // namespace wick::xnnpack
