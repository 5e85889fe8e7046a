// Cuts a failing graph down to what makes it fail.
#pragma once

#include <functional>

#include "test/differential/graph.h"

namespace wick::differential {

// Takes away calls, outputs, nodes and quirks of the spelling, for as long as `still_fails` holds. Each graph that it
// is asked about can be written.
Graph minimise(Graph graph, const std::function<bool(const Graph&)>& still_fails);

}  // namespace wick::differential
