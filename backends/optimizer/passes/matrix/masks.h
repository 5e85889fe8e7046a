// Brings the masks of matched scores to the cheapest form that wick::attention takes.
#pragma once

#include <optional>

#include "backends/optimizer/passes/matrix/scores.h"

namespace wick::optimizer {

struct FusedMask {
  Operand* tensor = nullptr;
  Ints dims;  // Of the batch, the heads, the queries and the keys.
  std::optional<int64_t> causal_offset;
};

// Any nodes that this needs go before `product`, the second product of the attention.
FusedMask fuse_masks(Graph& graph, Node* product, const std::vector<Mask>& masks);

}  // namespace wick::optimizer
