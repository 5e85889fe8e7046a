// What an engine offers the optimizer.
#pragma once

#include "optimizer/ir/operators.h"

namespace wick::optimizer {

struct Quote {
  static Quote declined(std::string_view reason = {}) { return {.refusal = reason}; }

  double cost = INFINITY;  // In multiply-adds of a product at full speed.
  // It works on tensors in a layout of its own, such as channels-last, which costs a copy to enter and to leave.
  bool has_own_layout = false;
  std::string_view refusal;  // For a node of a kind that the target does take.
};

class Target {
 public:
  virtual Quote quote(const Node& node) = 0;
  // Is given the nodes that it has won, in order, each right after its quote. It may take in some that follow, and
  // gives the last.
  virtual Node* take(Node* node) = 0;
  // Replaces what is left of those with calls. A node that it leaves after all goes to the last target.
  virtual void finish() = 0;

 protected:
  ~Target() = default;
};

// Gives each node to the target that is cheapest, with the changes of layout that its inputs would need. The last
// target takes anything.
void place(Graph& graph, std::span<Target* const> targets);

// Of a layer, at its bounds. For anything else, the elements of its result.
double multiply_adds(const Node& node);
// Enters the node in the report, if it is a layer.
void report_engine(Graph& graph, const Node& node, std::string_view engine);

// Replaces a convolution with one whose channels are last, or first, between permutations. Gives the new one.
Node* turn_channels(Graph& graph, Node* node);

}  // namespace wick::optimizer
