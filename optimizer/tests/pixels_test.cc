// Wick's own channels-last layers, against the graphs as written.
#include <random>

#include "kernels/simd/every_level.h"
#include "optimizer/tests/test_layers.h"
#include "test/support/skipping.h"

namespace wick::optimizer {
namespace {

using namespace layers;
using testing::Contains;
using testing::ElementsAre;
using testing::Not;

constexpr std::string_view kConvolution = "wick::pixel_convolution";
constexpr std::string_view kPermute = "aten::permute_copy.out";

// Without XNNPACK, these kernels run at every SIMD level.
test::Skipping own_kernels() { return test::Skipping("xnnpack"); }

// What moves bytes or computes.
std::vector<std::string> work_of(const Built& test) {
  std::vector<std::string> names = test.operators();
  std::erase_if(names, [](const std::string& name) { return name == "wick::alias" || name == kView; });
  return names;
}

Operand* enlarge(Builder& b, Operand* x, Index factor) {
  const Ints size = {x->bound(2) * factor, x->bound(3) * factor};
  return b.op("aten::upsample_bilinear2d.vec_out", {x, size, false, std::nullopt},
              {x->bound(0), x->bound(1), size[0], size[1]});
}

WICK_SIMD_SUITE(Pixels);

TEST_P(Pixels, ConvolutionsOfRandomShapesAgree) {
  const auto own = own_kernels();
  std::mt19937 random(1);
  const auto up_to = [&](Index most) { return 1 + static_cast<Index>(random() % most); };
  for (int trial = 0; trial < 240; ++trial) {
    const Index rank = 1 + trial % 3;
    const bool is_depthwise = trial % 4 == 0;
    Layer layer{.taps = up_to(6 - rank), .stride = up_to(3), .dilation = up_to(2), .transposed = trial % 5 < 2};
    layer.groups = is_depthwise ? 3 + up_to(70) : up_to(4) / 2 + up_to(2) / 2 + 1;
    layer.outputs = layer.groups * (is_depthwise ? 1 : up_to(2) == 1 ? 8 * up_to(3) : 3 + up_to(70 / rank));
    layer.padding = up_to(layer.taps) - 1;
    layer.output_padding = layer.transposed ? up_to(layer.stride) - 1 : 0;
    Sizes sizes = {up_to(2), layer.groups * (is_depthwise ? 1 : up_to(6))};
    for (Index d = 1; d <= rank; ++d)
      sizes.push_back(layer.taps * layer.dilation + up_to(d == rank ? 60 / rank / rank : 3));
    Built test([&](Builder& b) { return convolve(b, b.given(sizes), layer); });
    const bool doubles_rate = rank == 1 && layer.transposed && layer.stride == 2 && layer.dilation == 1;
    EXPECT_TRUE(doubles_rate || !testing::Value(test.engines(), Contains("convolution: cpu"))) << trial;
    EXPECT_TRUE(test.agrees({}, 3e-4)) << trial;
  }
}

TEST_P(Pixels, DepthwiseWindowsOfAnyLengthAgree) {
  const auto own = own_kernels();
  for (const Index channels : {5, 12, 40, 128}) {
    for (Index taps = 1; taps <= 11; ++taps) {
      const Layer layer{channels, taps, 1, taps, 1 + taps % 3, channels};
      Built test([&](Builder& b) { return convolve(b, b.given({1, channels, 45}), layer); });
      EXPECT_TRUE(test.agrees()) << channels << " channels, " << taps << " taps";
    }
  }
}

TEST_P(Pixels, AWinogradLayerTakesInAnyActivation) {
  const auto own = own_kernels();
  Built test([](Builder& b) {
    Operand* x = convolve(b, b.given({1, 5, 15, 18}), {.outputs = 48});
    return b.sum(b.unary("aten::silu.out", convolve(b, x, {.outputs = 48})), x);
  });
  EXPECT_THAT(work_of(test), ElementsAre(kPermute, kConvolution, "wick::winograd", kPermute));
  EXPECT_TRUE(test.agrees({}, 1e-3));
}

TEST_P(Pixels, PaddingByReflectionKeepsTheLayoutOrGoesIfItAddsNothing) {
  const auto own = own_kernels();
  const auto picking = [](const std::vector<int64_t>& places) {
    return [places](Builder& b) {
      Operand* x = convolve(b, b.given({2, 5, 4}), {.outputs = 12});
      const std::vector<Operand*> indices = {nullptr, nullptr,
                                             constant(b.graph, test::Array::of({std::ssize(places)}, places))};
      return convolve(b, b.op("aten::index.Tensor_out", {x, indices}, {2, 12, std::ssize(places)}));
    };
  };
  for (const std::vector<int64_t>& places : {std::vector<int64_t>{1, 0, 1, 2, 3, -2}, {0, 2, 1, 3}}) {
    Built test(picking(places));
    EXPECT_THAT(work_of(test), ElementsAre(kPermute, kConvolution, "aten::index.Tensor_out", kConvolution, kPermute));
    EXPECT_TRUE(test.agrees());
  }
  Built test(picking({0, 1, 2, 3}));
  EXPECT_THAT(work_of(test), ElementsAre(kPermute, kConvolution, kConvolution, kPermute));
  EXPECT_TRUE(test.agrees());
}

TEST_P(Pixels, ALayerTakesInItsNormActivationResidualAndClamp) {
  const auto own = own_kernels();
  for (const std::string name : {"relu", "silu", "hardswish", "tanh"}) {
    for (const Index groups : {1, 12}) {
      Built test([&](Builder& b) {
        Operand* x = convolve(b, b.given({2, 3, 9, 40}), {.outputs = 12});
        Operand* y =
            b.unary("aten::" + name + ".out", batch_norm(b, convolve(b, x, {.outputs = 12, .groups = groups})));
        return b.op("aten::hardtanh.out", {b.sum(y, x), -1.0, 2.0}, y->bounds());
      });
      EXPECT_THAT(work_of(test), ElementsAre(kPermute, kConvolution, kConvolution, kPermute)) << name;
      EXPECT_TRUE(test.agrees()) << name;
    }
  }
}

TEST_P(Pixels, OneLayoutLastsThroughGatesJoinsPoolsAndResizing) {
  const auto own = own_kernels();
  Built test([](Builder& b) {
    Operand* x = convolve(b, b.given({2, 5, 6, 8}), {.outputs = 8});
    Operand* means = b.op("aten::mean.out", {x, Ints{2, 3}, true, std::nullopt}, {2, 8, 1, 1});
    Operand* gated =
        b.op("aten::mul.out", {x, convolve(b, means, {.outputs = 8, .taps = 1, .padding = 0})}, x->bounds());
    Operand* small = b.op("aten::avg_pool2d.out",
                          {gated, Ints{2, 2}, Ints{2, 2}, Ints{0, 0}, false, true, std::nullopt}, {2, 8, 3, 4});
    return convolve(b, b.op("aten::cat.out", {std::vector{x, enlarge(b, small, 2)}, int64_t{1}}, {2, 16, 6, 8}));
  });
  EXPECT_THAT(work_of(test), ElementsAre(kPermute, kConvolution, "aten::mean.out", "wick::linear", "aten::mul.out",
                                         "wick::pool", "wick::resize", "aten::cat.out", kConvolution, kPermute));
  EXPECT_TRUE(test.agrees());
}

TEST_P(Pixels, APointwiseLayerRunsBeforeItsInputsAreEnlarged) {
  const auto own = own_kernels();
  Built test([](Builder& b) {
    const std::vector parts = {b.given({1, 8, 8, 12}), enlarge(b, b.given({1, 32, 4, 6}), 2),
                               enlarge(b, b.given({1, 40, 2, 3}), 4)};
    Operand* joined = b.op("aten::cat.out", {parts, int64_t{1}}, {1, 80, 8, 12});
    return relu(b, batch_norm(b, convolve(b, joined, {.outputs = 16, .taps = 1, .padding = 0})));
  });
  EXPECT_THAT(test.operators(), Not(Contains("aten::cat.out")));
  EXPECT_TRUE(test.agrees());
}

TEST_P(Pixels, ImagesOfVaryingSizeMayBeEnlargedToAFixedOne) {
  const auto own = own_kernels();
  Built test([](Builder& b) {
    Operand* enlarged = b.graph.tensor(ScalarType::kFloat32, {1, 8, 32, 32});
    add(b.graph, "aten::upsample_nearest2d.vec_out",
        {b.given({1, 8, 12, 6}, true), Ints{32, 32}, std::nullopt, enlarged});
    return convolve(b, enlarged, {.outputs = 8, .taps = 1, .padding = 0});
  });
  EXPECT_TRUE(test.agrees({random_floats({1, 8, 6, 6})}));
}

TEST_P(Pixels, LongSignalsGoByWinogradAtAnyLength) {
  const auto own = own_kernels();
  for (const Layer layer : {Layer{64, 3}, {33, 7, 1, 9, 3}, {40, 11, 1, 0, 5}, {64, 4, 1, 30, 16}}) {
    Built test([&](Builder& b) { return relu(b, batch_norm(b, convolve(b, b.given({2, 52, 700}, true), layer))); });
    EXPECT_THAT(work_of(test), ElementsAre(kPermute, "wick::winograd_signal", kPermute)) << layer.taps;
    for (const Sizes& sizes : {Sizes{1, 52, 333}, {2, 52, 51}})
      EXPECT_TRUE(test.agrees({random_floats(sizes)}, 1e-3)) << layer.taps;
  }
}

TEST_P(Pixels, RelativePositionsAreMultipliedOnceEach) {
  for (const bool repeats : {true, false}) {
    Built test([&](Builder& b) {
      const std::vector<float> table = random_floats({50 * 50, 32}).values<float>();
      std::vector<float> matrices;
      for (Index i = 0; i < Index{50} * 32 * 50; ++i) {
        const Index query = i / 50 / 32;
        const Index key = i % 50;
        matrices.push_back(table[(repeats ? key - query + 50 : query * 50 + key) * 32 + i / 50 % 32]);
      }
      return b.bmm(b.given({50, 3, 32}), constant(b.graph, test::Array::of({50, 32, 50}, matrices)));
    });
    EXPECT_THAT(test.operators(), ElementsAre(repeats ? "wick::repeated_columns" : "aten::bmm.out"));
    EXPECT_TRUE(test.agrees());
  }
}

}  // namespace
}  // namespace wick::optimizer
