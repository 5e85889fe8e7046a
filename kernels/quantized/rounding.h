// How the scale of activations is chosen on each call. Both the plain operators and the tuned kernels go by this.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

namespace wick::quantized {

// A code stands for (code - zero_point) * scale.
struct Encoding {
  float scale;
  int32_t zero_point;
};

// Its inverse is still finite.
inline constexpr float kLeastScale = std::numeric_limits<float>::min();

// For values from `low` to `high`, which include 0. If one was not finite, either is NaN, and so is the scale.
inline Encoding encoding_between(float low, float high, float least_scale) {
  const float scale = std::max(high / 255 - low / 255, least_scale);
  if (!std::isfinite(scale)) return {std::numeric_limits<float>::quiet_NaN(), 0};
  return {scale, static_cast<int32_t>(std::rint(std::clamp(-128 - low / scale, -128.F, 127.F)))};
}

// For a block, whose codes go from -127 to 127.
inline float scale_up_to(float magnitude) { return std::max(magnitude / 127, kLeastScale); }

}  // namespace wick::quantized
