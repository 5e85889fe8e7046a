// Takes some sequences of a layer through all their steps in one direction. Dtypes, strides and packing end here: the
// arithmetic sees dense rows of the compute type.
#pragma once

#include <cstdint>

#include "portable_ops/recurrent/layer.h"

namespace wick::ops {

// Neighbouring sequences in one direction. Groups do not depend on each other.
struct Group {
  // Number `task` of a layer that has `groups` in each direction.
  Group(const LayerSizes& sizes, Index groups, Index task);

  Index direction;
  Index first;
  Index sequences;
};

// That of one direction.
class Arithmetic {
 public:
  // outputs = inputs × weightᵀ + bias
  virtual void apply(LinearRole role, const void* inputs, Index rows, void* outputs) = 0;
  virtual void update(const CellRow<void>& row) = 0;

 protected:
  ~Arithmetic() = default;
};

// The input's product does not depend on the state, so it is made for as many steps at once as have `most_rows` rows.
// That is no less than the group's sequences.
void sweep(const Layer& layer, const Group& group, Index most_rows, Arithmetic& arithmetic, std::byte* scratch);

int64_t sweep_bytes(const LayerSizes& sizes, Index most_sequences, Index most_rows);

// The multiply-adds of a group, as far as that matters to Workers.
Index sweep_cost(const LayerSizes& sizes, Index groups);

}  // namespace wick::ops
