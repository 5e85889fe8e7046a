// Linear layers, convolutions and the tuned products, against the graphs as written.
#include <random>

#include "backends/optimizer/passes/matrix/test_builder.h"
#include "kernels/simd/every_level.h"

namespace wick::optimizer {
namespace {

using enum ScalarType;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::Not;

// nn.Linear on [1, rows, depth].
Operand* linear(Builder& b, Operand* x, Index columns) {
  const Index rows = x->size(1);
  Operand* weight = b.permute(b.weights({columns, x->size(2)}), {1, 0});
  Operand* product =
      b.op("aten::addmm.out", {b.weights({columns}), b.view(x, {rows, x->size(2)}), weight, int64_t{1}, int64_t{1}},
           {rows, columns});
  return b.view(product, {1, rows, columns});
}

Operand* gelu(Builder& b, Operand* x, const char* approximation) {
  return b.op("aten::gelu.out", {x, std::string(approximation)}, x->sizes);
}

WICK_SIMD_SUITE(Products);

TEST_P(Products, LinearTakesBiasActivationAndResidualAtAnyNumberOfRows) {
  for (const Index rows : {1, 5, 23, 300}) {
    Built test([&](Builder& b) {
      Operand* x = b.given({1, rows, 19});
      return b.sum(linear(b, gelu(b, linear(b, x, 64), "none"), 19), x);
    });
    EXPECT_THAT(test.operators(), ElementsAre("wick::linear", "wick::linear"));
    EXPECT_TRUE(test.agrees()) << rows;
  }
}

TEST(Linear, TakesEachActivation) {
  using Activate = std::function<Operand*(Builder&, Operand*)>;
  const Activate activations[] = {
      [](Builder& b, Operand* x) { return b.unary("aten::relu.out", x); },
      [](Builder& b, Operand* x) { return b.unary("aten::tanh.out", x); },
      [](Builder& b, Operand* x) { return b.unary("aten::sigmoid.out", x); },
      [](Builder& b, Operand* x) { return gelu(b, x, "tanh"); },
      [](Builder& b, Operand* x) {
        return b.op("aten::mul.out", {x, b.unary("aten::sigmoid.out", x)}, x->sizes);
      },
  };
  for (const Activate& activate : activations) {
    Built test([&](Builder& b) { return activate(b, linear(b, b.given({1, 9, 12}), 21)); });
    EXPECT_THAT(test.operators(), ElementsAre("wick::linear"));
    EXPECT_TRUE(test.agrees());
  }
}

TEST(Linear, FollowsADynamicNumberOfRows) {
  Built test([](Builder& b) {
    Operand* x = b.given({1, 40, 64}, true);
    b.vary(x, 1);
    return b.sum(linear(b, x, 64), x);
  });
  EXPECT_THAT(test.operators(), Not(Contains("aten::addmm.out")));
  for (const Index rows : {40, 1, 7, 0, 33}) EXPECT_TRUE(test.agrees({random_floats({1, rows, 64})})) << rows;
}

TEST(Linear, AddsAResidualThatBroadcastsOnlyInSomeCalls) {
  Built test([](Builder& b) {
    Operand* x = b.given({2, 5, 8}, true);
    Operand* product = b.op("aten::linear.out", {x, b.weights({6, 8}), std::nullopt}, {2, 5, 6});
    return b.sum(product, b.given({2, 5, 6}, true));
  });
  EXPECT_THAT(test.operators(), ElementsAre("wick::linear"));
  for (const Sizes& sizes : {Sizes{2, 5, 6}, {1, 1, 6}, {1, 5, 6}, {2, 5, 1}}) {
    EXPECT_TRUE(test.agrees({random_floats({2, 5, 8}), random_floats(sizes, 2)}));
  }
}

TEST(Linear, FindsOneMatrixThatABatchRepeats) {
  Built test([](Builder& b) { return b.bmm(b.given({3, 7, 8}), b.expand(b.weights({8, 5}), {3, 8, 5})); });
  EXPECT_THAT(test.operators(), ElementsAre("wick::linear"));
  EXPECT_TRUE(test.agrees());
}

TEST(Linear, LeavesWhatFollowsAResultThatIsAlsoNeededAsItIs) {
  Built test([](Builder& b) {
    Operand* y = linear(b, b.given({1, 9, 12}), 12);
    output(b.graph, y);
    return b.unary("aten::relu.out", y);
  });
  EXPECT_EQ(test.operators().size(), 2U);
  EXPECT_TRUE(test.agrees());
}

TEST(Linear, LeavesAScaledSumAndASigmoidThatGatesSomethingElse) {
  Built scaled([](Builder& b) {
    Operand* x = b.given({1, 9, 12});
    return b.sum(x, linear(b, x, 12), 2);
  });
  EXPECT_EQ(scaled.operators().size(), 2U);
  EXPECT_TRUE(scaled.agrees());

  Built gated([](Builder& b) {
    Operand* x = b.given({1, 9, 12});
    Operand* y = linear(b, x, 12);
    return b.sum(b.op("aten::mul.out", {x, b.unary("aten::sigmoid.out", y)}, x->sizes), y);
  });
  EXPECT_TRUE(gated.agrees());
}

TEST(Linear, LeavesOtherDtypes) {
  Built test([](Builder& b) {
    return b.op("aten::mm.out", {input(b.graph, kFloat64, {3, 4}), input(b.graph, kFloat64, {4, 5})}, {3, 5}, kFloat64);
  });
  EXPECT_THAT(test.operators(), ElementsAre("aten::mm.out"));
  EXPECT_TRUE(test.agrees());
}

TEST_P(Products, TunedOperatorsTakeAnyDimOrderAndScaling) {
  std::mt19937 random(1);
  const auto below = [&](Index limit) { return static_cast<Index>(random() % limit); };
  const auto shuffle = [&](Operand* tensor) {
    std::shuffle(tensor->dim_order.begin(), tensor->dim_order.end(), random);
    return tensor;
  };
  for (uint32_t trial = 0; trial < 40; ++trial) {
    Built test([&](Builder& b) {
      random.seed(trial);
      const Sizes sizes{1 + below(3), 1 + below(15), 1 + below(40)};
      const Index depth = below(20);
      Operand* addend = shuffle(b.given({below(2) == 0 ? 1 : sizes[1], below(2) == 0 ? 1 : sizes[2]}));
      Operand* left = shuffle(b.given({sizes[0], sizes[1], depth}));
      Operand* right = shuffle(b.given({sizes[0], depth, sizes[2]}));
      return shuffle(
          b.op("aten::baddbmm.out", {addend, left, right, int64_t{below(3)}, 0.5 * double(below(4))}, sizes));
    });
    EXPECT_TRUE(test.agrees()) << trial;
  }
}

struct Convolution {
  Index batches = 1, groups = 1, channels = 3, filters = 4, length = 20;
  Index taps = 3, stride = 1, padding = 0, dilation = 1;
  bool biased = true, dynamic = false;
};

// The filters are an input, as they are under weight normalization, so no backend can take them at load.
Operand* convolve(Builder& b, const Convolution& c) {
  Operand* x = b.given({c.batches, c.groups * c.channels, c.length}, c.dynamic);
  const Index length = (c.length + 2 * c.padding - (c.taps - 1) * c.dilation - 1) / c.stride + 1;
  Operand* y = b.op(
      "aten::convolution.out",
      {x, b.given({c.groups * c.filters, c.channels, c.taps}), c.biased ? b.weights({c.groups * c.filters}) : nullptr,
       Ints{c.stride}, Ints{c.padding}, Ints{c.dilation}, false, Ints{0}, int64_t{c.groups}},
      {c.batches, c.groups * c.filters, length});
  return gelu(b, y, "none");
}

TEST_P(Products, ConvolutionsOfRandomShapesAgree) {
  std::mt19937 random(1);
  const auto up_to = [&](Index most) { return 1 + static_cast<Index>(random() % most); };
  for (int trial = 0; trial < 50; ++trial) {
    Convolution c{up_to(2), up_to(3), up_to(5), up_to(9), up_to(200), up_to(7), up_to(5), up_to(40) - 1, up_to(3)};
    c.length = std::max(c.length, (c.taps - 1) * c.dilation + 1 - 2 * c.padding);
    c.biased = up_to(2) == 1;
    Built test([&](Builder& b) { return convolve(b, c); });
    EXPECT_THAT(test.operators(), ElementsAre("wick::conv1d"));
    EXPECT_TRUE(test.agrees()) << trial;
  }
}

TEST_P(Products, AConvolutionSpansSeveralBlocks) {
  Built test([](Builder& b) { return convolve(b, {.channels = 301, .length = 420, .stride = 2, .padding = 1}); });
  EXPECT_TRUE(test.agrees());
}

TEST(Conv1d, FollowsADynamicLength) {
  Built test([](Builder& b) { return convolve(b, {.length = 90, .stride = 2, .padding = 1, .dynamic = true}); });
  for (const Index length : {90, 1, 34}) EXPECT_TRUE(test.agrees({random_floats({1, 3, length})})) << length;
}

}  // namespace
}  // namespace wick::optimizer
