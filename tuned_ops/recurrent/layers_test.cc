// At each SIMD level, the tuned recurrent layers must give what the portable ones do.
#include <cmath>
#include <random>

#include "kernels/simd/every_level.h"
#include "portable_ops/recurrent/test_layer.h"
#include "runtime/registry.h"

namespace wick {

Registry tuned_operators();

namespace test {
namespace {

using enum ScalarType;

const Operator& tuned(const TestLayer& layer) { return *find_operator(tuned_operators(), layer.name()); }

void expect_agreement(const TestLayer& layer, const Operator& op, double tolerance = 1e-5) {
  SCOPED_TRACE(layer.name() + " of " + name_of(layer.dtype) + testing::PrintToString(layer.x.sizes()) + " to " +
               testing::PrintToString(layer.hidden.sizes()));
  const std::vector<Array> want = layer.results();
  const std::vector<Array> got = layer.results();
  ASSERT_TRUE(call(layer.name(), layer.arguments(want)));
  ASSERT_TRUE(call(op, layer.arguments(got)));
  for (size_t i = 0; i < want.size(); ++i) {
    EXPECT_EQ(got[i].sizes(), want[i].sizes());
    EXPECT_TRUE(is_near(got[i], want[i].values<ops::Complex128>(), tolerance)) << "result " << i;
  }
}

// Sizes fall below, at and above those of vectors, panels, tiles and groups.
LayerShape random_shape(std::mt19937& generator) {
  const auto pick = [&](const Sizes& choices) { return choices[generator() % choices.size()]; };
  LayerShape shape{.cell = static_cast<Cell>(pick({0, 1, 2, 3})),
                   .time = pick({1, 2, 5}),
                   .batch = pick({1, 1, 2, 3, 7, 20}),
                   .features = pick({1, 7, 16, 33}),
                   .units = pick({1, 3, 8, 16, 17, 33, 65}),
                   .directions = pick({1, 2}),
                   .has_biases = pick({0, 1, 1}) == 1,
                   .batch_first = pick({0, 1}) == 1};
  if (shape.cell == Cell::kLstm) shape.projected = pick({0, 0, 5, 16});
  if (pick({0, 0, 1}) == 1) {
    for (Index batch = shape.batch; batch > 0; batch -= pick({0, 1, 4})) shape.batch_sizes.push_back(batch);
  }
  return shape;
}

WICK_SIMD_SUITE(Layers);

TEST_P(Layers, OfRandomShapes) {
  std::mt19937 generator(1);
  for (int i = 0; i < 80; ++i) {
    const TestLayer layer(random_shape(generator), kFloat32);
    expect_agreement(layer, tuned(layer));
  }
}

TEST_P(Layers, ThatAreLongOrSharedBetweenThreads) {
  for (const LayerShape& shape : std::vector<LayerShape>{{.cell = Cell::kGru, .time = 200, .batch = 1, .directions = 2},
                                                         {.time = 4, .batch = 301, .units = 9},
                                                         {.time = 7, .batch = 1, .units = 250},
                                                         {.time = 3, .batch = 3, .units = 250},
                                                         {.time = 1, .batch = 1, .units = 250}}) {
    const TestLayer layer(shape, kFloat32);
    expect_agreement(layer, tuned(layer));
  }
}

TEST_P(Layers, InOtherDtypesAndDimOrders) {
  for (const Index time : {1, 9}) {
    for (const auto& [dtype, tolerance] :
         {std::pair{kFloat16, 1e-3}, {kBFloat16, 8e-3}, {kFloat32, 1e-5}, {kFloat64, 0}, {kComplex64, 0}}) {
      TestLayer layer({.time = time, .units = 19, .projected = 6, .directions = 2}, dtype);
      layer.x = layer.x.as(dtype, {2, 1, 0});
      layer.weights[1] = layer.weights[1]->as(dtype, {1, 0});
      expect_agreement(layer, tuned(layer), tolerance);
    }
  }
}

TEST_P(Layers, KeepNanWithinItsSequence) {
  for (const Cell cell : {Cell::kLstm, Cell::kGru, Cell::kTanh, Cell::kRelu}) {
    const TestLayer layer({.cell = cell, .time = 5}, kFloat32);
    layer.x.tensor().data<float>()[0] = NAN;
    const std::vector<Array> results = layer.results();
    ASSERT_TRUE(call(tuned(layer), layer.arguments(results)));
    const std::vector<float> last = results[1].values<float>();
    for (Index i = 0; i < std::ssize(last); ++i) EXPECT_EQ(std::isnan(last[i]), i < layer.units) << layer.name();
  }
}

// Runs twice with the same kept memory, and changes the weights in between.
TEST_P(Layers, FollowWeightsThatChange) {
  const TestLayer layer({.cell = Cell::kGru, .time = 9}, kFloat32);
  static const Operator* inner = nullptr;
  inner = &tuned(layer);
  Operator twice = *inner;
  twice.run = [](Context& ctx, const Arguments& arguments) {
    float& weight = *arguments.table().at(arguments[3].items<int32_t>()[1]).tensor().data<float>();
    Context earlier = ctx;
    weight = -weight;
    WICK_TRY(inner->run(earlier, arguments));
    weight = -weight;
    return inner->run(ctx, arguments);
  };
  expect_agreement(layer, twice);
}

}  // namespace
}  // namespace test
}  // namespace wick
