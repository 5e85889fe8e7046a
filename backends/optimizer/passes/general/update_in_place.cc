#include <algorithm>
#include <unordered_map>

#include "backends/optimizer/passes/general/passes.h"

namespace wick::optimizer {
namespace {

using Positions = std::unordered_map<const Node*, size_t>;

// The operator that makes a node's change in its first argument, and takes the same arguments but the output.
std::string_view in_place_form(const Node& node) {
  if (node.name() == "aten::index_put.out") return "aten::index_put_";
  return node.name() == "aten::slice_scatter.out" ? "wick::slice_scatter_" : "";
}

// Whether `put` and `copy` are the last nodes to use the cache's memory, and `put` uses it only as its first argument.
bool are_last_uses(const Operand& cache, const Node& put, const Node& copy, const Positions& positions) {
  if (std::count(cache.users.begin(), cache.users.end(), &put) != 1) return false;
  for (std::vector<const Operand*> views = {&cache}; !views.empty();) {
    const Operand* view = views.back();
    views.pop_back();
    for (const Node* user : view->users) {
      if (user->view_offset && user->argument(0) == view) views.push_back(user->out());
      const bool expected = view == &cache && (user == &put || user == &copy);
      const auto position = positions.find(user);
      if (!expected && (position == positions.end() || position->second >= positions.find(&put)->second)) return false;
    }
  }
  return true;
}

bool is_updated(const Operand& tensor) {
  return std::any_of(tensor.users.begin(), tensor.users.end(), [&](const Node* user) {
    return std::find(user->updated.begin(), user->updated.end(), &tensor) != user->updated.end() ||
           (user->view_offset && user->argument(0) == &tensor && is_updated(*user->out()));
  });
}

}  // namespace

void update_in_place(Graph& graph) {
  const std::vector<Node*> nodes = graph.nodes();
  Positions positions;
  for (const Node* node : nodes) positions.emplace(node, positions.size());

  for (Node* copy : nodes) {
    if (copy->erased || copy->name() != "aten::copy_") continue;
    Operand* cache = copy->argument(0);
    Operand* changed = copy->argument(1);
    Node* put = changed->producer;
    if (put == nullptr || in_place_form(*put).empty() || put->argument(0) != cache || cache->root() != cache) continue;
    const bool same_layout = changed->dtype == cache->dtype && changed->sizes == cache->sizes &&
                             changed->dim_order == cache->dim_order && changed->dynamic == cache->dynamic;
    if (!same_layout || is_updated(*changed) || !are_last_uses(*cache, *put, *copy, positions)) continue;

    graph.insert(put, in_place_form(*put), {put->arguments.begin(), put->arguments.end() - 1});
    graph.erase(copy);
    graph.replace_uses(changed, cache);
  }
}

}  // namespace wick::optimizer
