// Quantized layers and narrow caches, against the plain operators, on seeded random shapes.
#include <random>

#include "kernels/quantized/tiles.h"
#include "kernels/simd/every_level.h"
#include "optimizer/tests/test_builder.h"

namespace wick::optimizer {
namespace {

using enum ScalarType;
using test::Array;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::Not;

WICK_SIMD_SUITE(Narrow);

class Draw {
 public:
  explicit Draw(uint32_t seed) : random_(seed) {}

  int64_t between(int64_t low, int64_t high) { return low + static_cast<int64_t>(random_() % (high - low + 1)); }
  int64_t code() { return between(-128, 127); }

  Array codes(const Sizes& sizes, ScalarType dtype = kInt8) {
    std::vector<int64_t> values(View(dtype, nullptr, sizes).numel());
    for (int64_t& value : values) value = code();
    return Array::of(sizes, values).as(dtype);
  }

  Array scalings(Index outputs) {
    std::vector<int64_t> rows;
    for (Index i = 0; i < outputs; ++i)
      rows.insert(rows.end(), {between(-9999, 9999), between(1, INT32_MAX), between(32, 41)});
    return Array::of({outputs, 3}, rows).as(kInt32);
  }

  // Weights in panels, with a scale for each `group` inputs.
  Operand* decoded(Builder& b, const Sizes& shape, int bits, Index group, bool pads_with_zeros = true) {
    const Index inputs = View(kInt8, nullptr, shape).numel() / shape[0];
    const Index depth = round_up(inputs, group > 0 ? group : 32);
    const Index panels = divide_up(shape[0], 16);
    const Index steps = depth * bits / 32;
    const auto code_at = [&](Index row) { return row >= inputs && pads_with_zeros ? 0 : code() >> (8 - bits); };
    std::vector<int64_t> bytes;
    for (Index i = 0; i < panels * steps * 64; ++i) {
      const Index row = i / 64 % steps * (32 / bits) + i % 4;
      const int64_t first = code_at(row);
      bytes.push_back(bits == 8 ? first : first + 8 + 16 * (code_at(row + 4) + 8));
    }
    const Array scales = Array::random(kFloat32, {panels, group > 0 ? depth / group : 1, 16}, random_());
    return b.op(
        "wick_quantized::weight_v1.out",
        {constant(b.graph, Array::of({panels, steps, 16, 4}, bytes).as(bits == 4 ? kUInt8 : kInt8)),
         constant(b.graph, scales.as(between(0, 1) == 0 ? kFloat32 : kBFloat16)), Ints(shape.begin(), shape.end())},
        shape);
  }

 private:
  std::mt19937 random_;
};

TEST_P(Narrow, IntegerLayersGiveTheCodesOfFirmware) {
  for (uint32_t seed = 0; seed < 40; ++seed) {
    Draw draw(seed);
    const Index groups = draw.between(1, 2);
    const Sizes image = {draw.between(1, 2), draw.between(3, 9), draw.between(3, 12), groups * draw.between(1, 20)};
    const Index channels = groups * draw.between(1, 40);
    Built test([&](Builder& b) {
      draw = Draw(seed + 100);  // Each side builds its own graph.
      const Sizes sizes = {image[0], image[1], image[2], channels};
      const auto weighted = [&](std::string_view name, Operand* x, const Sizes& weight, const Ints& padding) {
        return b.op(name,
                    {x, constant(b.graph, draw.codes(weight)), constant(b.graph, draw.scalings(channels)), Ints{1, 1},
                     padding, Ints{1, 2}, draw.code(), draw.code(), int64_t{-120}, int64_t{127}},
                    sizes, kInt8);
      };
      Operand* x = weighted("wick_int8::conv2d.out", input(b.graph, kInt8, image), {channels, 2, 3, image[3] / groups},
                            {1, 3, 0, 1});
      Operand* y = weighted("wick_int8::depthwise_conv2d.out", x, {3, 3, channels}, {1, 2, 1, 2});
      y = b.op("wick_int8::lookup.out", {y, constant(b.graph, draw.codes({256}))}, sizes, kInt8);
      y = b.op("wick_int8::add.out",
               {x, y, draw.code(), draw.between(1, 32767), draw.code(), draw.between(1, 32767), int64_t{15},
                draw.code(), int64_t{-128}, int64_t{100}},
               sizes, kInt8);
      y = b.op("wick_int8::max_pool2d.out", {y, Ints{2, 2}, Ints{1, 1}, Ints{1, 0, 0, 1}, Ints{1, 1}}, sizes, kInt8);
      y = b.op("wick_int8::avg_pool2d.out",
               {y, Ints{3, 3}, Ints{1, 1}, Ints{1, 1, 1, 1}, Ints{1, 1}, int64_t{1 << 30}, draw.between(31, 34),
                draw.code(), draw.code(), int64_t{-128}, int64_t{127}},
               sizes, kInt8);
      y = b.op("wick_int8::lookup.out", {y, constant(b.graph, draw.codes({256}))}, sizes, kInt8);
      Operand* gate = seed % 2 == 0 ? x : input(b.graph, kInt8, {image[0], 1, 1, channels});
      y = b.op("wick_int8::mul.out",
               {gate, y, draw.code(), draw.code(), draw.between(1, INT32_MAX), int64_t{37}, draw.code(), int64_t{-128},
                int64_t{127}},
               sizes, kInt8);
      output(b.graph, y);
      return b.op("wick_int8::linear.out",
                  {y, constant(b.graph, draw.codes({7, channels})), constant(b.graph, draw.scalings(7)), draw.code(),
                   draw.code(), int64_t{-128}, int64_t{127}},
                  {image[0], image[1], image[2], 7}, kInt8);
    });
    EXPECT_THAT(test.operators(),
                ElementsAre("wick::narrow_layer", "wick::narrow_layer", "wick::pool_codes", "wick::pool_codes",
                            "wick::look_up_codes", "wick::multiply_codes", "wick::narrow_layer"));
    std::vector<Array> inputs = {draw.codes(image)};
    if (seed % 2 == 1) inputs.push_back(draw.codes({image[0], 1, 1, channels}));
    ASSERT_TRUE(test.agrees(inputs, 0)) << seed;
  }
}

TEST_P(Narrow, AClampOfCodesJoinsTheLayerThatMakesThem) {
  for (const bool has_other_use : {false, true}) {
    Built test([&](Builder& b) {
      Draw draw(3);
      const Sizes sizes = {9, 20};
      const auto convert = [&](const std::string& name, Operand* x, ScalarType result) {
        std::vector<Argument> arguments = {x, 0.5, int64_t{-7}, int64_t{-128}, int64_t{127}, kInt8};
        if (result == kFloat32) arguments.emplace_back(std::nullopt);
        return b.op("quantized_decomposed::" + name + "_per_tensor.out", arguments, sizes, result);
      };
      Operand* x = b.op("wick_int8::linear.out",
                        {input(b.graph, kInt8, sizes), constant(b.graph, draw.codes({20, 20})),
                         constant(b.graph, draw.scalings(20)), int64_t{0}, int64_t{-7}, int64_t{-128}, int64_t{127}},
                        sizes, kInt8);
      if (has_other_use) output(b.graph, x);
      return convert("quantize", b.op("aten::hardtanh.out", {convert("dequantize", x, kFloat32), 0.0, 6.0}, sizes),
                     kInt8);
    });
    if (!quantized::has_fast_codes()) continue;
    EXPECT_EQ(test.operators().size(), has_other_use ? 2U : 1U);
    EXPECT_TRUE(test.agrees({Draw(4).codes({9, 20})}, 0));
  }
}

TEST_P(Narrow, IntegerLayersRunDepthFirst) {
  for (uint32_t seed = 0; seed < 6; ++seed) {
    const Sizes image = {1 + seed % 2, 60 + seed, 33 + seed, 8};
    const int64_t stride = 1 + seed % 3 / 2;
    Built test(
        [&](Builder& b) {
          Draw draw(seed);
          const auto layer = [&](std::string_view name, Operand* x, const Sizes& weight, int64_t step,
                                 int64_t padding) {
            const Index channels = weight.size() == 3 ? weight[2] : weight[0];
            return b.op(
                name,
                {x, constant(b.graph, draw.codes(weight)), constant(b.graph, draw.scalings(channels)), Ints{step, step},
                 Ints(4, padding), Ints{1, 1}, draw.code(), draw.code(), int64_t{-128}, int64_t{127}},
                {image[0], divide_up(x->bound(1), step), divide_up(x->bound(2), step), channels}, kInt8);
          };
          Operand* x = layer("wick_int8::conv2d.out", input(b.graph, kInt8, image), {12, 3, 3, 8}, 1, 1);
          Operand* y = layer("wick_int8::conv2d.out", x, {48, 1, 1, 12}, 1, 0);
          y = layer("wick_int8::depthwise_conv2d.out", y, {3, 3, 48}, stride, 1);
          y = layer("wick_int8::conv2d.out", y, {12, 1, 1, 48}, 1, 0);
          if (stride > 1) return y;
          return b.op("wick_int8::add.out",
                      {x, y, draw.code(), int64_t{9000}, draw.code(), int64_t{20000}, int64_t{15}, draw.code(),
                       int64_t{-128}, int64_t{127}},
                      y->bounds(), kInt8);
        },
        2);
    EXPECT_THAT(test.operators(), Contains("wick::depth_first"));
    ASSERT_TRUE(test.agrees({Draw(seed).codes(image)}, 0)) << seed;
  }
}

// Codes that lie near zero, as trained ones do, take other kernels than random ones. The largest must take none of
// those.
TEST_P(Narrow, EveryWayToConvolveIsExact) {
  for (const auto& [side, channels, largest] :
       {std::tuple<Index, Index, int64_t>{23, 20, 128}, {5, 40, 70}, {20, 240, -128}}) {
    const Sizes image = {1, side, side, channels};
    Built test([&, largest = largest](Builder& b) {
      Draw draw(7);
      std::vector<int64_t> codes(size_t{17} * 9 * image[3]);
      for (int64_t& code : codes) code = largest < 0 ? largest : draw.between(-largest, largest - 1);
      std::vector<int64_t> scalings;
      for (int i = 0; i < 17; ++i) scalings.insert(scalings.end(), {i, 1 << 30, largest < 0 ? 49 : 41});
      return b.op("wick_int8::conv2d.out",
                  {input(b.graph, kInt8, image), constant(b.graph, Array::of({17, 3, 3, image[3]}, codes).as(kInt8)),
                   constant(b.graph, Array::of({17, 3}, scalings).as(kInt32)), Ints{1, 1}, Ints{1, 1, 1, 1}, Ints{1, 1},
                   int64_t{5}, int64_t{0}, int64_t{-128}, int64_t{127}},
                  {1, image[1], image[2], 17}, kInt8);
    });
    const Array lowest = Array::of(image, std::vector<int8_t>(side * side * channels, INT8_MIN));
    EXPECT_TRUE(test.agrees({largest < 0 ? lowest : Draw(8).codes(image)}, 0)) << side;
  }
}

TEST_P(Narrow, LinearLayersReadEachFormatWithEachRounding) {
  for (uint32_t seed = 0; seed < 72; ++seed) {
    Draw draw(seed);
    const Index depth = draw.between(1, 150);
    const Index outputs = draw.between(1, 80);
    const uint32_t rounding = seed % 3;
    const int bits = seed / 3 % 2 == 0 ? 4 : 8;
    const Index group = seed / 6 % 3 * 32;
    Built test([&](Builder& b) {
      draw = Draw(seed + 100);  // Each side builds its own graph.
      Operand* x = b.given({2, 20, depth}, true);
      if (rounding == 1) x = b.unary("wick_quantized::round_blocks_v1.out", x);
      if (rounding == 2) x = b.op("wick_quantized::round_spans_v1.out", {x, int64_t{1}}, x->bounds());
      Operand* y = b.op("aten::linear.out", {x, draw.decoded(b, {outputs, depth}, bits, group), b.weights({outputs})},
                        {2, 20, outputs});
      return b.unary("aten::relu.out", y);
    });
    EXPECT_THAT(test.engines(), ElementsAre("linear: cpu, quantized")) << seed;
    EXPECT_EQ(test.operators().back(), "wick::narrow_layer");
    for (const Index rows : {20, 3, 1, 0})
      ASSERT_TRUE(test.agrees({random_floats({1, rows, depth}, seed)}, 2e-3)) << seed;
  }
}

TEST_P(Narrow, CodesInThePaddingOfPanelsDoNotCount) {
  for (const int bits : {4, 8}) {
    Built test([&](Builder& b) {
      Operand* x = b.op("wick_quantized::round_spans_v1.out", {b.given({9, 5}), int64_t{1}}, {9, 5});
      return b.op("aten::linear.out", {x, Draw(1).decoded(b, {20, 5}, bits, 0, false), b.weights({20})}, {9, 20});
    });
    EXPECT_TRUE(test.agrees({}, 2e-3)) << bits;
  }
}

TEST_P(Narrow, EachImageOfAConvolutionHasItsOwnScale) {
  for (uint32_t seed = 0; seed < 12; ++seed) {
    Draw draw(seed);
    const Index groups = seed % 3 == 2 ? 12 : seed % 3 + 1;
    Built test([&](Builder& b) {
      draw = Draw(seed + 100);  // Each side builds its own graph.
      Operand* x = b.op("wick_quantized::round_spans_v1.out", {b.given({3, 12, 7, 9}), int64_t{3}}, {3, 12, 7, 9});
      return b.op("aten::convolution.out",
                  {x, draw.decoded(b, {12, 12 / groups, 3, 2}, 8, 0), b.weights({12}), Ints{2, 1}, Ints{1, 1},
                   Ints{1, 1}, false, Ints{0, 0}, int64_t{groups}},
                  {3, 12, 4, 10});
    });
    EXPECT_THAT(test.engines(), ElementsAre("convolution: cpu, quantized"));
    ASSERT_TRUE(test.agrees({}, 2e-3)) << seed;
  }
}

TEST_P(Narrow, LayersShareTheCodesOfTheirInput) {
  Built test([&](Builder& b) {
    Draw draw(0);
    Operand* x = b.unary("wick_quantized::round_blocks_v1.out", b.given({4, 64}));
    const auto layer = [&] {
      return b.op("aten::linear.out", {x, draw.decoded(b, {32, 64}, 4, 32), std::nullopt}, {4, 32});
    };
    output(b.graph, layer());
    return layer();
  });
  EXPECT_THAT(test.operators(), ElementsAre("wick::round_to_codes", "wick::narrow_layer", "wick::narrow_layer"));
  EXPECT_TRUE(test.agrees());
}

TEST_P(Narrow, SharedCodesAreReadyWhenTheFirstLayerEndsAfterTheSecond) {
  for (const Sizes& shape : {Sizes{4, 32}, Sizes{2, 32, 5}}) {
    const bool convolves = shape.size() > 2;
    Built test([&](Builder& b) {
      Draw draw(0);
      Operand* x = b.op("wick_quantized::round_spans_v1.out", {b.given(shape), std::ssize(shape) - 1}, shape);
      const auto layer = [&] {
        if (!convolves) return b.op("aten::linear.out", {x, draw.decoded(b, {32, 32}, 8, 0), std::nullopt}, shape);
        return b.op("aten::convolution.out",
                    {x, draw.decoded(b, {32, 32, 3}, 8, 0), std::nullopt, Ints{1}, Ints{1}, Ints{1}, false, Ints{0},
                     int64_t{1}},
                    shape);
      };
      Operand* first = layer();
      output(b.graph, layer());
      return b.unary("aten::relu.out", first);
    });
    EXPECT_THAT(test.operators(), Contains("wick::round_to_codes").Times(1));
    EXPECT_TRUE(test.agrees({}, 2e-3)) << convolves;
  }
}

TEST_P(Narrow, AttentionReadsACacheAsItIsStored) {
  for (const ScalarType dtype : {kFloat16, kBFloat16, kInt8}) {
    for (const auto& [queries, depth] : {std::pair<Index, Index>{1, 64}, {3, 21}, {9, 40}}) {
      const Sizes rows = {2, 37, depth};
      Built test([&, queries = queries](Builder& b) {
        Operand* q = b.given({2, queries, rows[2]});
        const auto cache = [&] {
          const auto stored = [&](ScalarType type, const Sizes& sizes) { return state(b.graph, type, sizes); };
          Operand* x = b.op("aten::_to_copy.out", {stored(dtype, rows), false, std::nullopt}, rows);
          return dtype == kInt8 ? b.op("aten::mul.out", {x, stored(kFloat32, {2, 37, 1})}, rows) : x;
        };
        Operand* scores = b.bmm(q, b.permute(cache(), {0, 2, 1}));
        Operand* mixed = b.bmm(b.op("aten::_softmax.out", {scores, int64_t{-1}, false}, scores->bounds()), cache());
        for (Operand* each : b.graph.state)
          add(b.graph, "aten::copy_", {each, input(b.graph, each->dtype, each->bounds()), false});
        return mixed;
      });
      EXPECT_THAT(test.operators(), Contains("wick::attention"));
      EXPECT_THAT(test.operators(), Not(Contains(::testing::AnyOf("aten::_to_copy.out", "wick::elementwise"))));
      for (int call = 0; call < 2; ++call) EXPECT_TRUE(test.agrees());
    }
  }
}

}  // namespace
}  // namespace wick::optimizer
