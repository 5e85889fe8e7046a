// The weights with which resizing an image mixes the pixels along one axis.
#pragma once

#include <cstdint>
#include <optional>

#include "runtime/context.h"

namespace wick::ops {

// Keys' cubic convolution kernel, whose slope at distance 1 is `slope`.
template <class T>
T cubic_weight(T distance, T slope) {
  if (distance < 1) return ((slope + 2) * distance - (slope + 3)) * distance * distance + 1;
  return distance < 2 ? (((distance - 5) * distance + 8) * distance - 4) * slope : 0;
}

// An anti-aliased filter widens as the image shrinks, so that every pixel counts.
enum class Filter : uint8_t { kLinear, kAntialiasedLinear, kAntialiasedCubic };

struct ResizedAxis {
  // The distance between two output pixels, in input pixels. T is the precision that PyTorch would use.
  template <class T>
  T step(bool align_corners) const {
    if (align_corners) return output > 1 ? static_cast<T>(input - 1) / static_cast<T>(output - 1) : 0;
    return Wide(scale.value_or(0)) > 0 ? static_cast<T>(1 / Wide(*scale))
                                       : static_cast<T>(input) / static_cast<T>(output);
  }

  Index input;
  Index output;
  std::optional<double> scale;
};

// The neighbouring input pixels that make one output pixel.
struct Taps {
  int32_t first;
  int32_t count;
};

// T is float or Wide.
template <class T>
struct FilterTable {
  Status build(Context& ctx, Filter filter, ResizedAxis axis, bool align_corners);
  // Makes the weights whole numbers of 16 bits, as PyTorch does for uint8. Returns what stands for a weight of 1.
  T quantize(Index outputs);

  T* weights_of(Index output) const { return weights + output * width; }

  Taps* taps = nullptr;
  T* weights = nullptr;
  Index width = 0;  // The most taps that any output has.
};

// For any sizes up to those of `bounds`.
void reserve_filter_table(Needs& needs, Filter filter, ResizedAxis bounds, Index weight_size);

}  // namespace wick::ops
