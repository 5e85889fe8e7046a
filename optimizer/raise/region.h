// A part of the graph that XNNPACK runs: a delegate whose payload is an xnnpack::Graph in memory.
#pragma once

#include "backends/xnnpack/region.h"
#include "optimizer/ir/graph.h"

namespace wick::optimizer {

// Its ports count the node's inputs, and then its outputs.
struct Region {
  static constexpr std::string_view kName = "region";
  void for_each_input(InputVisitor /*visit*/) {}

  const xnnpack::Graph* graph;
};

// The region is valid.
inline Node* insert_region(Graph& graph, Node* next, xnnpack::Graph region, const std::vector<Operand*>& inputs,
                           const std::vector<Operand*>& outputs) {
  const auto owner = std::make_shared<xnnpack::Graph>(std::move(region));
  Node* node = graph.insert_delegate(next, xnnpack::spec_of(*owner), owner, inputs, outputs);
  graph.explain(node, Region{owner.get()});
  return node;
}

}  // namespace wick::optimizer
