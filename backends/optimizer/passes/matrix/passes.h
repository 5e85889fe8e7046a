// The passes that put matrix products on the tuned kernels.
#pragma once

#include "backends/optimizer/graph.h"

namespace wick::optimizer {

// Puts casts around products, convolutions, softmax and layer norm of 16-bit floats, so that the float32 passes take
// them. fuse_linear then reads its weights through their cast.
void widen_halves(Graph& graph);

// Turns product, scaling, masks, softmax and product into wick::attention, which also takes over the slices and
// permutations around them, and the repetition of keys and values for grouped queries.
void fuse_attention(Graph& graph);

// Turns a product with a matrix into wick::linear, with its transposition, bias, activation and residual.
void fuse_linear(Graph& graph);

// Turns a convolution and its activation into wick::convolution.
void fuse_convolution(Graph& graph);
bool can_fuse_convolution(const Node& node);

}  // namespace wick::optimizer
