// As PyTorch computes it: x * scale + shift. The nodes that make the two depend on constants only, and fold away.
#include <algorithm>

#include "backends/optimizer/passes/fusion/matching.h"
#include "backends/optimizer/passes/fusion/passes.h"

namespace wick::optimizer {
namespace {

constexpr ScalarType kFloat32 = ScalarType::kFloat32;

bool has_constant_statistics(const Node& node) {
  const Operand& x = *node.argument(0);
  const auto is_per_channel = [&](const Operand* given) {
    return given->is_none() || (given->is_constant && given->dtype == kFloat32 && given->sizes == Sizes{x.size(1)});
  };
  return x.dtype == kFloat32 && node.out()->dtype == kFloat32 && x.rank() >= 2 && node.argument(6)->number() &&
         std::all_of(node.arguments.begin() + 1, node.arguments.begin() + 5, is_per_channel) &&
         std::all_of(node.outputs.begin() + 1, node.outputs.end(), is_unused);
}

}  // namespace

void spell_out_batch_norms(Graph& graph) {
  for (Node* node : graph.nodes()) {
    if (!node->is("aten::_native_batch_norm_legit_no_training.out") || !has_constant_statistics(*node)) continue;
    Operand* x = node->argument(0);
    Operand* weight = node->argument(1);
    Operand* bias = node->argument(2);
    Operand* out = node->out();
    const auto per_channel = [&](std::string_view name, std::vector<Argument> arguments) {
      arguments.emplace_back(graph.tensor(kFloat32, {x->size(1)}));
      return graph.insert(node, name, arguments)->out();
    };
    const int64_t once = 1;
    Operand* scale = per_channel("aten::rsqrt.out",
                                 {per_channel("aten::add.Scalar_out", {node->argument(4), node->argument(6), once})});
    if (!weight->is_none()) scale = per_channel("aten::mul.out", {scale, weight});
    Operand* offset = per_channel("aten::mul.out", {node->argument(3), scale});
    Operand* shift =
        bias->is_none() ? per_channel("aten::neg.out", {offset}) : per_channel("aten::sub.out", {bias, offset, once});

    Sizes column(x->rank() - 1, 1);
    column[0] = x->size(1);
    Operand* scaled =
        graph.insert(node, "aten::mul.out", {x, graph.reshape(node, scale, column), graph.tensor_like(*out)})->out();
    graph.replace(node, "aten::add.out", {scaled, graph.reshape(node, shift, column), once, out});
  }
}

}  // namespace wick::optimizer
