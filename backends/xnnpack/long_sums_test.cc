// One running sum of many equal terms rounds each in the same direction, so flat inputs show its error best.
#include <cmath>

#include "backends/xnnpack/test_harness.h"

namespace wick::xnnpack {
namespace {

using test::Array;
using testing::Each;
using testing::FloatNear;

constexpr float kLevel = 0.7F;
constexpr float kTolerance = 2e-6F;

Array flat(const Dims& shape) { return Array::of(shape, std::vector(element_count(shape), kLevel)); }

// Channel c holds kLevel * (c + 1) in every pixel.
Array flat_channels(const Dims& shape) {
  std::vector<float> values(element_count(shape));
  for (Index i = 0; i < std::ssize(values); ++i) values[i] = kLevel * static_cast<float>(i % shape.back() + 1);
  return Array::of(shape, values);
}

void expect_flat_channels(const std::vector<float>& values, Index channels) {
  for (Index i = 0; i < std::ssize(values); ++i) {
    ASSERT_NEAR(values[i] / static_cast<float>(i % channels + 1), kLevel, kTolerance) << i;
  }
}

std::vector<float> mean_of(const Array& x, const Dims& dims, Type type = Type::kFloat32) {
  Dims shape = x.sizes();
  for (const Index d : dims) shape[d] = 1;
  const Operand operand = variable(shape.size(), type);
  return result_of(
      graph_of({operand, operand}, {{.op = Op::kMean, .inputs = {0}, .output = 1, .dims = dims, .keep_dims = true}}),
      {x}, shape);
}

TEST(LongSums, MeansAlongAnyAxes) {
  expect_flat_channels(mean_of(flat_channels({1, 1080, 1920, 2}), {1, 2}), 2);
  expect_flat_channels(mean_of(flat_channels({50, 2, 60, 300}), {0, 2}), 300);
  EXPECT_THAT(mean_of(flat({3, 1000003}), {1}), Each(FloatNear(kLevel, kTolerance)));
  EXPECT_THAT(mean_of(flat({300000, 3, 2}), {0, 2}), Each(FloatNear(kLevel, kTolerance)));
}

TEST(LongSums, MeansOfHalvesAndOfCodes) {
  const Array halves = flat({1 << 20, 2}).as(ScalarType::kFloat16);
  const float level = halves.values<float>()[0];
  EXPECT_THAT(mean_of(halves, {0}, Type::kFloat16), Each(level));
  EXPECT_THAT(mean_of(halves, {0, 1}, Type::kFloat16), Each(level));

  constexpr Index kOverflowing = 17 << 20;
  const Array codes = Array::of({kOverflowing, 1}, std::vector<int8_t>(kOverflowing, 126));
  EXPECT_THAT(mean_of(codes, {0}, Type::kInt8), Each(126));
  EXPECT_THAT(mean_of(codes, {0, 1}, Type::kInt8), Each(126));
}

TEST(LongSums, AveragePools) {
  const auto pooled = [](const Array& x, Window height, Window width, const Dims& shape, Type type = Type::kFloat32) {
    const Node pool{.op = Op::kAveragePool, .inputs = {0}, .output = 1, .height = height, .width = width};
    return result_of(graph_of({variable(4, type), variable(4, type)}, {pool}), {x}, shape);
  };
  expect_flat_channels(pooled(flat_channels({1, 540, 1920, 2}), {540}, {960, 960}, {1, 1, 2, 2}), 2);
  expect_flat_channels(pooled(flat_channels({2, 30, 30, 261}), {27, 4, 1, 1, 1}, {19, 7, 1, 2, 1}, {2, 2, 3, 261}),
                       261);
  const Array halves = flat({1, 400, 400, 1}).as(ScalarType::kFloat16);
  EXPECT_THAT(pooled(halves, {400}, {400}, {1, 1, 1, 1}, Type::kFloat16), Each(halves.values<float>()[0]));

  std::vector<float> ramp(2000);
  std::iota(ramp.begin(), ramp.end(), 0);
  EXPECT_THAT(pooled(Array::of({1, 1, 2000, 1}, ramp), {}, {1024, 700, 1, 512, 0}, {1, 1, 3, 1}),
              testing::ElementsAre(255.5, 699.5, 1399.5));
}

TEST(LongSums, Softmax) {
  for (const auto& [type, length, tolerance] :
       {std::tuple(Type::kFloat32, Index{2000003}, 3e-6), std::tuple(Type::kFloat16, Index{10000}, 1e-3)}) {
    std::vector<float> x(length, 0);
    x.back() = 0.375;
    const Graph graph = graph_of({variable(1, type), variable(1, type)}, {{Op::kSoftmax, {0}, 1}});
    const std::vector<float> y = result_of(graph, {Array::of({length}, x).as(argument_dtype(type))}, {length});
    const double total = static_cast<double>(length - 1) + std::exp(0.375);
    EXPECT_NEAR(y.front() * total, 1, tolerance);
    EXPECT_NEAR(y.back() * total / std::exp(0.375), 1, tolerance);
  }
}

}  // namespace
}  // namespace wick::xnnpack
