// Replaces a delegate with its nodes: some as operators, and the stretches between those as regions.
#pragma once

#include "optimizer/raise/region.h"
#include "optimizer/raise/writer.h"

namespace wick::optimizer {

using xnnpack::Id;

// Give each node of source(), in order, to keep() or else write its result before the delegate. Then call finish().
class Unpacking {
 public:
  // Empty unless the delegate's arguments fit its valid graph at their bounds. It changes nothing yet.
  static std::optional<Unpacking> of(Graph& graph, Node* delegate, xnnpack::Graph source);

  const xnnpack::Graph& source() const { return source_; }
  const Sizes& bounds(Id id) const { return bounds_[id]; }

  void keep(const xnnpack::Node& node);
  // The row-major tensor that holds a value: a constant, an input or the result of an earlier node.
  Operand* read(Id id);
  // The tensor to write a node's result to.
  Operand* result(Id id);
  Writer writer() const { return {*graph_, delegate_}; }
  void finish();

 private:
  Unpacking(Graph& graph, Node* delegate, xnnpack::Graph source);
  bool follow_shapes();
  Operand* argument_of(const xnnpack::Port& port) const { return delegate_->call.arguments[port.position]; }
  std::vector<bool> needed_besides(const std::vector<xnnpack::Node>& nodes) const;
  void close_region();

  Graph* graph_;
  Node* delegate_;
  xnnpack::Graph source_;
  std::vector<Operand*> outputs_;  // One for each of the source's.
  // These have an entry for each operand of the source.
  std::vector<Sizes> bounds_;
  std::vector<bool> dynamic_;
  std::vector<Operand*> tensors_;

  std::vector<xnnpack::Node> kept_;  // Since the last region.
};

}  // namespace wick::optimizer
