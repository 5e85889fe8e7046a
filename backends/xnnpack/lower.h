// Rewrites a valid graph into the nodes and types that the pinned XNNPACK runs correctly.
#pragma once

#include "backends/xnnpack/graph.h"

namespace wick::xnnpack {

// bfloat16 becomes float32, and so does float16 unless `keeps_float16`. The ports keep their dtypes, so such arguments
// need converting at each call.
Status lower(Graph& graph, bool keeps_float16, Diagnostic& error);

}  // namespace wick::xnnpack
