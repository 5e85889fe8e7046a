// One code at a time.
#include "kernels/int8/for_speed.h"
// The pragma must come first.
#include "kernels/int8/steps.h"

namespace wick::int8::plain {
namespace {

// Two output channels share each load of the input. More would not fit the registers of a Cortex-M0.
struct Pair {
  uint32_t first;
  uint32_t second;
};

// The pointers are the ends of the arrays, so that one register indexes all three and ends the loop.
[[gnu::noinline]] void add_dots(const int8_t* x, const int8_t* u, const int8_t* v, Index count, int32_t zero_point,
                                Pair& sums) {
  Pair totals = sums;
  for (Index at = -count; at != 0; ++at) {
    const int32_t value = x[at] - zero_point;
    totals.first += value * u[at];
    totals.second += value * v[at];
  }
  sums = totals;
}

// For the output channels from `begin` to `end`, which take `depth` codes of each pixel. An odd last one is computed
// twice.
void multiply(const Patch& patch, Index kernel_width, Index depth, Index length, const Layer& layer, Index begin,
              Index end, int8_t* out) {
  const Index columns_at_once = patch.column_step == depth ? patch.columns : 1;
  const Index run = columns_at_once * depth;
  for (Index channel = begin; channel < end; channel += 2) {
    const Index next = std::min(channel + 1, end - 1);
    Pair sums{};
    for (Index row = 0; row < patch.rows; ++row) {
      for (Index column = 0; column < patch.columns; column += columns_at_once) {
        const int8_t* const weights = layer.weights + (patch.first_tap + row * kernel_width + column) * depth + run;
        add_dots(patch.corner + row * patch.row_step + column * patch.column_step + run, weights + channel * length,
                 weights + next * length, run, layer.input_zero_point, sums);
      }
    }
    out[channel] = requantize(sums.first, layer.scalings[channel], layer.output);
    out[next] = requantize(sums.second, layer.scalings[next], layer.output);
  }
}

// Of one channel. `x` and `weights` are that channel's for the patch's first pixel.
[[gnu::noinline]] uint32_t depthwise_sum(const Patch& patch, const int8_t* x, const int8_t* weights, Index weights_row,
                                         Index channels, int32_t zero_point) {
  uint32_t sum = 0;
  for (Index row = 0; row < patch.rows; ++row) {
    const int8_t* const row_x = x + row * patch.row_step;
    const int8_t* const row_weights = weights + row * weights_row;
    for (Index column = 0; column < patch.columns; ++column) {
      sum += (row_x[column * patch.column_step] - zero_point) * row_weights[column * channels];
    }
  }
  return sum;
}

}  // namespace

void convolve(const Window& window, Index groups, const Layer& layer, const int8_t* x, int8_t* out,
              uint32_t* /*scratch*/) {
  const Index depth = window.channels / groups;
  const Index length = window.down.kernel * window.across.kernel * depth;
  const Index width = layer.outputs / groups;
  for_each_patch(window, x, [&](Patch patch) {
    for (Index begin = 0; begin < layer.outputs; begin += width, patch.corner += depth) {
      multiply(patch, window.across.kernel, depth, length, layer, begin, begin + width, out);
    }
    out += layer.outputs;
  });
}

void convolve_depthwise(const Window& window, const Layer& layer, const int8_t* x, int8_t* out) {
  const Index channels = window.channels;
  for_each_patch(window, x, [&](const Patch& patch) {
    const int8_t* weights = layer.weights + patch.first_tap * channels;
    for (Index at = 0; at < channels; ++at) {
      const uint32_t sum = depthwise_sum(patch, patch.corner + at, weights + at, window.across.kernel * channels,
                                         channels, layer.input_zero_point);
      *out++ = requantize(sum, layer.scalings[at], layer.output);
    }
  });
}

void linear(Index inputs, const Layer& layer, const int8_t* x, int8_t* out) {
  multiply({.corner = x, .rows = 1, .columns = 1}, 1, inputs, inputs, layer, 0, layer.outputs, out);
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
