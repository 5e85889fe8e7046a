// Runs of layers that go strip by strip, against the graphs as written.
#include "optimizer/tests/test_layers.h"
#include "test/support/skipping.h"

namespace wick::optimizer {
namespace {

using namespace layers;
using testing::Contains;
using testing::ElementsAre;
using testing::Not;

constexpr std::string_view kRun = "wick::depth_first";
constexpr std::string_view kConvolution = "wick::pixel_convolution";

// Without XNNPACK, Wick's kernels have the convolutions on every processor.
class DepthFirst : public testing::Test {
  test::Skipping skipping_{"xnnpack"};
};

Operand* pointwise(Builder& b, Operand* x, Index outputs) {
  return convolve(b, x, {.outputs = outputs, .taps = 1, .padding = 0});
}

Operand* inverted_residual(Builder& b, Operand* x, Layer spread) {
  spread.outputs = spread.groups = 6 * x->bound(1);
  Operand* y = pointwise(b, relu(b, convolve(b, relu(b, pointwise(b, x, spread.groups)), spread)), x->bound(1));
  return y->bounds() == x->bounds() ? b.sum(y, x) : y;
}

Operand* linear(Builder& b, Operand* x, Index outputs) {
  return b.op("aten::linear.out", {x, b.weights({outputs, x->bound(1)}), b.weights({outputs})}, {x->bound(0), outputs});
}

// So large that each thread has several strips, and keeps lines from one to the next.
TEST_F(DepthFirst, WindowsMeetTheSameLinesWhereverStripsEnd) {
  const Layer spreads[] = {{}, {.taps = 5, .stride = 2, .padding = 2}, {.padding = 2, .dilation = 2}, {.padding = 0}};
  int threads = 2;
  for (const Layer& spread : spreads) {
    for (const Sizes& sizes : {Sizes{1, 8, 240, 64}, {3, 8, 81, 50}, {2, 8, 7001}}) {
      Built test([&](Builder& b) { return inverted_residual(b, pointwise(b, b.given(sizes), 8), spread); }, threads);
      EXPECT_THAT(test.operators(), Contains(kRun));
      EXPECT_THAT(test.operators(), Not(Contains(kConvolution)));
      EXPECT_TRUE(test.agrees({}, 1e-3)) << spread.taps << " taps, rank " << sizes.size();
      threads = 5 - threads;
    }
  }
}

TEST_F(DepthFirst, JoinsSlicesPoolsAndMeansAreStages) {
  Built test(
      [](Builder& b) {
        Operand* x = pointwise(b, b.given({1, 3, 64, 40}), 12);
        Operand* ghost = convolve(b, x, {.outputs = 12, .groups = 12});
        Operand* joined = b.op("aten::cat.out", {std::vector{x, ghost}, int64_t{1}}, {1, 24, 64, 40});
        Operand* part = b.op("aten::slice_copy.Tensor_out", {joined, int64_t{1}, int64_t{5}, int64_t{21}, int64_t{1}},
                             {1, 16, 64, 40});
        Operand* small = b.op("aten::avg_pool2d.out",
                              {part, Ints{3, 3}, Ints{2, 2}, Ints{1, 1}, false, false, std::nullopt}, {1, 16, 32, 20});
        Operand* y = pointwise(b, relu(b, batch_norm(b, small)), 20);
        return b.op("aten::mean.out", {y, Ints{2, 3}, false, std::nullopt}, {1, 20});
      },
      2);
  EXPECT_THAT(test.operators(), ElementsAre(kRun, "aten::mean.out"));
  EXPECT_TRUE(test.agrees());
}

TEST_F(DepthFirst, WinogradLayersAreStages) {
  for (const Sizes& sizes : {Sizes{1, 48, 64, 30}, {1, 48, 3001}}) {
    Built test(
        [&](Builder& b) {
          Operand* x = pointwise(b, b.given(sizes), 48);
          return b.sum(convolve(b, b.unary("aten::tanh.out", x), {.outputs = 48}), x);
        },
        2);
    EXPECT_THAT(test.engines(), Contains(testing::HasSubstr("Winograd")));
    EXPECT_THAT(test.operators(), ElementsAre(kRun, "aten::permute_copy.out"));
    EXPECT_TRUE(test.agrees({}, 1e-3));
  }
}

TEST_F(DepthFirst, ARunGivesEveryResultThatIsNeededAfterIt) {
  Differential test(
      [](Graph& graph) {
        Builder b(graph);
        Operand* sum = b.sum(b.given({301, 32}), b.given({301, 32}));
        Operand* normalized =
            add(graph, "aten::native_layer_norm.out",
                {sum, Ints{32}, b.weights({32}), b.weights({32}), 1e-5, graph.tensor_like(*sum),
                 graph.tensor(ScalarType::kFloat32, {301, 1}), graph.tensor(ScalarType::kFloat32, {301, 1})});
        Operand* hidden = relu(b, linear(b, normalized, 128));
        for (Operand* result : {sum, hidden, linear(b, hidden, 32)}) output(graph, result);
      },
      2);
  EXPECT_THAT(test.operators(), ElementsAre(kRun));
  EXPECT_TRUE(test.agrees({}, 1e-3));
}

// Two threads would write its lines where their strips meet.
TEST_F(DepthFirst, WhatAWindowReadsLeavesNoRunWithIt) {
  Differential test(
      [](Graph& graph) {
        Builder b(graph);
        Operand* x = pointwise(b, b.given({1, 8, 64, 40}), 24);
        output(graph, x);
        output(graph, convolve(b, x, {.outputs = 24, .groups = 24}));
      },
      2);
  EXPECT_THAT(test.operators(), Contains(kConvolution));
  EXPECT_TRUE(test.agrees());
}

TEST_F(DepthFirst, NeedsSeveralThreadsAndStaticShapes) {
  for (const auto& [threads, dynamic] : {std::pair(1, false), {2, true}}) {
    Built test(
        [dynamic = dynamic](Builder& b) {
          return inverted_residual(b, b.given({1, 8, 40, 16}, dynamic), {});
        },
        threads);
    EXPECT_THAT(test.operators(), Not(Contains(kRun)));
  }
}

}  // namespace
}  // namespace wick::optimizer
