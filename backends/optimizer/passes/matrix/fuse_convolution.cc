#include <algorithm>

#include "backends/optimizer/passes/matrix/passes.h"
#include "backends/optimizer/passes/matrix/patterns.h"
#include "kernels/gemm/convolution.h"

namespace wick::optimizer {
namespace {

// The kernels count pixels in 32 bits.
constexpr Index kMostPixels = Index{1} << 29;
constexpr int64_t kLargestOption = 1 << 20;

bool is_image(const Operand& operand) {
  return operand.is_dense(ScalarType::kFloat32) && operand.rank() >= 3 && operand.numel() < kMostPixels;
}

bool is_small_list(const Operand* list) {
  const std::optional<Ints> numbers = list->integers();
  return numbers && std::all_of(numbers->begin(), numbers->end(), [](int64_t n) { return n < kLargestOption; });
}

bool transposes_by_steps(const Node& node) {
  const Operand& weight = *node.argument(1);
  const Ints stride = *node.argument(3)->integers();
  return weight.rank() == 3 && node.argument(5)->integers() == Ints{1} && stride.size() == 1 && stride[0] >= 1 &&
         stride[0] <= weight.size(2) && weight.size(2) <= kMostOverlap * stride[0] && weight.size(2) < kLargestOption;
}

}  // namespace

bool can_fuse_convolution(const Node& node) {
  if (!node.is("aten::convolution.out") || node.out()->is_constant) return false;
  const Operand& weight = *node.argument(1);
  const Operand* bias = node.argument(2);
  const std::optional<int64_t> transposed = node.argument(6)->integer();
  const int64_t groups = node.argument(8)->integer().value_or(0);
  if (!is_image(*node.argument(0)) || !is_image(weight) || !is_image(*node.out()) || weight.dynamic ||
      weight.numel() == 0 || !transposed || groups < 1 || groups > weight.size(0) ||
      !std::all_of(&node.arguments[3], &node.arguments[6], is_small_list)) {
    return false;
  }
  const Index outputs = *transposed != 0 ? weight.size(1) * static_cast<Index>(groups) : weight.size(0);
  return (bias->is_none() || (is_float(bias) && !bias->dynamic && bias->sizes == Sizes{outputs})) &&
         (*transposed == 0 || transposes_by_steps(node));
}

void fuse_convolution(Graph& graph) {
  for (Node* node : graph.nodes()) {
    if (!can_fuse_convolution(*node)) continue;
    const Activated activated = activation_of(node->out()).value_or(Activated{Activation::kNone, node});
    std::vector<Argument> arguments(node->arguments.begin(), node->arguments.end() - 1);
    arguments.insert(arguments.end(), {static_cast<int64_t>(activated.activation), activated.last->out()});
    graph.replace(activated.last, "wick::convolution", arguments);
  }
}

}  // namespace wick::optimizer
