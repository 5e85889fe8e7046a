// Layers on 8-bit codes, in integer arithmetic only. A code stands for (code - zero point) * scale. Images are
// [height, width, channels], and weights have a zero point of 0. Sums wrap around at 32 bits.
//
// Each layer has a plain loop, and others for Arm's DSP extension and for Helium, which give the same codes.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/index.h"

namespace wick::int8 {

// Turns a sum into (sum + bias) * multiplier / 2^shift, with halves rounded up.
struct Scaling {
  static constexpr int32_t kMinShift = 1;
  static constexpr int32_t kMaxShift = 62;

  int32_t bias;
  int32_t multiplier;
  // From -32 down, it stands for its negation and for rounding twice, as CMSIS-NN does: to a multiple of 2^31, and then
  // with halves away from zero. That is slower.
  int32_t shift;
};

// All within the range of a code. An activation such as ReLU is a narrower range.
struct Output {
  int32_t zero_point;
  int32_t low;
  int32_t high;
};

// The taps of a window that lie within the input: `count` of them, from tap `first`, which is at `position`.
struct Taps {
  Index first;
  Index count;
  Index position;
};

struct Axis {
  Taps taps(Index at) const {
    const Index start = at * stride - padding;
    if (start >= 0 && (kernel - 1) * dilation < input - start) return {0, kernel, start};
    const Index first = start < 0 ? divide_up(-start, dilation) : 0;
    const Index end = start < input ? std::min(kernel, divide_up(input - start, dilation)) : 0;
    return first < end ? Taps{first, end - first, start + first * dilation} : Taps{};
  }

  Index input;
  Index output;
  Index kernel;
  Index stride;
  Index dilation;
  Index padding;  // Before the input. It stands for zeros, and a maximum ignores it.
};

struct Window {
  Axis down;
  Axis across;
  Index channels;  // Of the input.
};

struct Layer {
  const int8_t* weights;
  const Scaling* scalings;  // One for each output channel.
  Index outputs;
  int32_t input_zero_point;
  Output output;
};

// Gives ((a - a_zero_point) * a_multiplier + (b - b_zero_point) * b_multiplier) / 2^shift, with halves rounded up.
struct Sum {
  static constexpr int32_t kMaxShift = 23;  // Leaves room for the zero point, shifted.

  int32_t a_zero_point;
  int16_t a_multiplier;
  int32_t b_zero_point;
  int16_t b_multiplier;
  int32_t shift;  // From 1.
  Output output;
};

// A loop over windows has at most this many output pixels under way, and takes them in order. So the output may lie
// over the input, if it stays that far behind the windows. Files are planned for this number, so it can never grow.
inline constexpr Index kMostPixelsUnderWay = 4;

// For `patch` weights in each output channel.
constexpr int64_t convolution_scratch_words(int64_t patch) { return (patch + 15) / 16 * 16 + patch / 4 + 1; }

namespace plain {

// The weights are [outputs, kernel height, kernel width, channels / groups]. Only the other versions need scratch.
void convolve(const Window& window, Index groups, const Layer& layer, const int8_t* x, int8_t* out,
              uint32_t* scratch = nullptr);
// The weights are [kernel height, kernel width, channels].
void convolve_depthwise(const Window& window, const Layer& layer, const int8_t* x, int8_t* out);
// One row. The weights are [outputs, inputs].
void linear(Index inputs, const Layer& layer, const int8_t* x, int8_t* out);
void add(Index count, const Sum& sum, const int8_t* a, const int8_t* b, int8_t* out);
// Scales the sum over each window.
void average_pool(const Window& window, int32_t zero_point, const Scaling& scaling, const Output& output,
                  const int8_t* x, int8_t* out);
void max_pool(const Window& window, const int8_t* x, int8_t* out);

}  // namespace plain

// They are correct on any processor, which is how they are tested, and fast only where this is true.
#ifdef __ARM_FEATURE_SIMD32
inline constexpr bool kHasDsp = true;
#else
inline constexpr bool kHasDsp = false;
#endif

namespace dsp {

void convolve(const Window& window, Index groups, const Layer& layer, const int8_t* x, int8_t* out, uint32_t* scratch);
void convolve_depthwise(const Window& window, const Layer& layer, const int8_t* x, int8_t* out);
void linear(Index inputs, const Layer& layer, const int8_t* x, int8_t* out);
void add(Index count, const Sum& sum, const int8_t* a, const int8_t* b, int8_t* out);
void average_pool(const Window& window, int32_t zero_point, const Scaling& scaling, const Output& output,
                  const int8_t* x, int8_t* out);
void max_pool(const Window& window, const int8_t* x, int8_t* out);

}  // namespace dsp

// Arm's vector extension for microcontrollers. These exist only on a processor that has it.
namespace helium {

void convolve(const Window& window, Index groups, const Layer& layer, const int8_t* x, int8_t* out, uint32_t* scratch);
void convolve_depthwise(const Window& window, const Layer& layer, const int8_t* x, int8_t* out);
void linear(Index inputs, const Layer& layer, const int8_t* x, int8_t* out);
void add(Index count, const Sum& sum, const int8_t* a, const int8_t* b, int8_t* out);
using dsp::average_pool;
using dsp::max_pool;

}  // namespace helium

#if defined(__ARM_FEATURE_MVE)
namespace fastest = helium;
#elif defined(__ARM_FEATURE_SIMD32)
namespace fastest = dsp;
#else
namespace fastest = plain;
#endif

}  // namespace wick::int8
