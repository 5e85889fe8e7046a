// Writes the formulas of several nodes as one program.
#pragma once

#include <optional>
#include <vector>

#include "backends/optimizer/graph.h"
#include "tuned_ops/elementwise/chain.h"

namespace wick::optimizer {

struct WrittenChain {
  tuned::Chain chain{};
  std::vector<Operand*> inputs;
  bool drops_inputs = false;  // The program needs no tensor for some operand that only repeats its values.
};

// Whether the node is an elementwise operator that may be moved, and is not folded anyway.
bool has_formula(const Node* node);

// `nodes` have formulas and are in the order in which they run. The last gives the result. Empty if a formula declines,
// or if the chain is too large.
std::optional<WrittenChain> write_chain(Graph& graph, const std::vector<Node*>& nodes);

}  // namespace wick::optimizer
