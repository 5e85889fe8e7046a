#include <algorithm>
#include <unordered_map>

#include "optimizer/plan/memory_plan.h"
#include "optimizer/plan/passes.h"
#include "optimizer/raise/writer.h"

namespace wick::optimizer {
namespace {

class Settlement {
 public:
  explicit Settlement(Graph& graph) : graph_(graph), nodes_(graph.nodes()) {}

  void run() {
    for (Node* node : nodes_) {
      for (size_t i = 0; i < node->updates.size(); ++i) make_way(node, node->updates[i].input);
      for (const Node::Update& update : node->updates) lodge(update.result, node->inputs[update.input], 0);
      if (node->view_offset) lodge(node->out(), node->inputs[0], *node->view_offset);
    }
    // The caller keeps its outputs while state changes, and writing a stretch's results back may overwrite its inputs.
    for (size_t i = 0; i < graph_.outputs.size(); ++i) {
      Operand* output = graph_.outputs[i];
      if (output->is_tensor() && (output->root()->is_state || output->root()->borrowed))
        graph_.replace_uses(output, copy(nullptr, output), [](const Node* user, size_t) { return user == nullptr; });
    }
    for (Node* node : nodes_) rejoin_versions(*node);
  }

 private:
  void lodge(Operand* tensor, Operand* source, Index offset) {
    tensor->host = source->root();
    tensor->offset = source->offset + offset;
    guests_[tensor->host].push_back(tensor);
  }

  Operand* copy(Node* next, Operand* x) {
    Operand* made = Writer(graph_, next).copy(x);
    made->is_constant = false;
    return made;
  }

  bool is_later(const Node* user, const Node* node) {
    if (positions_.empty()) {
      for (const Node* each : nodes_) positions_.emplace(each, positions_.size());
    }
    const auto found = positions_.find(user);
    return found != positions_.end() && found->second > positions_[node];
  }

  void make_way(Node* node, size_t target) {
    Operand* root = node->inputs[target]->root();
    // A rule may have dropped the copy that the file made for this update.
    if (!node->updates_state && (root->is_state || is_stored(*root))) {
      graph_.replace_uses(node->inputs[target], copy(node, node->inputs[target]),
                          [&](const Node* user, size_t link) { return user == node && link == target; });
      return;
    }
    const auto needs_old_value = [&](const Node* user, size_t link) {
      return user == node ? link != target && link < node->inputs.size() : user == nullptr || is_later(user, node);
    };
    std::vector<Operand*> destroyed = std::exchange(guests_[root], {});
    destroyed.push_back(root);
    for (Operand* tensor : destroyed) {
      bool is_needed = tensor->is_output;
      for (size_t i = 0; i < tensor->users.size(); ++i) is_needed |= needs_old_value(tensor->users[i], tensor->uses[i]);
      if (is_needed) graph_.replace_uses(tensor, copy(node, tensor), needs_old_value);
    }
  }

  // To the executor, a tensor that an operator updates in place is one value before and after.
  void rejoin_versions(Node& node) {
    const std::vector<Operand*>& arguments = node.call.arguments;
    for (const Node::Update& update : node.updates) {
      if (std::count(arguments.begin(), arguments.end(), update.result) > 0) continue;
      node.updates_state = true;  // So that it stays, though nothing seems to use it.
      graph_.replace_uses(update.result, node.inputs[update.input]);
    }
  }

  Graph& graph_;
  const std::vector<Node*> nodes_;
  std::unordered_map<const Node*, size_t> positions_;
  std::unordered_map<const Operand*, std::vector<Operand*>> guests_;  // Since the host's last update.
};

}  // namespace

void update_in_place(Graph& graph) {
  for (Node* node : graph.nodes()) {
    const auto* assign = node->as<Assign>();
    if (assign == nullptr || !node->updates_state || assign->target->dynamic) continue;
    std::vector<Node*> patches;
    Operand* at = assign->source;
    for (; at != assign->target && at->producer != nullptr && same_layout(*at, *assign->target) &&
           at->producer->patches && at->producer->updates.empty() && patches.size() < kDeepestLook;
         at = at->producer->inputs[0]) {
      patches.push_back(at->producer);
    }
    if (at != assign->target) continue;
    for (Node* patch : patches) {
      patch->updates = {{0, patch->out()}};
      patch->updates_state = true;
    }
    node->updates_state = false;
    graph.replace_uses(node->out(), assign->source);
  }
}

void settle_updates(Graph& graph) { Settlement(graph).run(); }

}  // namespace wick::optimizer
