// Linear layers and the tuned products, against the graphs as written.
#include <random>

#include "kernels/simd/every_level.h"
#include "optimizer/tests/test_builder.h"

namespace wick::optimizer {
namespace {

using enum ScalarType;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::Not;

// nn.Linear on [1, rows, depth].
Operand* linear(Builder& b, Operand* x, Index columns) {
  const Index rows = x->bound(1);
  Operand* weight = b.permute(b.weights({columns, x->bound(2)}), {1, 0});
  Operand* product =
      b.op("aten::addmm.out", {b.weights({columns}), b.view(x, {rows, x->bound(2)}), weight, int64_t{1}, int64_t{1}},
           {rows, columns});
  return b.view(product, {1, rows, columns});
}

Operand* gelu(Builder& b, Operand* x, const char* approximation) {
  return b.op("aten::gelu.out", {x, std::string(approximation)}, x->bounds());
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
        return b.op("aten::mul.out", {x, b.unary("aten::sigmoid.out", x)}, x->bounds());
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
    Operand* x = b.given({2, 5, 8});
    Operand* product = b.op("aten::linear.out", {x, b.weights({6, 8}), std::nullopt}, {2, 5, 6});
    return b.sum(product, b.given({2, 5, 6}, true));
  });
  EXPECT_THAT(test.operators(), ElementsAre("wick::linear"));
  for (const Sizes& sizes : {Sizes{2, 5, 6}, {1, 1, 6}, {1, 5, 6}, {2, 5, 1}}) {
    EXPECT_TRUE(test.agrees({random_floats({2, 5, 8}), random_floats(sizes, 2)}));
  }
}

TEST(Linear, IsPackedBesideStateThatItDoesNotTouch) {
  Built test([](Builder& b) {
    add(b.graph, "aten::add_.Tensor", {state(b.graph, kFloat32, {1}), b.scalar(1), int64_t{1}});
    return linear(b, b.given({1, 9, 12}), 64);
  });
  EXPECT_THAT(test.engines(), ElementsAre("linear: cpu, packed"));
  EXPECT_TRUE(test.agrees());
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
    return b.sum(b.op("aten::mul.out", {x, b.unary("aten::sigmoid.out", y)}, x->bounds()), y);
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

TEST_P(Products, SixteenBitWeightsAreReadAsTheyAreStored) {
  for (const ScalarType dtype : {kFloat16, kBFloat16}) {
    for (const Index rows : {1, 5, 23}) {
      for (const bool transposed : {false, true}) {
        Built test([&](Builder& b) {
          Operand* weight =
              constant(b.graph, test::Array::random(dtype, transposed ? Sizes{37, 300} : Sizes{300, 37}, 7));
          if (transposed) weight = b.op("aten::permute_copy.out", {weight, Ints{1, 0}}, {300, 37}, dtype);
          Operand* bias = constant(b.graph, test::Array::random(dtype, {37}, 8));
          return b.op("aten::addmm.out", {bias, input(b.graph, dtype, {rows, 300}), weight, int64_t{1}, int64_t{1}},
                      {rows, 37}, dtype);
        });
        EXPECT_THAT(test.operators(), ElementsAre("aten::_to_copy.out", "wick::linear", "aten::_to_copy.out"));
        EXPECT_TRUE(test.agrees({}, dtype == kFloat16 ? 1e-3 : 8e-3)) << rows;  // One step of the dtype.
      }
    }
  }
}

}  // namespace
}  // namespace wick::optimizer
