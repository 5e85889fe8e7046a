// How each canonical operator becomes a call. Each function leaves a node alone if it is of another kind, or if its own
// call is as good.
#pragma once

#include <unordered_map>

#include "backends/cpu/stage.h"
#include "optimizer/place/target.h"

namespace wick::cpu {

using optimizer::Graph;
using optimizer::Node;

// These take in what follows the layer, and give the node that has its result.
Node* lower_linear(Graph& graph, Node* node, bool may_pack);
Node* lower_convolution(Graph& graph, Node* node);
Node* lower_pixel_convolution(Graph& graph, Node* node);
bool suits_pixels(const Node& node);

void lower_attention(Graph& graph, Node* node);
void lower_short_time(Graph& graph, Node* node);
void lower_pool(Graph& graph, Node* node);
void lower_resize(Graph& graph, Node* node);
void lower_repeated_columns(Graph& graph, Node* node);
void lower_gather(Graph& graph, Node* node);
void lower_codes(Graph& graph, Node* node);

// Where each node stands in the graph. A fused one has the place of the last that it replaced.
using Positions = std::unordered_map<const Node*, size_t>;

// A Norm, with the sum before it; a GroupNorm, whose last steps may then join a chain; a Softmax; or a mean of pixels.
void lower_statistics(Graph& graph, Node* node, Positions& positions);

// Turns elementwise operators that feed one another, and the views that feed them, into chains. Gives those
// that can be stages.
Stages lower_chains(Graph& graph);

Positions positions_of(const std::vector<Node*>& nodes);

}  // namespace wick::cpu
