// A layer's weights as kernels/quantized reads them, however the file stores them.
#pragma once

#include "backends/cpu/fused.h"
#include "kernels/quantized/layer.h"

namespace wick::cpu {

// [outputs, inputs of a group, window...], with known elements.
struct StoredWeight {
  // Empty unless the weight of the layer, which is not transposed, comes from codes that the kernels can take.
  static std::optional<StoredWeight> of_codes(Graph& graph, const optimizer::Convolution& layer, bool inputs_first);

  bool has_nibbles() const { return panels && panels->format == quantized::Format::kInt4; }
  bool has_groups() const { return panels && panels->scales.groups > 1; }

  Sizes shape;
  Operand* elements;  // int8 or float32 in any dim order, or the codes of the panels.
  std::optional<quantized::Weights> panels;
  Operand* panel_scales = nullptr;
  std::vector<float> scales;  // For each output, unless it has groups. Floats may have none.
};

struct PackedWeights {
  quantized::Weights in(const Frame& frame) const;
  // Without scales. `address_of` gives null for an input that is absent.
  quantized::Weights at(FunctionRef<const void*(const Input&)> address_of) const;

  Input codes, scales;
  quantized::Format format{};
  Index depth = 0;
  Index lanes = 0, excess_parts = 0;
  Input excess_places, excess_codes;  // The first holds the starts, and then the rows.
  WICK_INPUTS(codes, scales, excess_places, excess_codes)
};

// Whether a kernel for its format can read it in the file.
bool is_ready(const StoredWeight& weight, Index groups);
// For that kernel, and with scales if it needs them. What is ready stays where it is.
PackedWeights pack_for(Graph& graph, const quantized::Kernel& kernel, const StoredWeight& weight, Index groups);
// For the kernel of kInt8InParts. Empty if so much is in excess that another is faster.
std::optional<PackedWeights> pack_in_parts(Graph& graph, const quantized::Kernel& kernel, const StoredWeight& weight,
                                           Index groups);
// These two also give the sum of each output's codes. The first gives null if some filter's codes are too large.
Operand* pack_for_winograd(Graph& graph, const StoredWeight& weight, std::vector<int32_t>& sums);
Operand* pack_depthwise(Graph& graph, const StoredWeight& weight, std::vector<int32_t>& sums);

// The `column_sums` of quantized::Results. Floats are given as their bits.
std::vector<int32_t> sum_columns(Graph& graph, const quantized::Kernel& kernel, const PackedWeights& packed,
                                 Index groups, Index filters);

}  // namespace wick::cpu
