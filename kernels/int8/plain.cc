// One code at a time.
#include "kernels/int8/steps.h"

namespace wick::int8::plain {

void convolve(const Window& window, Index groups, const Layer& layer, const int8_t* x, int8_t* out) {
  const Index depth = window.channels / groups;
  const Index taps = window.down.kernel * window.across.kernel;
  for_each_patch(window, x, [&](const Patch& patch) {
    for (Index channel = 0; channel < layer.outputs; ++channel) {
      const int8_t* corner = patch.corner + channel / (layer.outputs / groups) * depth;
      const int8_t* weights = layer.weights + (channel * taps + patch.first_tap) * depth;
      uint32_t sum = 0;
      for (Index row = 0; row < patch.rows; ++row) {
        for (Index column = 0; column < patch.columns; ++column) {
          sum += dot(corner + row * patch.row_step + column * patch.column_step, layer.input_zero_point,
                     weights + (row * window.across.kernel + column) * depth, depth);
        }
      }
      *out++ = requantize(sum, layer.scalings[channel], layer.output);
    }
  });
}

void convolve_depthwise(const Window& window, const Layer& layer, const int8_t* x, int8_t* out) {
  for_each_patch(window, x, [&](const Patch& patch) {
    const int8_t* weights = layer.weights + patch.first_tap * window.channels;
    for (Index channel = 0; channel < window.channels; ++channel) {
      const uint32_t sum = depthwise_sum(window, patch, channel, weights + channel, layer.input_zero_point);
      *out++ = requantize(sum, layer.scalings[channel], layer.output);
    }
  });
}

void linear(Index inputs, const Layer& layer, const int8_t* x, int8_t* out) {
  for (Index channel = 0; channel < layer.outputs; ++channel) {
    const uint32_t sum = dot(x, layer.input_zero_point, layer.weights + channel * inputs, inputs);
    out[channel] = requantize(sum, layer.scalings[channel], layer.output);
  }
}

void add(Index count, const Sum& sum, const int8_t* a, const int8_t* b, int8_t* out) {
  const Sum s = sum;  // A copy, which writes to `out` cannot change.
  const int32_t half = int32_t{1} << (s.shift - 1);
  for (Index i = 0; i < count; ++i) {
    const int32_t total = (a[i] - s.a_zero_point) * s.a_multiplier + (b[i] - s.b_zero_point) * s.b_multiplier;
    out[i] = clamped(((total + half) >> s.shift) + s.output.zero_point, s.output);
  }
}

void average_pool(const Window& window, int32_t zero_point, const Scaling& scaling, const Output& output,
                  const int8_t* x, int8_t* out) {
  for_each_patch(window, x, [&](const Patch& patch) {
    for (Index channel = 0; channel < window.channels; ++channel) {
      *out++ = requantize(patch_sum(patch, channel, zero_point), scaling, output);
    }
  });
}

void max_pool(const Window& window, const int8_t* x, int8_t* out) {
  for_each_patch(window, x, [&](const Patch& patch) {
    for (Index channel = 0; channel < window.channels; ++channel) *out++ = patch_max(patch, channel);
  });
}

}  // namespace wick::int8::plain
