// The passes that join elementwise operators and reductions, so that a tensor is read and written once.
#pragma once

#include "backends/optimizer/graph.h"

namespace wick::optimizer {

// Turns RMSNorm and layer norm over the last dimension, spelled out or not, into wick::norm with their weight and bias.
void fuse_norms(Graph& graph);

// Joins a softmax with the operators that put zeros in its fully masked rows.
void fuse_safe_softmax(Graph& graph);

// Moves the sum that feeds a wick::norm into it.
void fuse_residuals(Graph& graph);

// Turns the shifting and scaling that end a batch, group or instance norm into operators that can join a chain.
void spell_out_channel_norms(Graph& graph);

// Turns elementwise operators that feed one another, and the slices and permutations that feed them, into
// wick::elementwise. Lets their results overwrite an input.
void fuse_elementwise(Graph& graph);

// Turns average pooling, and max pooling whose indices are not used, into wick::pool.
void fuse_pools(Graph& graph);

}  // namespace wick::optimizer
