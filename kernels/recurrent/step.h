// The vectorised parts of one step of a recurrent layer, in float32.
#pragma once

#include "kernels/recurrent/cell.h"

namespace wick {

// out = row × B + bias, where B has been through pack_panels.
struct RowProduct {
  const float* row;
  const float* panels;
  const float* bias;
  float* out;
  Index depth;
  Index columns;
  // A B that is too large for the cache still has its end there after one product, so every other one starts there.
  bool from_the_end;
};

struct StepKernels {
  // A tile of gemm has too few sums in one row to keep the multipliers busy. This takes several panels at once.
  void (*multiply_row)(const RowProduct& product);
  void (*update)(const CellRow<float>& row);
};

const StepKernels& step_kernels();

}  // namespace wick
