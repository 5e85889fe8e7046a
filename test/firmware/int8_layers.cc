#include "test/firmware/int8_layers.h"

#include <algorithm>
#include <bit>

namespace wick::test {
namespace {

using enum LayerKind;

// The standard distributions differ between libraries, and firmware should see what the host does.
class Random {
 public:
  explicit Random(uint32_t seed) : state_(seed * 2654435761U + 1) {}

  int32_t between(int32_t low, int32_t high) {
    state_ = state_ * 6364136223846793005U + 1442695040888963407U;
    return low + static_cast<int32_t>(static_cast<uint32_t>(state_ >> 33) % static_cast<uint32_t>(high - low + 1));
  }
  int8_t code() { return static_cast<int8_t>(between(INT8_MIN, INT8_MAX)); }
  int8_t extreme_code() { return between(0, 1) == 0 ? INT8_MIN : INT8_MAX; }

 private:
  uint64_t state_;
};

// The number of codes in each sum.
Index terms_of(const LayerShape& shape) {
  const int8::Window& window = shape.window;
  if (shape.kind == kLinear) return window.down.input * window.across.input * window.channels;
  return window.down.kernel * window.across.kernel * (shape.kind == kConvolution ? window.channels / shape.groups : 1);
}

}  // namespace

int8::Axis make_axis(Index input, Index kernel, Index stride, Index padding, Index dilation) {
  return {input, (input + 2 * padding - (kernel - 1) * dilation - 1) / stride + 1, kernel, stride, dilation, padding};
}

LayerShape random_shape(LayerKind kind, uint32_t seed) {
  Random random(seed);
  const auto axis = [&random, seed] {
    if (seed % 8 == 2) return make_axis(random.between(1, 5), 1);
    const Index kernel = random.between(1, 4);
    const Index dilation = random.between(1, 2);
    const Index padding = random.between(0, 3);
    const Index input = std::max<Index>((kernel - 1) * dilation + 1 - 2 * padding, 1) + random.between(0, 4);
    return make_axis(input, kernel, random.between(1, 3), padding, dilation);
  };
  const Index groups = kind == kConvolution ? random.between(1, 3) : 1;
  return {kind,
          {axis(), axis(), groups * random.between(1, seed % 4 == 1 ? 37 : 11)},
          groups * random.between(1, seed % 4 == 2 ? 13 : 5),
          groups};
}

void RandomLayer::fill(const LayerShape& layer_shape, uint32_t seed) {
  Random random(seed);
  shape = layer_shape;
  const auto code = [&random, seed] { return seed % 5 == 4 ? random.extreme_code() : random.code(); };
  std::generate_n(x, input_count(), code);
  std::generate_n(weights, std::max(input_count(), terms_of(shape) * output_channels()), code);

  // These shifts spread the results over the codes, except in every eighth layer, which tries all that are valid.
  const int sum_bits =
      std::bit_width(static_cast<uint32_t>(terms_of(shape))) / 2 + (shape.kind == kAveragePool ? 0 : 8);
  for (int8::Scaling& scaling : scalings) {
    const int32_t any_shift = random.between(int8::Scaling::kMinShift, int8::Scaling::kMaxShift);
    scaling = {random.between(-5000, 5000), random.between(1 << 30, INT32_MAX),
               seed % 8 == 7 ? any_shift : 31 + sum_bits};
    // A small shift then needs a small multiplier, or every result would saturate.
    if (seed % 16 == 7) scaling.multiplier = -(scaling.multiplier >> std::clamp<int32_t>(38 - any_shift, 0, 30));
  }
  if (shape.kind == kAveragePool) scalings[0].bias = 0;
  int8::Output output{random.between(-64, 64), random.between(-128, -90), random.between(90, 127)};
  if (seed % 3 == 2) output = {random.extreme_code(), INT8_MIN, INT8_MAX};
  layer = {weights, scalings, output_channels(), code(), output};
  const auto multiplier = [&random] { return static_cast<int16_t>(random.between(INT16_MIN, INT16_MAX)); };
  sum = {code(), multiplier(), code(), multiplier(), seed % 8 == 7 ? random.between(1, int8::Sum::kMaxShift) : 16,
         output};
}

Index RandomLayer::input_count() const {
  return shape.window.down.input * shape.window.across.input * shape.window.channels;
}

Index RandomLayer::output_channels() const {
  return shape.kind == kConvolution || shape.kind == kLinear ? shape.outputs : shape.window.channels;
}

Index RandomLayer::output_count() const {
  if (shape.kind == kAdd) return input_count();
  return output_channels() * (shape.kind == kLinear ? 1 : shape.window.down.output * shape.window.across.output);
}

Index RandomLayer::gap() const {
  if (shape.kind == kAdd) return 0;
  if (shape.kind == kLinear) return output_count();
  const auto& [down, across, channels] = shape.window;
  const auto start = [](const int8::Axis& axis, Index at) {
    return std::clamp<Index>(at * axis.stride - axis.padding, 0, axis.input - 1);
  };
  const Index pixels = down.output * across.output;
  Index still_read = input_count();
  Index gap = 0;
  for (Index pixel = pixels - 1; pixel >= 0; --pixel) {
    const Index corner = start(down, pixel / across.output) * across.input + start(across, pixel % across.output);
    still_read = std::min(still_read, corner * channels);
    gap = std::max(gap, std::min(pixel + int8::kMostPixelsUnderWay, pixels) * output_channels() - still_read);
  }
  return gap;
}

void RandomLayer::run(Loops loops, const int8_t* input, int8_t* out) {
  using namespace int8;
#define WICK_LOOP(name) (loops == Loops::kPlain ? plain::name : loops == Loops::kDsp ? dsp::name : fastest::name)
  const Window& window = shape.window;
  switch (shape.kind) {
    case kConvolution:
      return WICK_LOOP(convolve)(window, shape.groups, layer, input, out, scratch);
    case kDepthwise:
      return WICK_LOOP(convolve_depthwise)(window, layer, input, out);
    case kLinear:
      return WICK_LOOP(linear)(input_count(), layer, input, out);
    case kAdd:
      return WICK_LOOP(add)(input_count(), sum, input, weights, out);
    case kAveragePool:
      return WICK_LOOP(average_pool)(window, layer.input_zero_point, scalings[0], layer.output, input, out);
    case kMaxPool:
      return WICK_LOOP(max_pool)(window, input, out);
  }
#undef WICK_LOOP
}

bool RandomLayer::gives_over_its_input(Loops loops, const int8_t* wanted) {
  constexpr int8_t kGuard = 0x55;
  const Index end = std::max(gap() + input_count(), output_count());
  const int64_t scratch_end = shape.kind == kConvolution ? int8::convolution_scratch_words(terms_of(shape)) : 0;
  int8_t* const out = shared + 1;  // Not aligned.
  std::fill_n(shared, end + 2, kGuard);
  scratch[scratch_end] = kGuard;
  std::copy_n(x, input_count(), out + gap());
  run(loops, out + gap(), out);
  return std::equal(out, out + output_count(), wanted) && out[-1] == kGuard && out[end] == kGuard &&
         scratch[scratch_end] == kGuard;
}

}  // namespace wick::test
