// The passes that put float32 matrix products on the tuned kernels.
#pragma once

#include "backends/optimizer/graph.h"

namespace wick::optimizer {

// Turns product, scaling, masks, softmax and product into wick::attention, which also takes over the slices and
// permutations around them, and the repetition of keys and values for grouped queries.
void fuse_attention(Graph& graph);

// Turns a product with a matrix into wick::linear, with its transposition, bias, activation and residual.
void fuse_linear(Graph& graph);

// Turns a convolution along one dimension, and its activation, into wick::conv1d.
void fuse_conv1d(Graph& graph);

}  // namespace wick::optimizer
