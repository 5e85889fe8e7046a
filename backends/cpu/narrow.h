// Which layers run on the kernels for narrow weights, and how they become calls.
#pragma once

#include <map>

#include "backends/cpu/narrow_layer.h"
#include "optimizer/place/precision.h"

namespace wick::cpu {

class NarrowLowering {
 public:
  struct Options {
    Precision precision = Precision::kFloat32;
    bool takes_dequantized = true;  // Otherwise layers whose weights are dequantized int8 are left to another target.
    bool uses_winograd = true;
  };

  NarrowLowering(Graph& graph, Options options) : graph_(graph), options_(options) {}

  bool suits(const Node& node) const { return plan_for(node, false).has_value(); }
  // Gives the node that has the result, or null if the layer does not suit.
  Node* lower(Node* node, bool may_pack);

 private:
  // Of rounded activations: in their own order, with the channels moved last, or with a scale for each block.
  enum class Form : uint8_t { kRows, kPixels, kBlocks };

  struct Plan {
    optimizer::Convolution layer;  // Without windows for a linear one.
    StoredWeight weight;
    const quantized::Kernel* kernel = nullptr;  // Null if it is depthwise.
    const Round* round = nullptr;
    const Dequantize* dequantize = nullptr;
    bool packs_for_rows = false;  // Its codes meet many rows, and may have a copy in the format that is best for those.
  };

  std::optional<Plan> plan_for(const Node& node, bool may_pack) const;
  bool choose_for_codes(Plan& plan, bool may_pack) const;
  std::optional<Plan> plan_for_floats(const optimizer::Convolution& layer, bool inputs_first) const;
  bool suits_winograd(const Plan& plan, const Operand& out) const;
  // Gives the sums of the columns, if the activations have zero points.
  std::vector<int32_t> pack(const Plan& plan, const Operand& out, NarrowLayer& op);
  void round_input(const Plan& plan, NarrowLayer& op);

  Graph& graph_;
  Options options_;
  Index winograd_bytes_ = 0;
  // Layers that read one tensor share its codes.
  std::map<std::pair<const Operand*, Form>, std::pair<Operand*, Rounded>> rounded_;
};

}  // namespace wick::cpu
