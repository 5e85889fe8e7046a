// Places a graph's tensors in one arena, so that those that are never alive together share bytes.
#pragma once

#include <cstdint>
#include <unordered_map>

#include "optimizer/ir/graph.h"

namespace wick::optimizer {

struct MemoryPlan {
  uint64_t size = 0;
  std::unordered_map<const Operand*, uint64_t> offsets;  // Of every root that is neither stored nor shared.
};

// Whether the tensor's elements stay where they are, in the file, in the optimizer's memory or in a borrowed value.
inline bool is_stored(const Operand& tensor) {
  return tensor.borrowed || (tensor.is_constant && tensor.producer == nullptr);
}

// After settle_updates().
MemoryPlan plan_memory(const Graph& graph);

}  // namespace wick::optimizer
