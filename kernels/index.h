// The integer type of sizes, strides and positions, and arithmetic on it.
#pragma once

#include <cstddef>

namespace wick {

using Index = std::ptrdiff_t;

inline constexpr int kMaxRank = 16;

// For count >= 0 and step > 0.
constexpr Index divide_up(Index count, Index step) { return count / step + (count % step != 0 ? 1 : 0); }
constexpr Index round_up(Index count, Index step) { return divide_up(count, step) * step; }

}  // namespace wick
