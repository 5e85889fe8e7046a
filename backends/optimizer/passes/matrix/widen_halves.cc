#include <algorithm>

#include "backends/optimizer/passes/matrix/passes.h"
#include "backends/optimizer/passes/matrix/patterns.h"

namespace wick::optimizer {
namespace {

// Each of these computes 16-bit floats in float32 and rounds once, so the casts change no result.
constexpr std::string_view kComputedWide[] = {
    "aten::addmm.out",  "aten::baddbmm.out", "aten::bmm.out",      "aten::convolution.out",
    "aten::linear.out", "aten::mm.out",      "aten::_softmax.out", "aten::native_layer_norm.out",
};

bool can_widen(const Node& node) {
  if (std::none_of(std::begin(kComputedWide), std::end(kComputedWide), [&](auto name) { return node.is(name); }) ||
      !is_half(node.out()) || node.out()->is_constant) {
    return false;
  }
  return std::all_of(node.arguments.begin(), node.arguments.end(), [&](const Operand* argument) {
    return !argument->is_tensor() || argument->dtype == node.out()->dtype;
  });
}

}  // namespace

void widen_halves(Graph& graph) {
  for (Node* node : graph.nodes()) {
    if (!can_widen(*node)) continue;
    const auto cast = [&](Operand* from, Operand* to) { graph.insert(node, kCast, {from, false, std::nullopt, to}); };
    const std::vector<Operand*> outputs = node->outputs;
    const size_t first_output = node->arguments.size() - outputs.size();
    std::vector<Argument> arguments;
    for (Operand* argument : node->arguments) {
      Operand* wide = argument->is_tensor() ? graph.tensor_like(*argument) : argument;
      if (wide != argument) wide->dtype = ScalarType::kFloat32;
      if (wide != argument && arguments.size() < first_output) cast(argument, wide);
      arguments.emplace_back(wide);
    }
    const std::vector<Operand*> results = graph.insert(node, node->name(), arguments)->outputs;
    for (size_t i = 0; i < outputs.size(); ++i) cast(results[i], outputs[i]);
    graph.erase_if_unused(node);
  }
}

}  // namespace wick::optimizer
