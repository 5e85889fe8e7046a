#include <algorithm>

#include "optimizer/raise/passes.h"
#include "optimizer/raise/writer.h"

namespace wick::optimizer {
namespace {

// Each of these computes 16-bit floats in float32 and rounds once, so the casts change no result.
constexpr std::string_view kComputedWide[] = {
    "aten::addmm.out",  "aten::baddbmm.out", "aten::bmm.out",      "aten::convolution.out",
    "aten::linear.out", "aten::mm.out",      "aten::_softmax.out", "aten::native_layer_norm.out",
};

bool can_widen(const Node& node) {
  if (node.call.op == nullptr || node.outputs.empty() || node.is_constant()) return false;
  const ScalarType dtype = node.out()->dtype;
  const auto is_alike = [&](const Operand* argument) { return !argument->is_tensor() || argument->dtype == dtype; };
  return (dtype == ScalarType::kFloat16 || dtype == ScalarType::kBFloat16) &&
         std::count(std::begin(kComputedWide), std::end(kComputedWide), node.name()) > 0 &&
         std::all_of(node.call.arguments.begin(), node.call.arguments.end(), is_alike);
}

}  // namespace

void widen_halves(Graph& graph) {
  for (Node* node : graph.nodes()) {
    if (node->erased || !can_widen(*node)) continue;
    const Writer writer(graph, node);
    const std::vector<Operand*> outputs = node->outputs;
    const size_t first_output = node->call.arguments.size() - outputs.size();
    std::vector<Argument> arguments;
    for (Operand* argument : node->call.arguments) {
      Operand* wide = argument->is_tensor() ? graph.tensor_like(*argument) : argument;
      if (wide != argument) wide->dtype = ScalarType::kFloat32;
      if (wide != argument && arguments.size() < first_output) writer.map(Function::kCast, argument, nullptr, wide);
      arguments.emplace_back(wide);
    }
    const std::vector<Operand*> results = graph.insert(node, *node->call.op, arguments)->outputs;
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (outputs[i]->is_used()) writer.map(Function::kCast, results[i], nullptr, outputs[i]);
    }
    graph.erase_if_unused(node);
  }
}

}  // namespace wick::optimizer
