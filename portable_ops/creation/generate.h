// Fills a tensor of any dtype from a function that computes one element.
#pragma once

#include <algorithm>

#include "portable_ops/support/convert.h"

namespace wick::ops {

// Stores element(i) at position i of `lane`, for i from `begin` up to `end`, in that order.
template <class Function>
void generate(Lane lane, Index begin, Index end, const Function& element) {
  using Result = decltype(element(begin));
  using T = std::conditional_t<std::is_same_v<Result, Wide>, double, Result>;
  T block[kBlockLength<T>];
  for (Index done = begin; done < end;) {
    const Index length = std::min(end - done, kBlockLength<T>);
    for (Index i = 0; i < length; ++i) block[i] = static_cast<T>(element(done + i));
    convert(lane.from(done), block, length);
    done += length;
  }
}

// All of a dense tensor, in memory order.
template <class Function>
void generate(Tensor& out, const Function& element) {
  generate(lane_of(out), 0, out.numel(), element);
}

}  // namespace wick::ops
