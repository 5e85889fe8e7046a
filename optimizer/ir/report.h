// What the optimizer did with a method, and why. The texts are static.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "optimizer/ir/extent.h"

namespace wick::optimizer {

struct Report {
  // A product, a convolution, attention or a short-time transform.
  struct Layer {
    int32_t instruction;  // In the file.
    std::string_view kind;
    Sizes bounds;  // Of its result.
    std::string_view engine;
    std::string_view refusal;  // Why another target did not take it, if one was asked and declined.
  };

  // Something that a rule recognised in part, and left alone.
  struct Miss {
    int32_t instruction;
    std::string_view rule;
    std::string_view reason;
  };

  std::vector<Layer> layers;
  std::vector<Miss> misses;
  std::string fallback;  // Why the method, or a part of it, runs as written. Usually empty.
};

}  // namespace wick::optimizer
