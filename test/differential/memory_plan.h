// Places a method's tensors in its arena.
#pragma once

#include <map>
#include <vector>

#include "test/support/program_builder.h"

namespace wick::differential {

// What the instructions do not tell.
struct MemoryNeeds {
  std::multimap<int, int> aliases;  // From a tensor to those whose bytes it may stand for.
  std::vector<int> lasting;         // State.
};

// With `reuse`, a tensor takes the first place that is free while it lives, which may have been an input's.
void plan_memory(test::MethodSketch& method, const MemoryNeeds& needs, bool reuse);

}  // namespace wick::differential
