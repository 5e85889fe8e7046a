#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "backends/optimizer/passes/general/copies.h"
#include "backends/optimizer/passes/xnnpack/passes.h"
#include "backends/optimizer/passes/xnnpack/quantization.h"
#include "backends/optimizer/passes/xnnpack/recipes.h"

namespace wick::optimizer {
namespace {

class Growth {
 public:
  explicit Growth(Graph& graph) : graph_(graph), nodes_(graph.nodes()) {}

  void run() {
    for (const Node* node : nodes_) {
      if (region_of(*node) != nullptr || is_fed(*node)) admit(*node);
    }
    if (members_.empty()) return;
    for (auto node = nodes_.rbegin(); node != nodes_.rend(); ++node) {
      if (prepares_input(**node) && only_feeds_members(**node)) admit(**node);
      // XNNPACK copies what a view at its border would share.
      if ((*node)->is_reshape() && !only_feeds_members(**node)) members_.erase(*node);
    }
    for (const Node* node : nodes_) {
      if (node->is_reshape() && !is_fed(*node)) members_.erase(node);
    }
    merge();
  }

 private:
  void admit(const Node& node) {
    if (members_.contains(&node)) return;
    if (Recipe recipe = recipe_for(graph_, node)) members_.emplace(&node, std::move(recipe));
  }

  static bool prepares_input(const Node& node) {
    return node.is_reshape() || permutation_of(node) || quantization_of(node) || dequantization_of(node);
  }

  bool is_fed(const Node& node) const {
    return std::any_of(node.inputs.begin(), node.inputs.end(),
                       [&](const Operand* input) { return members_.contains(input->producer); });
  }

  bool only_feeds_members(const Node& node) const {
    const std::vector<Node*>& users = node.out()->users;
    return !node.out()->is_output &&
           std::all_of(users.begin(), users.end(), [&](const Node* user) { return members_.contains(user); });
  }

  // Members wait, and other nodes go ahead of them, until one of those needs a result.
  void merge() {
    for (Node* node : nodes_) {
      if (members_.contains(node)) {
        waiting_.push_back(node);
        awaited_.insert(node->outputs.begin(), node->outputs.end());
      } else if (std::any_of(node->inputs.begin(), node->inputs.end(),
                             [&](const Operand* input) { return awaited_.contains(input); })) {
        close_region(node);
      }
    }
    close_region(nullptr);
  }

  // Other nodes are better left to the fusions that follow, as are the sums along a transformer after a convolution.
  bool justifies_region(const Node& node) const {
    const auto has_other_order = [&](const Operand* input) {
      return rearranged_.contains(input) || !input->is_row_major();
    };
    return region_of(node) != nullptr || (!node.is_reshape() && !permutation_of(node) &&
                                          std::any_of(node.inputs.begin(), node.inputs.end(), has_other_order));
  }

  void close_region(Node* next) {
    const std::vector<Node*> members = std::exchange(waiting_, {});
    awaited_.clear();
    if (std::none_of(members.begin(), members.end(), [&](const Node* node) { return justifies_region(*node); })) return;
    RegionBuilder builder(graph_, rearranged_);
    for (const Node* member : members) std::exchange(members_[member], nullptr)(builder);
    builder.replace(members, next);
  }

  Graph& graph_;
  const std::vector<Node*> nodes_;
  std::unordered_map<const Node*, Recipe> members_;
  std::vector<Node*> waiting_;
  std::unordered_set<const Operand*> awaited_;
  Rearrangements rearranged_;
};

}  // namespace

void grow_regions(Graph& graph) { Growth(graph).run(); }

}  // namespace wick::optimizer
