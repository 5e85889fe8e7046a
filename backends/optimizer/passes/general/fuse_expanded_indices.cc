#include <utility>

#include "backends/optimizer/passes/general/passes.h"

namespace wick::optimizer {
namespace {

constexpr size_t kIndexArgument = 2;

// The second of each pair takes the sizes to expand to, and then the arguments of the first.
constexpr std::pair<std::string_view, std::string_view> kFusions[] = {
    {"aten::gather.out", "wick::gather"},
    {"aten::scatter.src_out", "wick::scatter"},
    {"aten::scatter_add.out", "wick::scatter_add"},
    {"aten::scatter_reduce.two_out", "wick::scatter_reduce"},
};

// A repetition is an expansion if it repeats only dimensions of size 1.
bool only_expands(const Node& repeat) {
  const Operand& x = *repeat.argument(0);
  const Operand& out = *repeat.out();
  const std::optional<Ints> counts = repeat.argument(1)->integers();
  if (x.dynamic || out.dynamic || !counts || std::ssize(*counts) != x.rank() || out.rank() != x.rank()) return false;
  for (int d = 0; d < x.rank(); ++d) {
    if (out.size(d) != (x.size(d) == 1 ? (*counts)[d] : x.size(d)) || (x.size(d) != 1 && (*counts)[d] != 1))
      return false;
  }
  return true;
}

// The sizes to which `index` expands its producer's first argument. Null if it is no expansion.
Operand* expanded_sizes(Graph& graph, const Operand& index) {
  if (const Node* expand = index.made_by("aten::expand_copy.out")) return expand->argument(1);
  const Node* repeat = index.made_by("aten::repeat.out");
  if (repeat == nullptr || !only_expands(*repeat)) return nullptr;
  return graph.operand(Ints(index.sizes.begin(), index.sizes.end()));
}

}  // namespace

void fuse_expanded_indices(Graph& graph) {
  for (Node* node : graph.nodes()) {
    for (const auto& [plain, fused] : kFusions) {
      if (!node->is(plain) || node->out()->is_constant) continue;
      const Operand& index = *node->argument(kIndexArgument);
      Operand* sizes = expanded_sizes(graph, index);
      if (sizes == nullptr) continue;
      std::vector<Operand*> arguments = node->arguments;
      arguments[kIndexArgument] = index.producer->argument(0);
      arguments.insert(arguments.begin(), sizes);
      graph.replace(node, fused, {arguments.begin(), arguments.end()});
    }
  }
}

}  // namespace wick::optimizer
