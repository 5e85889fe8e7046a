// From a seed to a graph. The same compiler always makes the same one.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "test/differential/graph.h"

namespace wick::differential {

// A graph's kind says which pattern it starts with, and which may follow.
std::vector<std::string_view> kinds();
std::string_view kind_of(uint64_t seed);

Graph generate(uint64_t seed);

}  // namespace wick::differential
