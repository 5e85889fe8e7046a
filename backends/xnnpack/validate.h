// Checks all that can be known about a graph before its inputs' sizes are. XNNPACK itself trusts most of it.
#pragma once

#include "backends/xnnpack/graph.h"

namespace wick::xnnpack {

// Also gives each result the rank that follows from its node.
Status validate(Graph& graph, Diagnostic& error);

}  // namespace wick::xnnpack
