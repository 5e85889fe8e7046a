#include <algorithm>
#include <unordered_map>

#include "optimizer/ir/operators.h"
#include "optimizer/plan/passes.h"

namespace wick::optimizer {
namespace {

// A folded tensor stays in memory for good, where a computed one shares the arena. Tables, masks and envelopes are
// worth that; a huge expansion of a small constant is not.
constexpr Index kGrowthAllowance = Index{16} << 20;
constexpr Index kTotalGrowthAllowance = Index{256} << 20;

}  // namespace

void fold_constants(Graph& graph) {
  // How many stored bytes each computed constant comes from, roughly, and whether the way there is affordable.
  std::unordered_map<const Operand*, Index> source_bytes;
  std::unordered_map<const Operand*, bool> affordable;
  const std::vector<Node*> nodes = graph.nodes();
  for (const Node* node : nodes) {
    Index sources = 0;
    bool all_affordable = true;
    for (const Operand* input : node->inputs) {
      if (!input->is_tensor() || !input->is_constant) continue;
      sources = std::max(sources, input->producer != nullptr ? source_bytes[input] : input->nbytes());
      all_affordable &= input->producer == nullptr || affordable[input];
    }
    for (const Operand* output : node->outputs) {
      if (node->as<Decode>() != nullptr) sources = output->nbytes();  // Weights are not worth decoding on each call.
      source_bytes[output] = sources;
      affordable[output] = all_affordable && output->nbytes() <= sources + 4 * kGrowthAllowance;
    }
  }

  // From the end, so that only what is still needed is computed.
  Index total_growth = 0;
  for (auto at = nodes.rbegin(); at != nodes.rend(); ++at) {
    for (Operand* output : std::vector<Operand*>((*at)->outputs)) {
      const Index growth = std::max<Index>(output->nbytes() - source_bytes[output], 0);
      if ((*at)->erased || !output->is_constant || !output->is_used() || !affordable[output] ||
          growth > kGrowthAllowance || total_growth + growth > kTotalGrowthAllowance ||
          graph.materialize(output) == nullptr) {
        continue;
      }
      total_growth += growth;
      graph.detach(output);
    }
  }
}

}  // namespace wick::optimizer
