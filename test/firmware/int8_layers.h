// Random int8 layers, on which the host's tests and the board compare the other loops with the plain ones.
#pragma once

#include <cstdint>

#include "kernels/int8/int8.h"

namespace wick::test {

enum class LayerKind : uint8_t { kConvolution, kDepthwise, kLinear, kAdd, kAveragePool, kMaxPool };
inline constexpr int kLayerKinds = 6;

enum class Loops : uint8_t { kPlain, kDsp, kFastest };

// A linear layer and a sum take the whole image as one row.
struct LayerShape {
  LayerKind kind;
  int8::Window window;
  Index outputs;  // Of a convolution or a linear layer.
  Index groups = 1;
};

// Padded equally on both sides.
int8::Axis make_axis(Index input, Index kernel, Index stride = 1, Index padding = 0, Index dilation = 1);
LayerShape random_shape(LayerKind kind, uint32_t seed);

// It is large, and takes no heap, so make it static.
struct RandomLayer {
  static constexpr Index kMaxCodes = 1 << 16;
  static constexpr Index kMaxChannels = 128;

  void fill(const LayerShape& layer_shape, uint32_t seed);
  Index input_count() const;
  Index output_channels() const;
  Index output_count() const;
  // How far below its input the output must start, if the two overlap: the gap that export plans.
  Index gap() const;
  void run(Loops loops, const int8_t* input, int8_t* out);
  // With that gap. Nor may it write beyond the output or its scratch.
  bool gives_over_its_input(Loops loops, const int8_t* wanted);

  LayerShape shape;
  int8::Layer layer;
  int8::Sum sum;
  int8::Scaling scalings[kMaxChannels];
  int8_t x[kMaxCodes];
  int8_t weights[kMaxCodes];  // Also a sum's second operand.
  int8_t shared[2 * kMaxCodes];
  uint32_t scratch[2048];
};

}  // namespace wick::test
