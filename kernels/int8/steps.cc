#include "kernels/int8/for_speed.h"
// The pragma must come first.
#include "kernels/int8/steps.h"

namespace wick::int8 {

int32_t scaled_by_whole_product(uint32_t sum, int32_t multiplier, int32_t shift) {
  constexpr int32_t kLimit = 1 << 30;
  const int64_t product = int64_t{static_cast<int32_t>(sum)} * multiplier;
  if (shift > 0) return static_cast<int32_t>(std::clamp<int64_t>(((product >> (shift - 1)) + 1) >> 1, -kLimit, kLimit));
  const auto once = static_cast<uint32_t>((product + (1 << 30)) >> 31);
  const int32_t halves = static_cast<int32_t>(once - (once >> 31)) >> (-shift - 32);
  return (halves >> 1) + (halves & 1);
}

int8_t requantize(uint32_t sum, const Scaling& scaling, const Output& output) {
  return clamped(scaled(sum, scaling) + output.zero_point, output);
}

uint32_t dot(const int8_t* x, int32_t zero_point, const int8_t* weights, Index count) {
  uint32_t sum = 0;
  for (Index i = 0; i < count; ++i) sum += (x[i] - zero_point) * weights[i];
  return sum;
}

}  // namespace wick::int8
