// The operators that can join a region, and how each does.
#pragma once

#include <functional>

#include "backends/optimizer/passes/xnnpack/region_builder.h"

namespace wick::optimizer {

// Adds one node to a region, and defines its results there.
using Recipe = std::function<void(RegionBuilder&)>;

// Each is empty for a node that it does not take. The last two are given only nodes with a float32 result.
Recipe recipe_for(Graph& graph, const Node& node);
Recipe elementwise_recipe(Graph& graph, const Node& node);
Recipe shape_recipe(const Node& node);

}  // namespace wick::optimizer
