// The limits by which the tuned engine lays out its work memory. They are the same for every instruction set.
#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/fft/plan.h"

namespace wick::fft {

inline constexpr Index kMostLanes = 16;

// The largest Extent::buffer at which a line in each lane still pays. Longer ones overflow the caches.
inline constexpr int64_t kLongestInLanes = 8193;

constexpr int64_t whole_vectors(int64_t count) { return (count + kMostLanes - 1) / kMostLanes * kMostLanes; }

// Of the squarest matrix that any smooth length up to `buffer` makes. Its sides differ by at most one radix.
inline int64_t longest_side(int64_t buffer) {
  return static_cast<int64_t>(std::sqrt(static_cast<double>(buffer * kLargestRadix))) + 1;
}

// A buffer with room for a vector's worth of extra columns.
inline int64_t long_buffer(int64_t buffer) { return whole_vectors(buffer + kMostLanes * longest_side(buffer)); }

}  // namespace wick::fft
