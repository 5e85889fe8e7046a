// The steps that the plain and the DSP loops share: visiting windows, and turning a sum into a code.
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

inline Patch patch_at(const Window& window, const int8_t* x, const Taps& down, const Taps& across) {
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

[[gnu::always_inline]] inline int8_t clamped(int32_t code, const Output& output) {
  return static_cast<int8_t>(std::max(output.low, std::min(code, output.high)));
}

inline int8_t requantize(uint32_t sum, const Scaling& scaling, const Output& output) {
  const int64_t product = int64_t{static_cast<int32_t>(sum + scaling.bias)} * scaling.multiplier;
  const int64_t scaled = ((product >> (scaling.shift - 1)) + 1) >> 1;
  return static_cast<int8_t>(std::clamp<int64_t>(scaled + output.zero_point, output.low, output.high));
}

// Of one channel. `weights` is that channel's for the patch's first pixel.
inline uint32_t depthwise_sum(const Window& window, const Patch& patch, Index channel, const int8_t* weights,
                              int32_t zero_point) {
  uint32_t sum = 0;
  for (Index row = 0; row < patch.rows; ++row) {
    for (Index column = 0; column < patch.columns; ++column) {
      sum += (patch.corner[row * patch.row_step + column * patch.column_step + channel] - zero_point) *
             weights[(row * window.across.kernel + column) * window.channels];
    }
  }
  return sum;
}

inline uint32_t dot(const int8_t* x, int32_t zero_point, const int8_t* weights, Index count) {
  uint32_t sum = 0;
  for (Index i = 0; i < count; ++i) sum += (x[i] - zero_point) * weights[i];
  return sum;
}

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
