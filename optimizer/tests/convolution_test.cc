// wick::convolution, against the graphs as written.
#include <random>

#include "kernels/simd/every_level.h"
#include "optimizer/tests/test_builder.h"

namespace wick::optimizer {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;

struct Axis {
  Index pixels = 20, taps = 3, stride = 1, padding = 0, dilation = 1, extra = 0;
  Index zeros_before = 0, zeros_after = 0;  // From a padding operator before the layer.
};

struct Layer {
  Index batches = 1, groups = 1, channels = 3, filters = 4;
  std::vector<Axis> axes;
  bool transposed = false, biased = true, dynamic = false;
  ScalarType dtype = ScalarType::kFloat32;
};

// The filters are an input, so that XNNPACK cannot take them.
Operand* convolve(Builder& b, const Layer& c) {
  Sizes in = {c.batches, c.groups * c.channels};
  Sizes out = {c.batches, c.groups * c.filters};
  Sizes weight = c.transposed ? Sizes{in[1], c.filters} : Sizes{out[1], c.channels};
  Sizes padded = in;
  Ints stride, padding, dilation, extra, zeros;
  for (const Axis& a : c.axes) {
    const Index window = (a.taps - 1) * a.dilation + 1;
    in.push_back(a.pixels);
    padded.push_back(a.zeros_before + a.pixels + a.zeros_after);
    zeros.insert(zeros.begin(), {a.zeros_before, a.zeros_after});
    out.push_back(c.transposed ? (padded.back() - 1) * a.stride + window - 2 * a.padding + a.extra
                               : (padded.back() + 2 * a.padding - window) / a.stride + 1);
    weight.push_back(a.taps);
    stride.push_back(a.stride);
    padding.push_back(a.padding);
    dilation.push_back(a.dilation);
    extra.push_back(a.extra);
  }
  Operand* x = input(b.graph, c.dtype, in, c.dynamic);
  if (padded != in) x = b.op("aten::constant_pad_nd.out", {x, zeros, 0.0}, padded, c.dtype);
  Operand* filters = input(b.graph, c.dtype, weight);
  Operand* bias = c.biased ? input(b.graph, c.dtype, {out[1]}) : nullptr;
  Operand* y =
      b.op("aten::convolution.out",
           {x, filters, bias, stride, padding, dilation, c.transposed, extra, int64_t{c.groups}}, out, c.dtype);
  return b.op("aten::gelu.out", {y, std::string("none")}, out, c.dtype);
}

testing::AssertionResult is_fused_and_agrees(const Layer& layer) {
  Built test([&](Builder& b) { return convolve(b, layer); });
  EXPECT_THAT(test.operators(), ElementsAre("wick::convolution"));
  return test.agrees();
}

class Dice {
 public:
  Index up_to(Index most) { return 1 + static_cast<Index>(random_() % most); }
  Layer layer() { return {up_to(2), up_to(3), up_to(5), up_to(9), {}, false, up_to(2) == 1}; }

 private:
  std::mt19937 random_{1};
};

WICK_SIMD_SUITE(Convolutions);

TEST_P(Convolutions, OfRandomShapesAndRanksAgree) {
  Dice dice;
  for (int trial = 0; trial < 120; ++trial) {
    Layer layer = dice.layer();
    const Index rank = 1 + trial % 3;
    const Index longest = rank == 1 ? 200 : 48 / rank / (rank - 1);
    while (std::ssize(layer.axes) < rank) {
      Axis a{dice.up_to(longest), dice.up_to(7 - rank), dice.up_to(6 - rank), dice.up_to(longest / 4) - 1,
             dice.up_to(3)};
      a.pixels = std::max(a.pixels, (a.taps - 1) * a.dilation + 1 - 2 * a.padding);
      layer.axes.push_back(a);
    }
    EXPECT_TRUE(is_fused_and_agrees(layer)) << trial;
  }
}

TEST_P(Convolutions, TakeInPaddingOnEitherSide) {
  Dice dice;
  for (int trial = 0; trial < 150; ++trial) {
    Layer layer = dice.layer();
    for (int d = 0; d <= trial % 3; ++d) {
      layer.axes.push_back({.pixels = 1 + dice.up_to(9),
                            .taps = trial % 2 == 0 ? 1 : dice.up_to(2),
                            .zeros_before = dice.up_to(4) / 4,
                            .zeros_after = dice.up_to(3) - 1});
    }
    EXPECT_TRUE(is_fused_and_agrees(layer)) << trial;
  }
}

TEST_P(Convolutions, ThatAreTransposedAgree) {
  Dice dice;
  for (int trial = 0; trial < 60; ++trial) {
    Layer layer = dice.layer();
    layer.transposed = true;
    Axis a{.pixels = dice.up_to(trial % 2 == 0 ? 5 : 500), .stride = dice.up_to(9)};
    a.taps = a.stride + dice.up_to(4 * a.stride) - 1;
    a.padding = dice.up_to((a.pixels * a.stride + 1) / 2) - 1;
    a.extra = dice.up_to(a.stride) - 1;
    layer.axes = {a};
    EXPECT_TRUE(is_fused_and_agrees(layer)) << trial;
  }
}

TEST_P(Convolutions, SpanSeveralBlocks) {
  EXPECT_TRUE(is_fused_and_agrees({.channels = 301, .axes = {{.pixels = 420, .stride = 2, .padding = 1}}}));
  EXPECT_TRUE(is_fused_and_agrees({.channels = 1, .axes = {{.pixels = 1500, .taps = 900, .stride = 16}}}));
  EXPECT_TRUE(is_fused_and_agrees({.channels = 91, .axes = {{.padding = 1}, {.padding = 1}}}));
  EXPECT_TRUE(is_fused_and_agrees({.channels = 20, .axes = {{.taps = 1}, {.taps = 1}}}));
  EXPECT_TRUE(
      is_fused_and_agrees({.filters = 50, .axes = {{.pixels = 200, .taps = 8, .stride = 4}}, .transposed = true}));
  EXPECT_TRUE(is_fused_and_agrees({.filters = 2, .axes = {{.taps = 400, .stride = 100}}, .transposed = true}));
}

TEST(FusedConvolution, FollowsADynamicLength) {
  for (const bool transposed : {false, true}) {
    const Layer layer{.axes = {{.pixels = 90, .stride = 2, .padding = 1}}, .transposed = transposed, .dynamic = true};
    Built test([&](Builder& b) { return convolve(b, layer); });
    for (const Index length : {90, 1, 34}) EXPECT_TRUE(test.agrees({random_floats({1, 3, length})})) << length;
  }
}

TEST(FusedConvolution, TakesSixteenBitFloats) {
  Built test([](Builder& b) { return convolve(b, {.axes = {{}, {}}, .dtype = ScalarType::kFloat16}); });
  EXPECT_THAT(test.operators(), Contains("wick::convolution"));
  EXPECT_TRUE(test.agrees({}, 2e-3));
}

TEST(FusedConvolution, TakesTransposedOnesWithGaps) {
  for (const Axis axis : {Axis{.dilation = 2}, Axis{.taps = 2, .stride = 3}})
    EXPECT_TRUE(is_fused_and_agrees({.axes = {axis}, .transposed = true}));
}

}  // namespace
}  // namespace wick::optimizer
