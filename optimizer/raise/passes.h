// Brings a lifted graph to canonical operators. Only this folder knows how ATen and XNNPACK spell things.
#pragma once

#include "optimizer/ir/graph.h"

namespace wick::optimizer {

// Turns the float32 nodes of XNNPACK payloads into operators, and what is left of them into regions.
void open_delegates(Graph& graph);

// Does the same for the quantized layers of those regions, and for the sums and moves between them: each becomes the
// float operator, between dequantizations and a quantization.
void open_quantized_regions(Graph& graph);

// Puts casts around products, convolutions, softmax and layer norm of 16-bit floats, so that float32's rules take them.
void widen_halves(Graph& graph);

// Gives each call its meaning, and works out what is known of dynamic sizes. Splits become slices, and a batch norm
// with constant statistics a product and a sum. What has no canonical form stays an opaque call.
void explain_calls(Graph& graph);

// Drops copies that change nothing, joins permutations and clamps, and turns copies that only reshape into views.
void simplify(Graph& graph);

// Reads a grid of rows and columns in two steps, of which the second copies whole rows. Bicubic upsampling is exported
// as 16 such grids, which share their first steps.
void split_indices(Graph& graph);

// Computes only once what the graph asks for twice.
void share_results(Graph& graph);

// Finds GELU, SiLU, hardswish, PReLU and the variants of softmax where they are spelled out.
void recognise_activations(Graph& graph);

}  // namespace wick::optimizer
