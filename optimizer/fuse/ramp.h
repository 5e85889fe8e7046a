// Describes index tensors that are made from arange, without computing them.
#pragma once

#include <optional>
#include <vector>

#include "optimizer/ir/graph.h"

namespace wick::optimizer {

// In row-major order, the elements are `offset` plus each axis's step times a counter, the last counter running
// fastest.
struct Ramp {
  struct Axis {
    Index size;  // Above 1. Only a bound if there is an `end`.
    int64_t step;
    Operand* end;  // Of the arange that sets its size at run time; null if that is fixed.
    bool end_is_size = false;

    bool operator==(const Axis&) const = default;
  };

  int64_t offset = 0;
  std::vector<Axis> axes;
};

// Empty unless the tensor is such a ramp, with no negative offset or step, and within int32.
std::optional<Ramp> ramp_of(Graph& graph, Operand* tensor);

}  // namespace wick::optimizer
