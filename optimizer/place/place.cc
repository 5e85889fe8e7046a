#include <algorithm>
#include <unordered_set>

#include "optimizer/ir/codes.h"
#include "optimizer/place/target.h"
#include "optimizer/raise/passes.h"
#include "optimizer/raise/writer.h"

namespace wick::optimizer {
namespace {

// For each element. Leaving costs more, since what follows is likely to want that layout back.
constexpr double kCostOfEntering = 1;
constexpr double kCostOfLeaving = 2;

}  // namespace

void place(Graph& graph, std::span<Target* const> targets) {
  std::unordered_set<const Operand*> in_own_layout;
  for (Node* node : graph.nodes()) {
    if (node->erased || !node->meaning || node->is_constant()) continue;
    double entering = 0;
    double leaving = 0;
    for (const Operand* input : node->inputs) {
      if (input->is_tensor() && !input->is_constant)
        (in_own_layout.contains(input) ? leaving : entering) += static_cast<double>(input->numel());
    }
    Target* winner = nullptr;
    Quote best;
    for (Target* target : targets) {
      Quote quote = target->quote(*node);
      quote.cost += quote.has_own_layout ? entering * kCostOfEntering : leaving * kCostOfLeaving;
      if (!quote.refusal.empty()) node->refusal = quote.refusal;
      if (quote.cost > best.cost) continue;
      winner = target;
      best = quote;
    }
    const std::vector<Operand*> results = winner->take(node)->outputs;
    if (best.has_own_layout) in_own_layout.insert(results.begin(), results.end());
  }
  for (Target* target : targets) {
    // Changes of layout between neighbours cancel.
    if (target == targets.back() && !in_own_layout.empty()) simplify(graph);
    graph.tidy();
    target->finish();
  }
}

double multiply_adds(const Node& node) {
  const auto elements = [](const Operand* tensor) { return static_cast<double>(tensor->numel()); };
  if (const auto* conv = node.as<Convolution>())
    return (conv->transposed ? elements(conv->x) : elements(node.out())) * elements(conv->weight) /
           static_cast<double>(conv->weight->bound(0));
  if (const auto* linear = node.as<Linear>()) return elements(node.out()) * static_cast<double>(linear->inputs());
  return node.outputs.empty() ? 0 : elements(node.out());
}

void report_engine(Graph& graph, const Node& node, std::string_view engine) {
  if (node.as<Linear>() != nullptr || node.as<Convolution>() != nullptr || node.as<Product>() != nullptr ||
      node.as<CodedLayer>() != nullptr || node.as<Attention>() != nullptr || node.as<Stft>() != nullptr ||
      node.as<Istft>() != nullptr) {
    graph.report().layers.push_back({node.origin, node.meaning.name(), node.out()->bounds(), engine, node.refusal});
  }
}

Node* turn_channels(Graph& graph, Node* node) {
  Convolution conv = *node->as<Convolution>();
  Operand* out = node->out();
  Ints order = ascending(out->rank());
  std::rotate(order.begin() + 1, conv.channels_last ? order.end() - 1 : order.begin() + 2, order.end());
  const Writer writer(graph, node);
  conv.x = writer.permute(conv.x, order);
  conv.channels_last = !conv.channels_last;
  Node* turned = graph.insert(node, conv, {graph.tensor_of(out->dtype, arranged(out->shape, order), out->dynamic)});
  turned->refusal = node->refusal;
  writer.permute(turned->out(), inverse_of(order), out);
  graph.erase_if_unused(node);
  return turned;
}

}  // namespace wick::optimizer
