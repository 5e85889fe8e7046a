// The steps that all versions of the loops share: visiting windows, and turning a sum into a code.
#pragma once

#include "kernels/int8/int8.h"

namespace wick::int8 {

// The part of one window that lies within the image.
struct Patch {
  const int8_t* corner;  // Its first pixel.
  Index first_tap;       // That pixel's place in the kernel, counted row by row.
  Index rows;
  Index columns;
  Index row_step;  // In codes.
  Index column_step;
};

[[gnu::always_inline]] inline Patch patch_at(const Window& window, const int8_t* x, const Taps& down,
                                             const Taps& across) {
  const Index row = window.across.input * window.channels;
  // A step that is never taken could overflow.
  return {x + down.position * row + across.position * window.channels,
          down.first * window.across.kernel + across.first,
          across.count > 0 ? down.count : 0,
          across.count,
          down.count > 1 ? window.down.dilation * row : 0,
          (across.count > 1 ? window.across.dilation : 1) * window.channels};
}

// In the order of the output's pixels.
template <class Body>
void for_each_patch(const Window& window, const int8_t* x, const Body& body) {
  for (Index row = 0; row < window.down.output; ++row) {
    const Taps down = window.down.taps(row);
    for (Index column = 0; column < window.across.output; ++column) {
      body(patch_at(window, x, down, window.across.taps(column)));
    }
  }
}

// Calls `body` with the first of each kSize channels, of which there are at least so many. The last group may reach
// back into the one before it, which is quicker than taking the rest one by one.
template <Index kSize, class Body>
[[gnu::always_inline]] inline void for_each_group(Index channels, const Body& body) {
  for (Index at = 0; at < channels; at += kSize) body(std::min(at, channels - kSize));
}

[[gnu::always_inline]] inline int8_t clamped(int32_t code, const Output& output) {
  return static_cast<int8_t>(std::max(output.low, std::min(code, output.high)));
}

// From this shift on, the product's upper word is enough. That is a scale below a quarter, as nearly every layer has.
inline constexpr int32_t kUpperWordShift = 33;

// For any shift. It stops at 2^30, far beyond any code.
int32_t scaled_by_whole_product(uint32_t sum, int32_t multiplier, int32_t shift);

[[gnu::always_inline]] inline int32_t scaled_by_upper_word(uint32_t sum, int32_t multiplier, int32_t shift) {
  const auto upper = static_cast<int32_t>(int64_t{static_cast<int32_t>(sum)} * multiplier >> 32);
  return ((upper >> (shift - kUpperWordShift)) + 1) >> 1;
}

[[gnu::always_inline]] inline int32_t scaled(uint32_t sum, const Scaling& scaling) {
  sum += scaling.bias;
  if (scaling.shift < kUpperWordShift) [[unlikely]] {
    return scaled_by_whole_product(sum, scaling.multiplier, scaling.shift);
  }
  return scaled_by_upper_word(sum, scaling.multiplier, scaling.shift);
}

int8_t requantize(uint32_t sum, const Scaling& scaling, const Output& output);

// What a Sum adds to the products of the codes as they are, before its shift: the zero points, and a half for rounding.
inline int32_t start_of(const Sum& sum) {
  return (2 * sum.output.zero_point + 1) * (int32_t{1} << (sum.shift - 1)) - sum.a_zero_point * sum.a_multiplier -
         sum.b_zero_point * sum.b_multiplier;
}

uint32_t dot(const int8_t* x, int32_t zero_point, const int8_t* weights, Index count);

// Folds one channel of a patch.
template <class T, class Step>
T fold(const Patch& patch, Index channel, T state, const Step& step) {
  for (Index row = 0; row < patch.rows; ++row) {
    for (Index column = 0; column < patch.columns; ++column) {
      state = step(state, patch.corner[row * patch.row_step + column * patch.column_step + channel]);
    }
  }
  return state;
}

inline uint32_t patch_sum(const Patch& patch, Index channel, int32_t zero_point) {
  return fold(patch, channel, uint32_t{0}, [=](uint32_t sum, int8_t code) { return sum + (code - zero_point); });
}

inline int8_t patch_max(const Patch& patch, Index channel) {
  return fold(patch, channel, int8_t{INT8_MIN}, [](int8_t a, int8_t b) { return std::max(a, b); });
}

}  // namespace wick::int8
