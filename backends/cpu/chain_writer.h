// Writes the formulas of several nodes as one program.
#pragma once

#include "kernels/elementwise/program.h"
#include "optimizer/ir/operators.h"

namespace wick::cpu {

struct WrittenChain {
  elementwise::Program program;
  std::vector<optimizer::Operand*> inputs;
  bool drops_inputs = false;  // The program needs no tensor for some operand that only repeats one value.
};

// Whether the node is an elementwise operator, and is not folded anyway.
bool has_formula(const optimizer::Node* node);

// `nodes` have formulas and are in the order in which they run. The last gives the result. Empty if a formula declines,
// or if the chain is too large.
std::optional<WrittenChain> write_chain(optimizer::Graph& graph, const std::vector<optimizer::Node*>& nodes);

}  // namespace wick::cpu
