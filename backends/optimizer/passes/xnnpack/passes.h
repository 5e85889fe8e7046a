// The passes that decide what XNNPACK runs. A region is a delegate whose payload is an xnnpack::Graph in memory.
#pragma once

#include "backends/optimizer/graph.h"

namespace wick::optimizer {

// Turns the float32 nodes of XNNPACK payloads back into PyTorch's operators, and what is left of them into regions.
void open_delegates(Graph& graph);

// Makes a region of each convolution, with its padding and batch norm, of each linear layer with quantized weights,
// and of each linear layer or PReLU that a region feeds.
void hand_over_layers(Graph& graph);

// Merges regions with each other and with the operators around them, so that images stay channels-last.
void grow_regions(Graph& graph);

// Takes 3x3 convolutions out of the regions again, where Winograd's method is faster and its filters are affordable.
void use_winograd(Graph& graph);

}  // namespace wick::optimizer
