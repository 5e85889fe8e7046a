// Which 3x3 convolutions are better off with Winograd's method, and how they run.
#pragma once

#include "backends/cpu/lowering.h"

namespace wick::cpu {

// The side of each chosen convolution's tiles. Their filters grow, so the graph has one allowance for them all.
using WinogradTiles = std::unordered_map<const Node*, Index>;
WinogradTiles choose_winograd_tiles(Graph& graph, bool takes_signals);

// As a Quote counts.
double winograd_cost(const Node& node, Index tile);

// With the residual sum and the clamp that follow. Gives the node that has the result.
Node* lower_winograd(Graph& graph, Node* node, Index tile);
Node* lower_winograd_signal(Graph& graph, Node* node);

}  // namespace wick::cpu
