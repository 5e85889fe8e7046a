#include <algorithm>

#include "backends/optimizer/passes/general/passes.h"

namespace wick::optimizer {
namespace {

constexpr std::string_view kIndex = "aten::index.Tensor_out";

bool is_static_positions(const Operand& index) {
  return index.is_dense(ScalarType::kInt64) && !index.dynamic && index.numel() > 0;
}

// As in x[..., rows[:, None], columns], on the last two dimensions of a static tensor.
bool picks_a_grid(const Node& node) {
  if (!node.is(kIndex) || node.out()->is_constant) return false;
  const Operand& x = *node.argument(0);
  const std::vector<Operand*>& indices = node.argument(1)->items;
  if (x.dynamic || x.rank() < 2 || std::ssize(indices) != x.rank() ||
      !std::all_of(indices.begin(), indices.end() - 2, [](const Operand* index) { return index->is_none(); })) {
    return false;
  }
  const Operand& rows = *indices.end()[-2];
  const Operand& columns = *indices.back();
  Sizes grid(x.sizes.begin(), x.sizes.end() - 2);
  grid.insert(grid.end(), {rows.numel(), columns.numel()});
  return is_static_positions(rows) && is_static_positions(columns) && rows.sizes == Sizes{rows.numel(), 1} &&
         columns.rank() == 1 && rows.numel() >= x.size(-2) && node.out()->sizes == grid;
}

}  // namespace

void split_indices(Graph& graph) {
  for (Node* node : graph.nodes()) {
    if (!picks_a_grid(*node)) continue;
    Operand* x = node->argument(0);
    Operand* rows = node->argument(1)->items.end()[-2];
    std::vector<Operand*> indices(x->rank(), nullptr);
    indices.back() = node->argument(1)->items.back();
    Sizes sizes = x->sizes;
    sizes.back() = indices.back()->numel();
    Operand* widened = graph.insert(node, kIndex, {x, indices, graph.tensor(x->dtype, sizes)})->out();

    indices.pop_back();
    indices.back() = graph.reshape(node, rows, {rows->numel()});
    graph.replace(node, kIndex, {widened, indices, node->out()});
  }
}

}  // namespace wick::optimizer
