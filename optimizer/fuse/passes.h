// Rules that join canonical operators into larger ones, in float32. They know no spelling and no engine.
#pragma once

#include "optimizer/ir/graph.h"

namespace wick::optimizer {

// Makes one Stft of: padding, framing, a window, the transform, and then any transposition, dropping of last frames,
// and power or magnitude. Only the framing and the transform must be there.
void fuse_stft(Graph& graph);

// Makes one Istft of: a transposition, the inverse transform, a window, overlap-add, a slice, and division by the
// window's envelope. Only the transform and overlap-add must be there.
void fuse_istft(Graph& graph);

// Makes Attention of a product, scalings and masks in any order, a softmax and a product, with the views around them.
void fuse_attention(Graph& graph);

// Makes a Norm of each way to divide rows by their size or their spread, with its weight and bias.
void fuse_norms(Graph& graph);

// Makes a Linear of a product with one matrix, which is read from before any transposition or widening.
void fuse_linear(Graph& graph);

// Gives a Convolution the zero padding before it, and the scaling and shifting of channels after it.
void fuse_convolution(Graph& graph);
// Layers, sums, maxima and moves that stand between dequantizations and a quantization work on the codes.
void fuse_codes(Graph& graph);
// A pointwise convolution of enlarged images, or of several joined, runs before the enlarging.
void delay_resizing(Graph& graph);
// An activation goes before the reshapes and permutations between it and a convolution.
void hoist_activations(Graph& graph);

}  // namespace wick::optimizer
