#include <unordered_map>

#include "optimizer/ir/operators.h"
#include "optimizer/raise/passes.h"

namespace wick::optimizer {
namespace {

// Equal for calls that give equal results.
using Key = std::string;

void add(Key& key, std::initializer_list<int64_t> numbers) {
  key.append(reinterpret_cast<const char*>(numbers.begin()), numbers.size() * sizeof(int64_t));
}

int64_t address_of(const void* pointer) { return static_cast<int64_t>(reinterpret_cast<intptr_t>(pointer)); }

void add_operand(Key& key, const Node& node, const Operand& operand) {
  constexpr Index kComparedByValue = 64;
  const bool stored = operand.is_tensor() && operand.is_constant && operand.producer == nullptr;
  add(key, {std::ssize(operand.items) << 8 | static_cast<int>(operand.kind) << 2 | stored << 1 | !operand.number()});
  for (const Operand* item : operand.items) add_operand(key, node, *item);
  if (operand.producer == &node || stored) {
    add(key, {static_cast<int>(operand.dtype) << 8 | operand.rank() << 1 | operand.dynamic});
    for (int d = 0; d < operand.rank(); ++d) add(key, {int64_t{operand.bound(d)} << 8 | operand.dim_order[d]});
  }
  if (operand.producer == &node || operand.is_none() || operand.kind == Kind::kIntList || !operand.items.empty())
    return;

  if (stored && operand.nbytes() <= kComparedByValue) {
    key.append(reinterpret_cast<const char*>(operand.data), operand.nbytes());
  } else if (operand.kind == Kind::kString) {
    key.append(operand.literal.string()).push_back('\0');
  } else {
    add(key, {operand.number() ? operand.literal.integer()
                               : address_of(stored ? operand.data : static_cast<const void*>(&operand))});
  }
}

}  // namespace

void share_results(Graph& graph) {
  std::unordered_map<Key, Node*> first_calls;
  Key key;
  for (Node* node : graph.nodes()) {
    if (node->erased || node->call.op == nullptr || !node->is_pure() || !node->updates.empty()) continue;
    key.clear();
    // A meaning may rest on further outputs going unused.
    add(key, {address_of(node->call.op), node->outputs.size() > 1 && node->gives_only_first_output()});
    for (const Operand* argument : node->call.arguments) add_operand(key, *node, *argument);
    Node*& first = first_calls[key];
    if (first == nullptr || first->erased) {
      first = node;
      continue;
    }
    for (size_t i = 0; i < node->outputs.size(); ++i) graph.replace_uses(node->outputs[i], first->outputs[i]);
  }
}

}  // namespace wick::optimizer
