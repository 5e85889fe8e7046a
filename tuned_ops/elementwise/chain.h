// What the optimizer hands to wick::elementwise, as the bytes of a constant: a chain of elementwise operators in one
// program, and the slices and permutations through which that reads its inputs.
#pragma once

#include <cstdint>

#include "kernels/elementwise/program.h"

namespace wick::tuned {

struct ViewStep {
  enum Kind : uint8_t { kSlice, kSelect, kPermute };

  Kind kind;
  uint8_t input;
  uint8_t order[kMaxRank];  // Of a permutation.
  int64_t dim;
  int64_t start;  // Or the position that is selected.
  int64_t end;
  int64_t step;
};

struct Chain {
  static constexpr int kMaxViewSteps = 16;

  int view_count;
  ViewStep views[kMaxViewSteps];  // In the order in which they apply.
  elementwise::Program program;
};

}  // namespace wick::tuned
