// Gives a node of a payload its operands as float32, whatever they are stored as.
#pragma once

#include "optimizer/raise/unpacking.h"

namespace wick::optimizer {

// Whether fuse_codes, or a target, will find integer arithmetic again in this node with quantized operands.
bool has_integer_form(const xnnpack::Graph& source, const xnnpack::Node& node);

class Conversions {
 public:
  Conversions(Graph& graph, Unpacking& unpacking, const xnnpack::Node& node)
      : graph_(graph), unpacking_(unpacking), node_(node) {}

  // The filter of a convolution is [outputs, inputs of a group, height, width], and stays where it is.
  Operand* read_floats(size_t input) const;
  // `write` is given a float32 tensor for the result.
  void write_floats(FunctionRef<void(Operand*)> write) const;

 private:
  const xnnpack::Operand& given(size_t input) const { return unpacking_.source().input(node_, input); }
  Operand* floats_like(const Operand& other) const;
  Operand* read_bias() const;
  Operand* read_nibbles() const;

  Graph& graph_;
  Unpacking& unpacking_;
  const xnnpack::Node& node_;
};

}  // namespace wick::optimizer
