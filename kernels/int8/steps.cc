#include "kernels/int8/for_speed.h"
// The pragma must come first.
#include "kernels/int8/steps.h"

namespace wick::int8 {

int32_t scaled_by_whole_product(uint32_t sum, int32_t multiplier, int32_t shift) {
  constexpr int64_t kHalf = int64_t{1} << 30;
  constexpr int64_t kLimit = int64_t{1} << 24;
  int64_t product = int64_t{static_cast<int32_t>(sum)} * multiplier;
  if (shift < 0) {
    // Rounding twice only moves the point at which the second rounding turns.
    product += product < -kHalf ? -kHalf : kHalf;
    shift = -shift;
  }
  return static_cast<int32_t>(std::clamp(((product >> (shift - 1)) + 1) >> 1, -kLimit, kLimit));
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
