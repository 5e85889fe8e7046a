#include <array>

#include "portable_ops/recurrent/test_layer.h"

namespace wick::test {
namespace {

using enum ScalarType;
using ops::Complex128;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Vector = std::vector<Complex128>;

Vector row_of(const Vector& matrix, Index row, Index width) {
  return {matrix.begin() + row * width, matrix.begin() + (row + 1) * width};
}

Vector linear(const Array& weight, const std::optional<Array>& bias, const Vector& x) {
  const Vector factors = weight.values<Complex128>();
  Vector y = bias ? bias->values<Complex128>() : Vector(weight.sizes()[0]);
  for (size_t i = 0; i < factors.size(); ++i) y[i / x.size()] += factors[i] * x[i % x.size()];
  return y;
}

// One step of one sequence, as PyTorch's manual gives it.
void step(const TestLayer& layer, const Arrays& weights, const Vector& x, Vector& hidden, Vector& memory) {
  const Vector a = linear(*weights[0], layer.has_biases ? weights[2] : kNone, x);
  const Vector b = linear(*weights[1], layer.has_biases ? weights[3] : kNone, hidden);
  const Index n = layer.units;
  hidden.resize(n);
  for (Index u = 0; u < n; ++u) {
    const auto gate = [&](Index g) { return 1.0 / (1.0 + std::exp(-a[g * n + u] - b[g * n + u])); };
    if (layer.cell == Cell::kLstm) {
      memory[u] = gate(1) * memory[u] + gate(0) * std::tanh(a[2 * n + u] + b[2 * n + u]);
      hidden[u] = gate(3) * std::tanh(memory[u]);
    } else if (layer.cell == Cell::kGru) {
      hidden[u] = (1.0 - gate(1)) * std::tanh(a[2 * n + u] + gate(0) * b[2 * n + u]) + gate(1) * hidden[u];
    } else {
      hidden[u] = layer.cell == Cell::kTanh ? std::tanh(a[u] + b[u]) : std::max((a[u] + b[u]).real(), 0.0);
    }
  }
  if (layer.projected > 0) hidden = linear(*weights.back(), kNone, hidden);
}

// The rows of the input that one sequence has, from first to last.
Sizes rows_of(const TestLayer& layer, Index sequence) {
  Sizes rows;
  for (Index t = 0; t < layer.time && layer.batch_sizes.empty(); ++t) {
    rows.push_back(layer.batch_first ? sequence * layer.time + t : t * layer.batch + sequence);
  }
  Index first = 0;
  for (const Index batch : layer.batch_sizes) {
    if (sequence < batch) rows.push_back(first + sequence);
    first += batch;
  }
  return rows;
}

std::array<Vector, 3> expected(const TestLayer& layer) {
  const Vector x = layer.x.values<Complex128>();
  Vector out(x.size() / layer.features * layer.directions * layer.outputs), last_hidden, last_memory;
  const Index each = std::ssize(layer.weights) / layer.directions;
  for (Index state = 0; state < layer.directions * layer.batch; ++state) {
    const Index direction = state / layer.batch;
    const Arrays weights(layer.weights.begin() + direction * each, layer.weights.begin() + (direction + 1) * each);
    Vector hidden = row_of(layer.hidden.values<Complex128>(), state, layer.outputs);
    Vector memory = row_of(layer.memory.values<Complex128>(), state, layer.units);
    Sizes rows = rows_of(layer, state % layer.batch);
    if (direction == 1) std::reverse(rows.begin(), rows.end());
    for (const Index row : rows) {
      step(layer, weights, row_of(x, row, layer.features), hidden, memory);
      std::copy(hidden.begin(), hidden.end(), out.begin() + (row * layer.directions + direction) * layer.outputs);
    }
    last_hidden.insert(last_hidden.end(), hidden.begin(), hidden.end());
    last_memory.insert(last_memory.end(), memory.begin(), memory.end());
  }
  return {out, last_hidden, last_memory};
}

void expect_right(const TestLayer& layer, const std::vector<Array>& results, double tolerance) {
  SCOPED_TRACE(layer.name() + " of " + name_of(layer.dtype) + testing::PrintToString(layer.x.sizes()));
  ASSERT_TRUE(call(layer.name(), layer.arguments(results)));
  EXPECT_EQ(results[0].sizes(), layer.sequences(layer.directions * layer.outputs));
  const std::array<Vector, 3> wanted = expected(layer);
  for (size_t i = 0; i < results.size(); ++i) EXPECT_TRUE(is_near(results[i], wanted[i], tolerance)) << "result " << i;
}

TEST(Layers, FollowTheirDefinitionsInEveryDtype) {
  const std::pair<ScalarType, double> tolerances[] = {{kFloat16, 1e-3},  {kBFloat16, 8e-3},  {kFloat32, 1e-5},
                                                      {kFloat64, 1e-13}, {kComplex64, 1e-3}, {kComplex128, 1e-11}};
  for (const Cell cell : {Cell::kLstm, Cell::kGru, Cell::kTanh, Cell::kRelu}) {
    const Index projected = cell == Cell::kLstm ? 3 : 0;
    for (const LayerShape& shape : std::vector<LayerShape>{
             {.cell = cell, .time = 1, .batch = 1, .features = 1, .units = 1},
             {.cell = cell, .batch = 0},
             {.cell = cell, .time = 6, .batch = 1, .features = 19, .projected = projected, .has_biases = false},
             {.cell = cell, .batch = 6, .units = 9, .directions = 2, .batch_first = true},
             {.cell = cell, .batch = 6, .projected = projected, .directions = 2, .batch_sizes = {6, 5, 2, 2, 1, 1}}}) {
      for (const auto& [dtype, tolerance] : tolerances) {
        if (cell == Cell::kRelu && kComplexes.has(dtype)) continue;
        const TestLayer layer(shape, dtype);
        expect_right(layer, layer.results(), tolerance);
      }
    }
  }
}

TEST(Layers, TakeAnyDimOrder) {
  TestLayer layer({.projected = 3, .directions = 2}, kFloat32);
  for (Array* operand : {&layer.x, &layer.hidden, &layer.memory}) *operand = operand->as(kFloat32, {2, 0, 1});
  for (const size_t i : {0, 1, 9}) layer.weights[i] = layer.weights[i]->as(kFloat32, {1, 0});
  expect_right(
      layer, {Array(kFloat32, {3, 2, 6}, {1, 2, 0}), Array(kFloat32, {2, 2, 3}, {2, 1, 0}), Array(kFloat32, {2, 2, 5})},
      1e-5);
}

TEST(Layers, NameWhatDoesNotFit) {
  const auto with = [](const LayerShape& shape, size_t position, const Argument& changed) {
    const TestLayer layer(shape, kFloat32);
    std::vector<Argument> arguments = layer.arguments(layer.results());
    arguments[position] = changed;
    return refusal(layer.name(), arguments);
  };
  EXPECT_THAT(with({}, 0, Array(kInt64, {3, 2, 4})), HasSubstr("the input cannot be int64"));
  EXPECT_THAT(with({.cell = Cell::kRelu}, 0, Array(kComplex64, {3, 2, 4})), HasSubstr("cannot be complex64"));
  EXPECT_THAT(with({}, 0, Array(kFloat32, {3, 4})), HasSubstr("must have 3 dimensions"));
  EXPECT_THAT(with({}, 0, Array(kFloat32, {0, 2, 4})), HasSubstr("have no steps"));
  EXPECT_THAT(with({}, 0, Array(kFloat32, {3, 2, 7})), HasSubstr("need a weight of shape [20, 7], not [20, 4]"));
  EXPECT_THAT(with({}, 2, Array(kFloat32, {1, 3, 5})), HasSubstr("does not suit 2 sequences"));
  EXPECT_THAT(with({}, 2, Array(kFloat32, {3, 2, 5})), HasSubstr("1 or 2 directions"));
  EXPECT_THAT(with({}, 2, Array(kFloat32, {1, 2, 4})), HasSubstr("without a projection, 5 units cannot give 4"));
  EXPECT_THAT(with({}, 3, Array(kFloat64, {1, 2, 5})), HasSubstr("float32 and float64"));
  EXPECT_THAT(with({}, 5, false), HasSubstr("needs 2 weights and biases, not 4"));

  const LayerShape packed{.batch_sizes = {2, 1, 1}};
  EXPECT_THAT(with(packed, 1, Array::of<int64_t>({3}, {1, 2, 1})), HasSubstr("batch_sizes[1] is 2"));
  EXPECT_THAT(with(packed, 1, Array::of<int64_t>({3}, {2, 2, 0})), HasSubstr("batch_sizes[2] is 0"));
  EXPECT_THAT(with(packed, 1, Array::of<int32_t>({2}, {2, 1})), HasSubstr("add up to 3, but"));
}

constexpr const char* kPack = "wick_recurrent::pack_v1.out";
constexpr const char* kPad = "wick_recurrent::pad_v1.out";

TEST(Packing, TakesStepAfterStepAndBack) {
  for (const ScalarType dtype : {kInt8, kFloat32, kComplex128}) {
    const Array x = Array::of<int32_t>({3, 4}, {1, 2, 3, 0, 4, 5, 0, 0, 6, 7, 0, 0}).as(dtype);
    const Array packed = Array::dynamic(dtype, {12});
    const Array batch_sizes = Array::dynamic(kInt64, {4});
    ASSERT_TRUE(call(kPack, {x, Array::of<int64_t>({3}, {3, 2, 2}), true, packed, batch_sizes}));
    EXPECT_THAT(packed.values<int32_t>(), ElementsAre(1, 4, 6, 2, 5, 7, 3));
    EXPECT_THAT(batch_sizes.values<int32_t>(), ElementsAre(3, 3, 1));

    const Array padded(dtype, {4, 3});
    const Array lengths(kInt64, {3});
    ASSERT_TRUE(call(kPad, {packed, batch_sizes, 3, 4, false, -1.0, padded, lengths}));
    EXPECT_THAT(padded.values<int32_t>(), ElementsAre(1, 4, 6, 2, 5, 7, 3, -1, -1, -1, -1, -1));
    EXPECT_THAT(lengths.values<int32_t>(), ElementsAre(3, 2, 2));
  }
}

TEST(Packing, KeepsFeaturesOfAnyShape) {
  const Array x = Array::random(kFloat32, {3, 2, 2, 5}, 1).as(kFloat32, {0, 2, 3, 1});
  const Array packed(kFloat32, {6, 2, 5});
  const Array batch_sizes(kInt32, {3});
  const Array padded(kFloat32, x.sizes());
  ASSERT_TRUE(call(kPack, {x, Array::of<int32_t>({2}, {3, 3}), false, packed, batch_sizes}));
  ASSERT_TRUE(call(kPad, {packed, batch_sizes, 2, 3, false, 0.0, padded, Array(kInt32, {2})}));
  EXPECT_EQ(packed.values<float>(), x.values<float>());
  EXPECT_EQ(padded.values<float>(), x.values<float>());
}

TEST(Packing, NamesBadLengths) {
  const auto packing = [](const Ints& lengths) {
    return refusal(kPack, {Array(kFloat32, {3, 2}), Array::of({std::ssize(lengths)}, lengths), false,
                           Array::dynamic(kFloat32, {6}), Array::dynamic(kInt64, {3})});
  };
  EXPECT_THAT(packing({3, 0}), HasSubstr("the length 0, which must be from 1 to 3"));
  EXPECT_THAT(packing({4, 1}), HasSubstr("the length 4"));
  EXPECT_THAT(packing({1, 2}), HasSubstr("enforce_sorted=False"));
  EXPECT_THAT(packing({3}), HasSubstr("2 sequences do not go with lengths of shape [1]"));

  const auto padding = [](int64_t batch, int64_t length) {
    return refusal(kPad, {Array(kFloat32, {3}), Array::of<int64_t>({2}, {2, 1}), batch, length, false, 0.0,
                          Array::dynamic(kFloat32, {4, 4}), Array::dynamic(kInt64, {4})});
  };
  EXPECT_THAT(padding(3, 2), HasSubstr("2 sequences are packed, not 3"));
  EXPECT_THAT(padding(2, 1), HasSubstr("2 steps does not fit in a total length of 1"));
}

}  // namespace
}  // namespace wick::test
