// Describes a lowered graph to XNNPACK.
#pragma once

#include <xnnpack.h>

#include <array>
#include <memory>

#include "backends/xnnpack/graph.h"

namespace wick::xnnpack {

template <auto kDelete>
struct Deleter {
  void operator()(auto* object) const { kDelete(object); }
};

using Subgraph = std::unique_ptr<xnn_subgraph, Deleter<xnn_delete_subgraph>>;

// Operands keep their ids. The subgraph points at the graph's constants.
Status define_subgraph(const Graph& graph, Subgraph& subgraph, Diagnostic& error);

// Turns a failure into "XNNPACK could not <action>: <reason>".
Status check(xnn_status status, const char* action, Diagnostic& error);

std::array<size_t, kMaxDims> to_sizes(const Dims& dims);

}  // namespace wick::xnnpack
