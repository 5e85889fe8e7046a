// XNNPACK as a target. The nodes that it takes merge into regions, within which images stay channels-last.
#pragma once

#include "backends/xnnpack/target/recipes.h"
#include "optimizer/place/target.h"

namespace wick::optimizer {

class XnnpackTarget final : public Target {
 public:
  explicit XnnpackTarget(Graph& graph) : graph_(graph) {}

  Quote quote(const Node& node) override;
  Node* take(Node* node) override;
  void finish() override;

 private:
  Recipe recipe_for(const Node& node) const;
  Node* take_signal(Node* node);
  void drop_views_at_borders(const std::vector<Node*>& nodes);
  bool make_region(const std::vector<Node*>& members, Node* next);
  void close_group(const std::vector<Node*>& members, Node* next);

  Graph& graph_;
  Recipe quoted_;
  std::unordered_map<const Node*, Recipe> members_;
};

}  // namespace wick::optimizer
