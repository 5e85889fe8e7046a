// Reads a layer's constants, and lays them out for XNNPACK.
#pragma once

#include "backends/optimizer/passes/xnnpack/regions.h"

namespace wick::optimizer {

// The filter of a convolution or a linear layer: [outputs, inputs of a group, window...], or with `inputs_first`,
// [inputs, outputs of a group, window...].
struct Filter {
  Index outputs() const { return inputs_first ? tensor->size(1) * groups : tensor->size(0); }
  Index group_inputs() const { return inputs_first ? tensor->size(0) / groups : tensor->size(1); }

  Operand* tensor;
  bool inputs_first = false;
  Index groups = 1;
};

// x * factor + offset, for each channel.
struct ChannelMap {
  std::vector<float> factors;
  std::vector<float> offsets;
};

// The elements of a float32 constant of sizes [count], or `missing` for each if it is None.
std::optional<std::vector<float>> channel_values(Graph& graph, Operand* operand, Index count, float missing);
// Of a batch norm with constant statistics, of which only the first result is used.
std::optional<ChannelMap> channel_map_of(Graph& graph, const Node& node);

// These are not valid if the filter cannot be computed.
xnnpack::Operand float_filter(Graph& graph, const Filter& filter, const std::vector<float>& factors);
// Empty unless the filter is dequantized from symmetric int8 codes, with one scale or one for each output.
std::optional<xnnpack::Operand> int8_filter(Graph& graph, const Filter& filter);

template <class T>
xnnpack::Operand constant_of(const std::vector<T>& values, Type type = Type::kFloat32) {
  static_assert(sizeof(T) == sizeof(float));
  return constant_of(View(ScalarType::kFloat32, values.data(), Sizes{std::ssize(values)}), type);
}

}  // namespace wick::optimizer
