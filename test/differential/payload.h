// Stands in for ExecuTorch's XNNPACK partitioner.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "test/differential/graph.h"

namespace wick::differential {

struct Payload {
  size_t nodes = 0;  // How many of the graph's it replaces.
  std::vector<int> inputs;
  std::vector<int> outputs;
  std::string bytes;
};

// The payload for the nodes from `first` on, for as long as XNNPACK has them.
std::optional<Payload> partition(const Graph& graph, size_t first);

}  // namespace wick::differential
