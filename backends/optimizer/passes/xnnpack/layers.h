// Recognises the convolutions, linear layers and PReLUs whose weights are constant.
#pragma once

#include "backends/optimizer/passes/xnnpack/weights.h"

namespace wick::optimizer {

struct Layer {
  xnnpack::Node node;  // Without its operands.
  Operand* x;
  Filter filter;
  std::vector<float> bias;
  std::vector<float> factors;  // For the filter, from a batch norm.
  Node* last;                  // Its result is the layer's.
};

// With the zero padding before it and the batch norm after it. One along a single dimension has a height of 1.
std::optional<Layer> convolution_of(Graph& graph, Node* node);
// With the transposition of its weights.
std::optional<Layer> linear_of(Graph& graph, Node* node);

struct Prelu {
  Operand* x;  // An image.
  std::vector<float> slopes;
};

std::optional<Prelu> prelu_of(Graph& graph, Node* node);

}  // namespace wick::optimizer
