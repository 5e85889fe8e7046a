// Writing new tokens into a key or value cache. Both are [batch, sequence, heads, head size].
#pragma once

#include <cstdint>

#include "runtime/context.h"
#include "runtime/tensor.h"

namespace wick::ops {

// Checks that `tokens` fit in `cache` from position `start` on, and gives the part of it that they go to.
Status find_cache_slots(Context& ctx, const Tensor& tokens, const Tensor& cache, int64_t start, View& slots);

}  // namespace wick::ops
