// The weights of a recurrent layer as its float32 products read them.
#pragma once

#include "kernels/gemm/gemm.h"
#include "portable_ops/recurrent/layer.h"

namespace wick::tuned {

struct ReadyLinear {
  Index depth = 0;
  Index columns = 0;
  const float* panels = nullptr;
  const float* rows = nullptr;  // The weight where it lies, if there are no panels.
  const float* bias = nullptr;  // Zeros if it has none.
};

using ReadyLinears = ReadyLinear[ops::Layer::kMaxDirections][ops::kLinearRoles];

// A call with a few rows, as in streaming, reads float32 weights in the file. Others read panels that the instruction
// keeps, and that are packed only once if the weights are constants.
Status ready_weights(Context& ctx, const ops::Layer& layer, ReadyLinears& ready);
void reserve_weights(Needs& needs, const ops::LayerSizes& sizes);

}  // namespace wick::tuned
