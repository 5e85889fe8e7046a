// The canonical operators that can join a region, and how each does.
#pragma once

#include <functional>

#include "backends/xnnpack/target/region_builder.h"

namespace wick::optimizer {

// Adds one node to a region, and defines its results there.
using Recipe = std::function<void(RegionBuilder&)>;

// Each is empty for a node that it does not take.
Recipe elementwise_recipe(Graph& graph, const Node& node);
Recipe shape_recipe(const Node& node);
Recipe image_recipe(const Node& node);

struct LayerOffer {
  Recipe recipe;
  std::string_view refusal;
  bool is_quantized = false;
};

// A convolution along one dimension gets a recipe too, but needs a second before that can be followed.
LayerOffer layer_recipe(Graph& graph, const Node& node);

// A float32 tensor of a rank and a size that XNNPACK takes.
bool is_float_tensor(const Operand* operand);

// The sizes of a reshape to `out`, with a 0 for the one that may vary. Empty if more may.
Sizes reshape_sizes(const Operand& out);

}  // namespace wick::optimizer
