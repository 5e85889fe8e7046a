// What any target may want to know about a layer's weights, and about the int8 codes around it.
#pragma once

#include "optimizer/ir/operators.h"

namespace wick::optimizer {

// [outputs, inputs of a group, window...], or with `inputs_first`, [inputs, outputs of a group, window...].
struct Filter {
  explicit Filter(const Convolution& conv) : tensor(conv.weight), inputs_first(conv.transposed), groups(conv.groups) {}
  explicit Filter(const Linear& linear) : tensor(linear.weight), inputs_first(!linear.outputs_first) {}

  Index outputs() const { return inputs_first ? tensor->bound(1) * groups : tensor->bound(0); }
  Index group_inputs() const { return inputs_first ? tensor->bound(0) / groups : tensor->bound(1); }
  // Whether its elements already lie as write_channels_last() would lay them.
  bool is_channels_last() const;

  Operand* tensor;
  bool inputs_first;
  Index groups = 1;
};

// Writes a materialized filter of up to two windows as [outputs, window..., inputs of a group], each output's weights
// times its factor, if there are any. T is float or int8_t.
template <class T>
void write_channels_last(Workers workers, const Filter& filter, std::span<const T> factors, T* to);

// A filter that is dequantized, or only cast, from symmetric int8 codes.
struct CodedFilter {
  Filter codes;
  std::vector<float> scales;  // For each output.
};
std::optional<CodedFilter> codes_of(Graph& graph, const Filter& filter);
bool is_dequantized(const Operand& weight);

// The encoding that `x` was dequantized from, if nothing but views came after.
std::optional<Encoding> encoding_before(const Operand* x);
// The encoding that `x` is quantized to, if nothing but views and clamps come first, and nothing else uses it.
std::optional<Encoding> encoding_after(const Operand* x);

// Nulls are skipped.
bool are_floats(std::initializer_list<const Operand*> tensors);
bool is_bias(const Operand& row, Index outputs);
// Whether a linear layer works on rows of float32 that follow each other evenly.
bool is_fusable(const Linear& linear, const Operand& out);

}  // namespace wick::optimizer
