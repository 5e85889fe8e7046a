#include <algorithm>

#include "backends/optimizer/passes/fusion/passes.h"

namespace wick::optimizer {
namespace {

// A row of the result must fill enough lanes.
constexpr Index kFewestPositions = 4;
constexpr Index kMostElements = Index{1} << 26;

// The number for the last dimension, or 0 if that is not known or not small.
int64_t along_width(const Operand* list) {
  const Ints numbers = list->integers().value_or(Ints());
  return !numbers.empty() && numbers.back() < kMostElements ? std::max<int64_t>(numbers.back(), 0) : 0;
}

void fuse_pool(Graph& graph, Node* node, int64_t rank, bool takes_maxima) {
  Operand* x = node->argument(0);
  Operand* out = node->out();
  if (!x->is_dense(ScalarType::kFloat32) || !out->is_dense(ScalarType::kFloat32) || out->is_constant ||
      x->rank() == 0 || out->rank() != x->rank() || out->size(-1) < kFewestPositions || x->size(-1) > kMostElements) {
    return;
  }
  const int64_t kernel = along_width(node->argument(1));
  const int64_t dilation = takes_maxima ? along_width(node->argument(4)) : 1;
  const bool has_small_stride = node->argument(2)->items.empty() || along_width(node->argument(2)) != 0;
  if (kernel == 0 || dilation == 0 || kernel * dilation > x->size(-1) || !has_small_stride) return;

  std::vector<Argument> arguments = {x, rank, node->argument(1), node->argument(2), node->argument(3)};
  if (takes_maxima) {
    if (!node->gives_only_first_output()) return;
    arguments.insert(arguments.end(), {node->argument(4), node->argument(5), false, out});
  } else {
    if (!node->argument(6)->is_none()) return;
    arguments.insert(arguments.end(), {std::nullopt, node->argument(4), node->argument(5), out});
  }
  graph.replace(node, "wick::pool", arguments);
}

}  // namespace

void fuse_pools(Graph& graph) {
  for (Node* node : graph.nodes()) {
    if (node->is("aten::max_pool2d_with_indices.out")) fuse_pool(graph, node, 2, true);
    if (node->is("aten::max_pool3d_with_indices.out")) fuse_pool(graph, node, 3, true);
    if (node->is("aten::avg_pool2d.out")) fuse_pool(graph, node, 2, false);
    if (node->is("aten::avg_pool3d.out")) fuse_pool(graph, node, 3, false);
  }
}

}  // namespace wick::optimizer
