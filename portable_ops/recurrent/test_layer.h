// A call of a recurrent layer on seeded operands, for tests.
#pragma once

#include <numeric>
#include <string>
#include <vector>

#include "kernels/recurrent/cell.h"
#include "test/support/call.h"

namespace wick::test {

struct LayerShape {
  Cell cell = Cell::kLstm;
  Index time = 3;
  Index batch = 2;
  Index features = 4;
  Index units = 5;
  Index projected = 0;
  Index directions = 1;
  bool has_biases = true;
  bool batch_first = false;
  Ints batch_sizes = {};  // If there are any, the input is packed, and they start with `batch`.
};

struct TestLayer : LayerShape {
  TestLayer(const LayerShape& shape, ScalarType dtype) : LayerShape(shape), dtype(dtype) {
    const Index gates = gates_of(cell) * units;
    for (Index direction = 0; direction < directions; ++direction) {
      weights.insert(weights.end(), {weight({gates, features}), weight({gates, outputs})});
      if (has_biases) weights.insert(weights.end(), {noise({gates}), noise({gates})});
      if (projected > 0) weights.emplace_back(weight({outputs, units}));
    }
  }

  std::string name() const {
    static const char* const kNames[] = {"lstm", "gru", "rnn_tanh", "rnn_relu"};
    return std::string("wick_recurrent::") + kNames[static_cast<int>(cell)] + "_v1.out";
  }

  // The output, the last hidden state, and an LSTM's last memory.
  std::vector<Array> results() const {
    std::vector<Array> all = {Array::dynamic(dtype, sequences(directions * outputs + 1)), Array(dtype, hidden.sizes())};
    if (cell == Cell::kLstm) all.emplace_back(dtype, memory.sizes());
    return all;
  }

  std::vector<Argument> arguments(const std::vector<Array>& results) const {
    std::vector<Argument> all = {x, kNone, hidden};
    if (!batch_sizes.empty()) all[1] = Array::of({std::ssize(batch_sizes)}, batch_sizes);
    if (cell == Cell::kLstm) all.emplace_back(memory);
    all.insert(all.end(), {weights, has_biases, batch_first});
    all.insert(all.end(), results.begin(), results.end());
    return all;
  }

  Sizes sequences(Index width) const {
    if (!batch_sizes.empty()) return {std::accumulate(batch_sizes.begin(), batch_sizes.end(), Index{0}), width};
    return batch_first ? Sizes{batch, time, width} : Sizes{time, batch, width};
  }

  Array noise(const Sizes& sizes) { return Array::random(dtype, sizes, ++seed); }

  // Small enough that rounding errors fade from step to step.
  Array weight(const Sizes& sizes) {
    std::vector<ops::Complex128> values = noise(sizes).values<ops::Complex128>();
    for (ops::Complex128& value : values) value /= std::sqrt(2.0 * static_cast<double>(sizes[1]));
    return Array::of(sizes, values).as(dtype);
  }

  ScalarType dtype;
  uint32_t seed = 0;
  Index outputs = projected > 0 ? projected : units;
  Array x = noise(sequences(features));
  Array hidden = noise({directions, batch, outputs});
  Array memory = noise({directions, batch, units});
  Arrays weights;
};

inline ::testing::AssertionResult is_near(const Array& got, const std::vector<ops::Complex128>& want,
                                          double tolerance) {
  const std::vector<ops::Complex128> values = got.values<ops::Complex128>();
  if (values.size() != want.size()) return ::testing::AssertionFailure() << "there are " << values.size() << " values";
  for (size_t i = 0; i < want.size(); ++i) {
    if (std::abs(values[i] - want[i]) <= tolerance * (1 + std::abs(want[i]))) continue;
    return ::testing::AssertionFailure() << "value " << i << " is " << values[i] << ", not " << want[i];
  }
  return ::testing::AssertionSuccess();
}

}  // namespace wick::test
