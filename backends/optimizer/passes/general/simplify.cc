#include <algorithm>

#include "backends/optimizer/passes/general/copies.h"
#include "backends/optimizer/passes/general/passes.h"

namespace wick::optimizer {
namespace {

bool same_layout(const Operand& a, const Operand& b) {
  return a.dtype == b.dtype && a.sizes == b.sizes && a.dynamic == b.dynamic &&
         (a.dim_order == b.dim_order || (a.is_row_major() && b.is_row_major()));
}

bool is_whole_slice(const Node& node) {
  const Operand& x = *node.argument(0);
  const std::optional<int64_t> dim = node.argument(1)->integer();
  if (!dim || *dim < -x.rank() || *dim >= x.rank()) return false;
  const Operand& start = *node.argument(2);
  const Operand& end = *node.argument(3);
  return (start.is_none() || start.integer() == 0) &&
         (end.is_none() || end.integer() >= x.size(static_cast<int>(*dim))) && node.argument(4)->integer() == 1;
}

bool is_identity(const Node& node) {
  static constexpr std::string_view kCopies[] = {"aten::clone.out",
                                                 "aten::alias_copy.out",
                                                 "aten::detach_copy.out",
                                                 "aten::lift_fresh_copy.out",
                                                 "aten::_to_copy.out",
                                                 "dim_order_ops::_clone_dim_order.out",
                                                 "dim_order_ops::_to_dim_order_copy.out"};
  if (node.outputs.size() != 1 || node.arguments.size() < 2 || !node.argument(0)->is_tensor() ||
      !node.out()->is_tensor() || !same_layout(*node.argument(0), *node.out())) {
    return false;
  }
  if (const std::optional<Ints> dims = permutation_of(node)) return std::is_sorted(dims->begin(), dims->end());
  if (node.is("aten::slice_copy.Tensor_out")) return is_whole_slice(node);
  if (node.is(Graph::kView)) return !node.out()->dynamic;
  return std::any_of(std::begin(kCopies), std::end(kCopies), [&](std::string_view name) { return node.is(name); });
}

Node* join_permutations(Graph& graph, Node* node) {
  std::optional<Ints> outer = permutation_of(*node);
  const Node* first = outer ? node->argument(0)->producer : nullptr;
  const std::optional<Ints> inner = first != nullptr ? permutation_of(*first) : std::nullopt;
  if (!inner) return node;
  for (int64_t& dim : *outer) dim = (*inner)[dim];
  return graph.replace(node, "aten::permute_copy.out", {first->argument(0), *outer, node->out()});
}

Node* reshape_to_view(Graph& graph, Node* node) {
  const bool expands = node->is("aten::expand_copy.out");
  if (!expands && !node->is("aten::view_copy.out") && !regrouping_of(*node)) return node;
  Operand* x = node->argument(0);
  Operand* out = node->out();
  if (!x->is_dense(out->dtype) || !out->is_row_major() || x->numel() != out->numel() || !may_share_memory(*node))
    return node;
  if (!x->dynamic && !out->dynamic)
    return graph.replace(node, Graph::kView, {x, Ints(out->sizes.begin(), out->sizes.end()), out});
  if (!expands && !node->is("aten::view_copy.out")) return node;

  // An expansion that grows nothing at the bounds grows nothing at any size that the export allowed, and the view
  // refuses other sizes.
  Operand* sizes = node->argument(1);
  const auto inferred = std::count_if(sizes->items.begin(), sizes->items.end(),
                                      [](const Operand* size) { return size->integer() == -1; });
  return expands && inferred > 0 ? node : graph.replace(node, Graph::kView, {x, sizes, out});
}

Node* join_views(Graph& graph, Node* node) {
  const Node* first = node->is(Graph::kView) ? node->argument(0)->made_by(Graph::kView) : nullptr;
  if (first == nullptr || !first->is_reshape() || first->out()->dynamic || first->argument(0)->dynamic) return node;
  return graph.replace(node, Graph::kView, {first->argument(0), node->argument(1), node->out()});
}

}  // namespace

void simplify(Graph& graph) {
  for (Node* node : graph.nodes()) {
    node = join_views(graph, reshape_to_view(graph, join_permutations(graph, node)));
    if (is_identity(*node) && may_share_memory(*node)) graph.replace_uses(node->out(), node->argument(0));
  }
}

}  // namespace wick::optimizer
