#include <map>

#include "backends/optimizer/passes/general/passes.h"

namespace wick::optimizer {
namespace {

// Equal for calls that give equal results.
using Key = std::vector<int64_t>;

int64_t address_of(const void* pointer) { return static_cast<int64_t>(reinterpret_cast<intptr_t>(pointer)); }

void add_layout(Key& key, const Operand& tensor) {
  key.insert(key.end(), {static_cast<int64_t>(tensor.dtype), tensor.dynamic ? 1 : 0, tensor.rank()});
  key.insert(key.end(), tensor.sizes.begin(), tensor.sizes.end());
  key.insert(key.end(), tensor.dim_order.begin(), tensor.dim_order.end());
}

void add_operand(Key& key, const Node& node, const Operand& operand) {
  constexpr Index kComparedByValue = 64;
  const bool stored = operand.is_tensor() && operand.is_constant && operand.producer == nullptr;
  key.insert(key.end(),
             {static_cast<int64_t>(operand.kind), stored ? 1 : 0, operand.number() ? 1 : 0, std::ssize(operand.items)});
  for (const Operand* item : operand.items) add_operand(key, node, *item);
  if (operand.producer == &node || stored) add_layout(key, operand);
  if (operand.producer == &node || operand.is_none() || operand.kind == Kind::kIntList || !operand.items.empty())
    return;

  if (stored && operand.nbytes() <= kComparedByValue) {
    for (Index i = 0; i < operand.nbytes(); ++i) key.push_back(static_cast<int64_t>(operand.data[i]));
  } else {
    key.push_back(operand.number() ? operand.literal.integer()
                                   : address_of(stored ? operand.data : static_cast<const void*>(&operand)));
  }
}

}  // namespace

void share_results(Graph& graph) {
  std::map<Key, Node*> first_calls;
  for (Node* node : graph.nodes()) {
    // A pinned node's inputs may change before the next call like it.
    if (node->erased || node->pinned || node->op == nullptr || !node->is_pure()) continue;
    Key key = {address_of(node->op), node->view_offset.value_or(-1)};
    for (const Operand* argument : node->arguments) add_operand(key, *node, *argument);
    Node*& first = first_calls[std::move(key)];
    if (first == nullptr || first->erased) {
      first = node;
      continue;
    }
    for (size_t i = 0; i < node->outputs.size(); ++i) graph.replace_uses(node->outputs[i], first->outputs[i]);
  }
}

}  // namespace wick::optimizer
