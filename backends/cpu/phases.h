// A convolution as plain ones, and its weights as their kernels read them.
#pragma once

#include "kernels/pixels/convolution.h"
#include "optimizer/ir/operators.h"

namespace wick::cpu {

// A transposed convolution has a phase for each remainder that a result's place can leave by the strides. Any other has
// only one.
struct Phase {
  // Tap t of an axis is number first + t * step of the layer's.
  struct Taps {
    Index first = 0, step = 1;
  };

  Index count() const { return axes[0].taps * axes[1].taps * axes[2].taps; }

  std::array<pixels::Axis, 3> axes;  // Without the numbers of pixels, positions and results.
  std::array<Taps, 3> taps;
  Index first_weight = 0;
};

// With one channel and one filter in each group.
bool is_plain_depthwise(const optimizer::Convolution& conv);

std::vector<Phase> phases_of(const optimizer::Convolution& conv);

// Scaled by the layer's factors. Its weight has been materialized.
optimizer::Operand* pack_weights(optimizer::Graph& graph, const optimizer::Convolution& conv,
                                 const std::vector<Phase>& phases);

}  // namespace wick::cpu
