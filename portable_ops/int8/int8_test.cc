// The integer layers against their definition, the DSP loops against the plain ones, and what the operators refuse.
#include <cmath>
#include <functional>

#include "test/firmware/int8_layers.h"
#include "test/support/call.h"

namespace wick::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using enum LayerKind;
using Codes = std::vector<int8_t>;

constexpr ScalarType kInt8 = ScalarType::kInt8;

RandomLayer drawn;

int8_t code_of(long double value, const int8::Output& output) {
  return static_cast<int8_t>(
      std::clamp<long double>(std::floor(value + 0.5L) + output.zero_point, output.low, output.high));
}

int8_t scaled(int64_t sum, const int8::Scaling& scaling) {
  const auto product = static_cast<long double>((sum + scaling.bias) * scaling.multiplier);
  return code_of(std::ldexp(product, -scaling.shift), drawn.layer.output);
}

// Calls `visit` with the number of each tap that is within the image, and its pixel.
void for_each_tap(Index pixel, const std::function<void(Index, const int8_t*)>& visit) {
  const auto& [down, across, channels] = drawn.shape.window;
  for (Index tap = 0; tap < down.kernel * across.kernel; ++tap) {
    const Index y = pixel / across.output * down.stride + tap / across.kernel * down.dilation - down.padding;
    const Index x = pixel % across.output * across.stride + tap % across.kernel * across.dilation - across.padding;
    if (y >= 0 && y < down.input && x >= 0 && x < across.input) visit(tap, drawn.x + (y * across.input + x) * channels);
  }
}

int8_t by_definition(Index at) {
  const LayerShape& shape = drawn.shape;
  const Index channel = at % drawn.output_channels();
  const Index depth = shape.window.channels / shape.groups;
  const Index taps = shape.window.down.kernel * shape.window.across.kernel;
  const int64_t zero = drawn.layer.input_zero_point;
  int64_t sum = 0;
  int8_t largest = INT8_MIN;
  if (shape.kind == kAdd) {
    const int8::Sum& s = drawn.sum;
    sum = (drawn.x[at] - s.a_zero_point) * s.a_multiplier + (drawn.weights[at] - s.b_zero_point) * s.b_multiplier;
    return code_of(std::ldexp(static_cast<long double>(sum), -s.shift), s.output);
  }
  if (shape.kind == kLinear) {
    for (Index i = 0; i < drawn.input_count(); ++i)
      sum += (drawn.x[i] - zero) * drawn.weights[at * drawn.input_count() + i];
    return scaled(sum, drawn.scalings[at]);
  }
  for_each_tap(at / drawn.output_channels(), [&](Index tap, const int8_t* pixel) {
    if (shape.kind == kConvolution) {
      pixel += channel / (shape.outputs / shape.groups) * depth;
      for (Index i = 0; i < depth; ++i) sum += (pixel[i] - zero) * drawn.weights[(channel * taps + tap) * depth + i];
    } else {
      sum += (pixel[channel] - zero) * (shape.kind == kDepthwise ? drawn.weights[tap * depth + channel] : 1);
      largest = std::max(largest, pixel[channel]);
    }
  });
  return shape.kind == kMaxPool ? largest : scaled(sum, drawn.scalings[shape.kind == kAveragePool ? 0 : channel]);
}

Array codes(const int8_t* first, const Sizes& sizes) {
  Index count = 1;
  for (const Index size : sizes) count *= size;
  return Array::of<int8_t>(sizes, Codes(first, first + count));
}

// The operator's name, and its arguments but for the result.
std::pair<const char*, std::vector<Argument>> as_operator() {
  const auto& [down, across, channels] = drawn.shape.window;
  const Index outputs = drawn.output_channels();
  // Channels-first in memory, which the operators must take too.
  const Array image = codes(drawn.x, {1, down.input, across.input, channels}).as(kInt8, {0, 3, 1, 2});
  const auto* numbers = reinterpret_cast<const int32_t*>(drawn.scalings);
  const Array scalings = Array::of<int32_t>({outputs, 3}, {numbers, numbers + 3 * outputs});
  const Ints kernel{down.kernel, across.kernel};
  const Ints stride{down.stride, across.stride};
  const Ints padding{down.padding, across.padding, down.padding, across.padding};
  const Ints dilation{down.dilation, across.dilation};
  const int64_t zero = drawn.layer.input_zero_point;
  const int64_t out_zero = drawn.layer.output.zero_point;
  const int64_t low = drawn.layer.output.low;
  const int64_t high = drawn.layer.output.high;
  const Index count = drawn.input_count();
  const int8::Sum& s = drawn.sum;
  switch (drawn.shape.kind) {
    case kConvolution:
      return {"wick_int8::conv2d.out",
              {image, codes(drawn.weights, {outputs, down.kernel, across.kernel, channels / drawn.shape.groups}),
               scalings, stride, padding, dilation, zero, out_zero, low, high}};
    case kDepthwise:
      return {"wick_int8::depthwise_conv2d.out",
              {image, codes(drawn.weights, {down.kernel, across.kernel, channels}), scalings, stride, padding, dilation,
               zero, out_zero, low, high}};
    case kLinear:
      return {"wick_int8::linear.out",
              {codes(drawn.x, {1, 1, 1, count}), codes(drawn.weights, {outputs, count}), scalings, zero, out_zero, low,
               high}};
    case kAdd:
      return {"wick_int8::add.out",
              {codes(drawn.x, {1, 1, 1, count}), codes(drawn.weights, {1, 1, 1, count}), int64_t{s.a_zero_point},
               int64_t{s.a_multiplier}, int64_t{s.b_zero_point}, int64_t{s.b_multiplier}, int64_t{s.shift}, out_zero,
               low, high}};
    case kAveragePool:
      return {"wick_int8::avg_pool2d.out",
              {image, kernel, stride, padding, dilation, int64_t{numbers[1]}, int64_t{numbers[2]}, zero, out_zero, low,
               high}};
    default:
      return {"wick_int8::max_pool2d.out", {image, kernel, stride, padding, dilation}};
  }
}

void expect_definition(const LayerShape& shape, uint32_t seed) {
  SCOPED_TRACE(::testing::Message() << "kind " << static_cast<int>(shape.kind) << ", seed " << seed);
  Codes wanted;
  for (Index at = 0; at < drawn.output_count(); ++at) wanted.push_back(by_definition(at));
  ASSERT_TRUE(drawn.gives_over_its_input(Loops::kPlain, wanted.data()));
  ASSERT_TRUE(drawn.gives_over_its_input(Loops::kDsp, wanted.data()));

  auto [name, arguments] = as_operator();
  const Array out = Array::dynamic(kInt8, {1, 16, 16, std::max(drawn.output_count(), drawn.output_channels())});
  arguments.emplace_back(out);
  ASSERT_TRUE(call(name, arguments));
  ASSERT_EQ(out.values<int8_t>(), wanted);
}

TEST(Int8, RandomLayersFollowTheirDefinition) {
  for (uint32_t seed = 0; seed < 120 && !HasFailure(); ++seed) {
    for (int kind = 0; kind < kLayerKinds; ++kind) {
      drawn.fill(random_shape(static_cast<LayerKind>(kind), seed), seed);
      expect_definition(drawn.shape, seed);
    }
  }
}

TEST(Int8, LargeAveragesDoNotOverflow) {
  for (const Index width : {100, 256, 257}) {
    drawn.fill({kAveragePool, {make_axis(9, 9), make_axis(width, width), 4}}, 0);
    std::fill_n(drawn.x, drawn.input_count(), INT8_MIN);
    drawn.scalings[0].shift = 43;
    expect_definition(drawn.shape, 0);
  }
}

TEST(Int8, EachImageOfABatchHasItsOwnUnevenPadding) {
  const Array x = Array::of<int8_t>({2, 1, 3, 1}, {1, 5, 2, -7, -9, -8});
  const Array out(kInt8, {2, 1, 3, 1});
  ASSERT_TRUE(call("wick_int8::max_pool2d.out", {x, Ints{1, 2}, Ints{1, 1}, Ints{0, 0, 0, 1}, Ints{1, 1}, out}));
  EXPECT_THAT(out.values<int8_t>(), ElementsAre(5, 5, 2, -7, -8, -8));
}

TEST(Int8, RefusalsNameTheCause) {
  drawn.fill({kConvolution, {make_axis(4, 3), make_axis(4, 3), 4}, 2}, 0);
  const auto with = [](size_t position, const Argument& argument) {
    auto [name, arguments] = as_operator();
    arguments.emplace_back(Array(kInt8, {1, 2, 2, 2}));
    arguments[position] = argument;
    return refusal(name, arguments);
  };
  EXPECT_EQ(with(3, Ints{1, 1}), "");
  EXPECT_THAT(with(0, Array(ScalarType::kUInt8, {1, 4, 4, 4})), HasSubstr("must be int8"));
  EXPECT_THAT(with(0, Array(kInt8, {4, 4, 4})), HasSubstr("must have 4 dimensions"));
  EXPECT_THAT(with(0, Array(kInt8, {1, 4, 4, 5})), HasSubstr("does not fit the input"));
  EXPECT_THAT(with(0, Array(kInt8, {1, 2, 4, 4})), HasSubstr("the kernel spans 3"));
  EXPECT_THAT(with(2, Array::of<int32_t>({1, 3}, {0, 1, 1})), HasSubstr("must be [2, 3]"));
  EXPECT_THAT(with(2, Array::of<int32_t>({2, 3}, {0, 1, 1, 0, 1, 63})), HasSubstr("a shift is 63"));
  EXPECT_THAT(with(3, Ints{0, 1}), HasSubstr("a stride is 0"));
  EXPECT_THAT(with(4, Ints{0, 0}), HasSubstr("must have 2, 4 and 2 items"));
  EXPECT_THAT(with(6, int64_t{128}), HasSubstr("a zero point is 128"));
  EXPECT_THAT(with(9, int64_t{-129}), HasSubstr("high is -129"));
  EXPECT_THAT(with(10, Array(kInt8, {1, 2, 2, 3})), HasSubstr("the result has shape"));
}

}  // namespace
}  // namespace wick::test
