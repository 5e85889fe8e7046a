#include "backends/optimizer/passes/matrix/passes.h"
#include "backends/optimizer/passes/matrix/patterns.h"

namespace wick::optimizer {
namespace {

std::optional<int64_t> only_number(const Operand& list, int64_t least) {
  const std::optional<Ints> numbers = list.integers();
  const bool valid = numbers && numbers->size() == 1 && numbers->front() >= least && numbers->front() < (1 << 20);
  return valid ? std::optional(numbers->front()) : std::nullopt;
}

bool is_signal(const Operand& operand) { return operand.is_dense(ScalarType::kFloat32) && operand.rank() == 3; }

}  // namespace

void fuse_conv1d(Graph& graph) {
  for (Node* node : graph.nodes()) {
    if (!node->is("aten::convolution.out") || node->argument(6)->integer() != 0 || node->out()->is_constant) continue;
    Operand* x = node->argument(0);
    Operand* weight = node->argument(1);
    Operand* bias = node->argument(2);
    const std::optional<int64_t> stride = only_number(*node->argument(3), 1);
    const std::optional<int64_t> padding = only_number(*node->argument(4), 0);
    const std::optional<int64_t> dilation = only_number(*node->argument(5), 1);
    const int64_t groups = node->argument(8)->integer().value_or(0);
    if (!is_signal(*x) || !is_signal(*weight) || !is_signal(*node->out()) || weight->dynamic || weight->numel() == 0 ||
        !stride || !padding || !dilation || groups < 1 || weight->size(0) % groups != 0) {
      continue;
    }
    if (!bias->is_none() && (!is_float(bias) || bias->dynamic || bias->sizes != Sizes{weight->size(0)})) continue;

    const Activated activated = activation_of(node->out()).value_or(Activated{Activation::kNone, node});
    graph.replace(activated.last, "wick::conv1d",
                  {x, weight, bias, *stride, *padding, *dilation, groups, static_cast<int64_t>(activated.activation),
                   activated.last->out()});
  }
}

}  // namespace wick::optimizer
