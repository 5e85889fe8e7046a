// The largest and smallest elements, for the operators that need them on their way.
#pragma once

#include <limits>

#include "portable_ops/reduce/reduction.h"

namespace wick::ops {

enum class Extreme : uint8_t { kMin, kMax };

// What every value of T equals or beats.
template <class T>
constexpr T weakest(Extreme extreme) {
  using Limits = std::numeric_limits<T>;
  if constexpr (Limits::has_infinity) {
    return extreme == Extreme::kMax ? -Limits::infinity() : Limits::infinity();
  } else {
    return extreme == Extreme::kMax ? Limits::lowest() : Limits::max();
  }
}

// NaN wins. The results are cast to the dtype of `out`.
Status find_extremes(Context& ctx, const Tensor& x, Reduction reduction, Extreme extreme, Tensor& out);

}  // namespace wick::ops
