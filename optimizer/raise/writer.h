// Writes the simple canonical operators as calls, so that what a rule adds can always run, and fold if it is constant.
// It names operators by their records, so the linker keeps exactly those.
#pragma once

#include "optimizer/ir/operators.h"

namespace wick::optimizer {

// Each function gives the result. With `out` it writes that tensor, and otherwise a new one.
class Writer {
 public:
  // Nodes go before `next`, or with null at the end.
  Writer(Graph& graph, Node* next) : graph_(graph), next_(next) {}

  // The result of a function of one operand, or of two, is like `a`.
  Operand* map(const Map& map, Operand* out = nullptr) const;
  Operand* map(Function function, Operand* a, Operand* b = nullptr, Operand* out = nullptr) const {
    return map({function, a, b}, out);
  }
  // In the same dim order.
  Operand* copy(Operand* x, Operand* out = nullptr) const;
  Operand* permute(Operand* x, const Ints& order, Operand* out = nullptr) const;
  // Both tensors are row-major.
  Operand* reshape(Operand* x, const Inputs& sizes, Operand* out) const;
  Operand* reshape(Operand* x, const Sizes& sizes) const;
  Operand* unsqueeze(Operand* x, int dim) const;
  Operand* squeeze(Operand* x, int dim, Operand* out) const;
  Operand* slice(Operand* x, int dim, int64_t start, int64_t end, Operand* out) const;
  // With zeros. The dimension has a fixed size.
  Operand* pad(Operand* x, int dim, Index before, Index after) const;
  Operand* pick(Operand* x, const Inputs& indices, Operand* out) const;
  Operand* softmax(Operand* x, int dim, Operand* out) const;
  // The call of `node`, which has one result, on another first input.
  Operand* repeat(const Node& node, Operand* x, Operand* out) const;

  // Only for this folder. The arguments are those of the operator's schema.
  Operand* call(const Operator& op, const std::vector<Argument>& arguments) const;

 private:
  Graph& graph_;
  Node* next_;
};

// Whether an arrangement moves no byte: it only adds, drops or moves dimensions of size 1, or undoes a dim order.
bool keeps_bytes_in_order(const Rearrange& rearrange, const Operand& out);

}  // namespace wick::optimizer
