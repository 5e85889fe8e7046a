// What follows a layer element by element, for a target that can do it while the result is in the cache.
#pragma once

#include <utility>

#include "optimizer/ir/operators.h"

namespace wick::optimizer {

// Each function takes the next node if that is of its kind, and all that uses the result so far.
class Tail {
 public:
  explicit Tail(Node* layer) : last_(layer) {}

  // Its result is the layer's.
  Node* last() const { return last_; }

  // The sizes of the last of some reshapes. Empty if there is none.
  Inputs take_reshapes();
  Activation take_activation();
  // The bounds, which are infinite if there is none.
  std::pair<float, float> take_clamp();
  // The other operand of a sum, if `fits` accepts it and it cannot change the shape. Else null.
  Operand* take_addend(FunctionRef<bool(const Operand& addend, const Operand& result)> fits);

 private:
  const Map* next_map() const;
  void advance() { last_ = last_->out()->sole_user(); }

  Node* last_;
};

}  // namespace wick::optimizer
