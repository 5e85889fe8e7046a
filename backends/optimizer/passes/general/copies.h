// Recognises operators that copy bytes without reordering them.
#pragma once

#include <optional>
#include <vector>

#include "backends/optimizer/graph.h"

namespace wick::optimizer {

// For a valid permute_copy, transpose_copy or t_copy: the input dimension that each output dimension comes from.
std::optional<Ints> permutation_of(const Node& node);

// For a copy that only adds, drops or moves dimensions of size 1: the same, with -1 for a new dimension.
std::optional<Ints> regrouping_of(const Node& node);

// Whether the output may share the memory of the first argument. The caller keeps outputs after state has changed.
bool may_share_memory(const Node& node);

}  // namespace wick::optimizer
