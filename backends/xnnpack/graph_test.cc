#include <cmath>

#include "backends/xnnpack/packed_weights.h"
#include "backends/xnnpack/test_harness.h"
#include "kernels/small_float.h"

namespace wick::xnnpack {
namespace {

using test::Array;
using testing::ElementsAre;
using testing::ElementsAreArray;
using testing::HasSubstr;
constexpr ScalarType kFloat = ScalarType::kFloat32;

TEST(Lowering, TanhGeluFollowsItsFormula) {
  const std::vector<float> x = {-30, -2.7F, -1, 0, 0.5, 2.7F, 30};
  const auto y = result_of(graph_of({variable(1), variable(1)}, {{Op::kTanhGelu, {0}, 1}}), {Array::of({7}, x)}, {7});
  for (size_t i = 0; i < x.size(); ++i) {
    EXPECT_NEAR(y[i], x[i] / 2 * (1 + std::tanh(0.7978845608 * (x[i] + 0.044715 * std::pow(x[i], 3)))), 1e-6);
  }
}

TEST(Lowering, BFloat16IsComputedInFloat32AndRoundedOnce) {
  const std::vector filter = {BFloat16(256), BFloat16(3)};
  const Graph graph =
      graph_of({variable(2, Type::kBFloat16), constant({1, 2}, filter, Type::kBFloat16), variable(2, Type::kBFloat16)},
               {{Op::kLinear, {0, 1}, 2}});
  EXPECT_THAT(result_of(graph, {Array::of<float>({1, 2}, {1, 1}).as(ScalarType::kBFloat16)}, {1, 1}), ElementsAre(260));
}

TEST(Lowering, FourBitRowsOfOddLengthTakeStaticInputs) {
  Operand filter = constant<uint8_t>({2, 3}, {0xa9, 0x0b, 0x70, 0x0f}, Type::kChannelInt4);  // 1 2 3, -8 -1 7
  filter.scales = blob_of<float>({1, 2});
  const Graph graph = graph_of(
      {variable(2, Type::kInt8), filter, constant<int32_t>({2}, {10, 1}, Type::kInt32), variable(2, Type::kInt8)},
      {{Op::kLinear, {0, 1, 2}, 3}});
  EXPECT_THAT(result_of(graph, {Array::of<int8_t>({1, 3}, {1, 2, 3})}, {1, 2}), ElementsAre(24, 24));
}

TEST(Lowering, Int8ScalesOutsideTheKernelsRangeGoThroughFloat32) {
  const Graph graph = graph_of({variable(1, Type::kInt8, 1024), variable(1, Type::kInt8, 2), variable(1, Type::kInt8)},
                               {{Op::kAdd, {0, 1}, 2}}, 2);
  EXPECT_THAT(result_of(graph, {Array::of<int8_t>({3}, {0, 1, -1}), Array::of<int8_t>({3}, {21, 0, 5})}, {3}),
              ElementsAre(42, 127, -128));
}

TEST(Lowering, PoolsOfOnePixelAndDilatedOnesWithPadding) {
  const Array image = Array::of<float>({1, 1, 4, 1}, {-1, -7, -3, -2});
  const auto pooled = [&](Window width, float min) {
    return result_of(graph_of({variable(4), variable(4)},
                              {{.op = Op::kMaxPool, .inputs = {0}, .output = 1, .min = min, .width = width}}),
                     {image}, {1, 1, 4, 1});
  };
  EXPECT_THAT(pooled({}, -4), ElementsAre(-1, -4, -3, -2));
  EXPECT_THAT(pooled({.size = 2, .dilation = 2, .before = 1, .after = 1}, -kInfinity), ElementsAre(-7, -1, -2, -3));
}

TEST(Lowering, JoinsAnyNumberOfInputs) {
  Node join{.op = Op::kConcatenate, .inputs = std::vector<Id>(31, 0), .output = 2, .dims = {0}};
  join.inputs[30] = 1;
  std::vector<float> expected(31, 1);
  expected[30] = 2;
  EXPECT_THAT(result_of(graph_of({variable(1), constant<float>({1}, {2}), variable(1)}, {join}),
                        {Array::of<float>({1}, {1})}, {31}),
              ElementsAreArray(expected));
}

TEST(Runner, AClampAfterAConvolutionLeavesItsPaddingAlone) {
  const Graph graph =
      graph_of({variable(4), constant<float>({1, 1, 3, 1}, {1, 1, 1}), variable(4), variable(4)},
               {{.op = Op::kConvolution, .inputs = {0, 1}, .output = 2, .width = {.size = 3, .before = 1, .after = 1}},
                {Op::kClamp, {2}, 3, 3.5, 5.5}});
  EXPECT_THAT(result_of(graph, {Array::of<float>({1, 1, 3, 1}, {1, 2, 3})}, {1, 1, 3, 1}), ElementsAre(3.5, 5.5, 5));
}

TEST(Runner, AResultStopsOverwritingAnOperandThatBecomesBroadcast) {
  Harness harness;
  ASSERT_EQ(harness.load(graph_of({variable(2), variable(2), variable(2), variable(2), variable(2)},
                                  {{Op::kNegate, {0}, 2}, {Op::kAdd, {2, 1}, 3}, {Op::kNegate, {3}, 4}}, 2)),
            "");
  const Array out = Array::dynamic(kFloat, {4, 4});
  ASSERT_EQ(harness.run({Array::random(kFloat, {4, 4}, 1), Array::random(kFloat, {4, 4}, 2), out}), "");
  ASSERT_EQ(harness.run({Array::of<float>({1, 2}, {1, 2}), Array::of<float>({2, 1}, {10, 20}), out}), "");
  EXPECT_THAT(out.values<float>(), ElementsAre(-9, -8, -19, -18));
}

TEST(Runner, GraphsKeepWorkingWhenTheirSharedWorkspaceMoves) {
  Harness harness;
  const Graph graph = graph_of({variable(1), variable(1), variable(1)}, {{Op::kSquare, {0}, 1}, {Op::kNegate, {1}, 2}});
  ASSERT_EQ(harness.load(graph) + harness.load(graph), "");
  const Array in = Array::of<float>({2}, {2, 3});
  const Array out(kFloat, {2});
  for (const Index size : {100, 100000}) {
    ASSERT_EQ(harness.run({in, out}, 0), "");
    ASSERT_EQ(harness.run({Array::random(kFloat, {size}, 1), Array(kFloat, {size})}, 1), "");
    ASSERT_EQ(harness.run({in, out}, 0), "");
    EXPECT_THAT(out.values<float>(), ElementsAre(-4, -9));
  }
}

TEST(Runner, SizesAreTakenInDimOrder) {
  const Graph graph = graph_of({variable(2), constant<float>({2}, {1, 10}), variable(2)}, {{Op::kMultiply, {0, 1}, 2}});
  Harness harness;
  ASSERT_EQ(harness.load(graph), "");
  const Array out = Array::dynamic(kFloat, {2, 5}, {1, 0});
  ASSERT_EQ(harness.run({Array::of<float>({2, 3}, {1, 2, 3, 4, 5, 6}).as(kFloat, {1, 0}), out}), "");
  EXPECT_THAT(out.values<float>(), ElementsAre(1, 2, 3, 40, 50, 60));
}

TEST(Runner, ADimOrderThatMovesNoElementIsRowMajor) {
  Harness harness;
  ASSERT_EQ(
      harness.load(graph_of({variable(2), constant<float>({2}, {1, 10}), variable(2)}, {{Op::kMultiply, {0, 1}, 2}})),
      "");
  const Array out(kFloat, {1, 2}, {1, 0});
  ASSERT_EQ(harness.run({Array::of<float>({1, 2}, {1, 2}).as(kFloat, {1, 0}), out}), "");
  EXPECT_THAT(out.values<float>(), ElementsAre(1, 20));
}

TEST(Runner, DynamicQuantizationIsBoundedOnlyInItsRows) {
  Operand filter = constant<int8_t>({1, 1, 1, 2}, {1, 2}, Type::kChannelInt8);
  filter.scales = blob_of<float>({1});
  const Operand codes{.type = Type::kDynamicInt8, .dims = {1, 2, 1, 1}, .row_dims = 3};  // The exporter writes NCHW.
  Harness harness;
  ASSERT_EQ(harness.load(graph_of({variable(4), filter, codes, variable(4)},
                                  {{Op::kConvert, {0}, 2}, {Op::kConvolution, {2, 1}, 3}})),
            "");
  const Array out = Array::dynamic(kFloat, {2, 1, 1, 1});
  ASSERT_EQ(harness.run({Array::of<float>({1, 1, 1, 2}, {255, 1}), out}), "");
  EXPECT_THAT(out.values<float>(), ElementsAre(257));
  EXPECT_THAT(harness.run({Array::random(kFloat, {2, 1, 1, 2}, 1), out}), HasSubstr("plans at most"));
}

TEST(Runner, DynamicallyQuantizedConvolutionsTakeBatchesOfAnySize) {
  Operand filter = constant<int8_t>({1, 1, 3, 1}, {1, 2, 1}, Type::kChannelInt8);
  filter.scales = blob_of<float>({1});
  const Operand codes{.type = Type::kDynamicInt8, .dims = {64, 1, 2, 1}, .row_dims = 3};
  for (const Op op : {Op::kConvolution, Op::kDeconvolution}) {
    const Node padded{.op = op, .inputs = {2, 1}, .output = 3, .width = {.size = 3, .before = 1, .after = 1}};
    Harness harness;
    ASSERT_EQ(harness.load(graph_of({variable(4), filter, codes, variable(4)}, {{Op::kConvert, {0}, 2}, padded})), "");
    for (const Index images : {1, 64, 2, 33}) {
      std::vector<float> pixels;
      std::vector<float> expected;
      for (float low = 0; std::ssize(pixels) < 2 * images; --low) {
        const float high = low + 255;  // Each image has a zero point of its own, and a scale of 1.
        pixels.insert(pixels.end(), {low, high});
        expected.insert(expected.end(), {2 * low + high, low + 2 * high});
      }
      const Array out = Array::dynamic(kFloat, {64, 1, 2, 1});
      ASSERT_EQ(harness.run({Array::of({images, 1, 2, 1}, pixels), out}), "");
      EXPECT_THAT(out.values<float>(), testing::Pointwise(testing::FloatNear(1e-3), expected));
    }
  }
}

TEST(Runner, RefusesShapesThatXnnpackWouldReadPast) {
  const auto refusal = [](Node node, const test::Sizes& a, const test::Sizes& b) {
    Harness harness;
    EXPECT_EQ(harness.load(graph_of(
                  {variable(4), variable(4), constant({1, 2, 2, 2}, std::vector<float>(8)), variable(4)}, {node}, 2)),
              "");
    return harness.run({Array(kFloat, a), Array(kFloat, b), Array::dynamic(kFloat, {4, 4, 4, 4})});
  };
  const Node convolution{.op = Op::kConvolution, .inputs = {0, 2}, .output = 3, .height = {2}, .width = {2}};
  EXPECT_THAT(refusal(convolution, {1, 2, 2, 1}, {1, 1, 1, 1}), HasSubstr("should have 2 channels"));
  EXPECT_THAT(refusal(convolution, {1, 1, 2, 2}, {1, 1, 1, 1}), HasSubstr("too small"));
  EXPECT_THAT(refusal({.op = Op::kConcatenate, .inputs = {0, 1}, .output = 3, .dims = {3}}, {2, 1, 1, 1}, {1, 1, 1, 1}),
              HasSubstr("cannot be joined"));
  EXPECT_THAT(refusal({.op = Op::kSlice, .inputs = {0}, .output = 3, .dims = {1, 1, 1, 2}, .before = {0, 0, 0, 1}},
                      {1, 1, 1, 2}, {1, 1, 1, 1}),
              HasSubstr("has no slice"));
  EXPECT_THAT(refusal({Op::kProduct, {0, 1}, 3}, {1, 1, 2, 3}, {1, 1, 2, 2}), HasSubstr("inner sizes"));
}

TEST(PackedWeights, OneFilterWithTwoScalesIsPackedTwice) {
  Operand first = constant<int8_t>({1, 2}, {1, 2}, Type::kChannelInt8);
  Operand second = first;
  first.scales = blob_of<float>({1});
  second.scales = blob_of<float>({100});
  const Graph graph = graph_of({variable(2), first, second, variable(2), variable(2), variable(2)},
                               {{Op::kLinear, {0, 1}, 3}, {Op::kLinear, {0, 2}, 4}, {Op::kAdd, {3, 4}, 5}});
  EXPECT_THAT(result_of(graph, {Array::of<float>({1, 2}, {1, 1})}, {1, 1}), ElementsAre(303));
}

TEST(PackedWeights, EqualBytesAreSharedWhileInUse) {
  PackedWeights weights;
  const auto packed = [&](std::byte last) {
    Blob blob;
    std::byte* bytes = nullptr;
    Diagnostic ignored;
    EXPECT_EQ(blob.allocate(10000, bytes, ignored), Status::kOk);
    std::fill_n(bytes, 10000, std::byte{1});
    bytes[9999] = last;
    return weights.share(blob);
  };
  const Blob first = packed(std::byte{2});
  EXPECT_EQ(packed(std::byte{2}).data(), first.data());
  EXPECT_EQ(packed(std::byte{3}).data()[9999], std::byte{3});
  EXPECT_EQ(packed(std::byte{3}).data()[9999], std::byte{3});
}

}  // namespace
}  // namespace wick::xnnpack
