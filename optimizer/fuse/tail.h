// What follows a layer element by element, for a target that can do it while the result is in the cache.
#pragma once

#include <utility>

#include "optimizer/ir/operators.h"

namespace wick::optimizer {

// clamp(activation(result) + residual)
struct Ending {
  Activation activation = Activation::kNone;
  float slope = 0;  // Of a leaky ReLU, unless it has `slopes`: one, or one for each channel.
  Input slopes, residual;
  float low = -INFINITY, high = INFINITY;
  WICK_INPUTS(slopes, residual)
};

// Each function takes the next node if that is of its kind, and all that uses the result so far.
class Tail {
 public:
  explicit Tail(Node* layer) : last_(layer) {}

  // Its result is the layer's.
  Node* last() const { return last_; }

  // The sizes of the last of some reshapes. Empty if there is none.
  Inputs take_reshapes();
  Activation take_activation();  // One that has no parameters.
  // The bounds, which are infinite if there is none.
  std::pair<float, float> take_clamp();
  // The other operand of a sum, if `fits` accepts it and it cannot change the shape. Else null.
  using Fits = FunctionRef<bool(const Operand& addend, const Operand& result)>;
  Operand* take_addend(Fits fits);
  // `channels` is a dimension, counted from the end.
  Ending take_ending(int channels, Fits fits);

 private:
  Node* next_like_result() const;
  void take_leak(int channels, Ending& ending);
  const Map* next_map() const;
  void advance() { last_ = last_->out()->sole_user(); }

  Node* last_;
};

}  // namespace wick::optimizer
