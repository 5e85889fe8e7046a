#include "kernels/int8/for_speed.h"
// The pragma must come first.
#include <array>
#include <cstdlib>

#include "kernels/int8/packed.h"
#include "kernels/int8/recurrent.h"
#include "kernels/int8/steps.h"

namespace wick::int8 {
namespace {

constexpr int32_t kOne = 1 << 15;
constexpr int kGateBits = 12;

// The logistic function from 0 to 16 in steps of a 16th, less a half, in units of 2^-16.
constexpr auto kLogistic = [] {
  constexpr double kStep = 0.9394130628134758;  // exp(-1 / 16)
  std::array<uint16_t, 257> table{};
  double power = 1;
  for (uint16_t& entry : table) {
    entry = static_cast<uint16_t>(65536 / (1 + power) - 32767.5);  // NOLINT(bugprone-incorrect-roundings): positive.
    power *= kStep;
  }
  return table;
}();

// tanh(gate / 2), which is twice the logistic function less one.
int32_t half_tanh(int32_t gate) {
  const int32_t magnitude = std::min<int32_t>(std::abs(gate), UINT16_MAX);
  const uint16_t* const near = &kLogistic[magnitude >> 8];
  const int32_t value = near[0] + (((near[1] - near[0]) * (magnitude & 0xff) + 0x80) >> 8);
  return gate < 0 ? -value : value;
}

int32_t sigmoid(int32_t gate) { return (kOne + half_tanh(gate)) >> 1; }
int32_t tanh(int32_t gate) { return half_tanh(2 * gate); }

int32_t product(int32_t a, int32_t b, int shift = 15) {
  return static_cast<int32_t>(((int64_t{a} * b * 2 >> shift) + 1) >> 1);
}

int16_t narrowed(int32_t value) { return static_cast<int16_t>(std::clamp<int32_t>(value, INT16_MIN, INT16_MAX)); }

int32_t from_input(const Cell& cell, Index row, const int8_t* x) {
  const Layer& layer = cell.from_input;
  const int8_t* const weights = layer.weights + row * cell.inputs;
  const Word offset = halves(-layer.input_zero_point, -layer.input_zero_point);
  Word sum = 0;
  Index at = 0;
  for (; kHasDsp && at + 4 <= cell.inputs; at += 4) {
    sum = add_products(sum, add_even(offset, load(x + at)), even(load(weights + at)));
    sum = add_products(sum, add_odd(offset, load(x + at)), odd(load(weights + at)));
  }
  return scaled(sum + dot(x + at, layer.input_zero_point, weights + at, cell.inputs - at), layer.scalings[row]);
}

int32_t from_hidden(const Cell& cell, Index row, const int16_t* hidden) {
  constexpr Index kBlock = 16;  // Its sum fits a word, and a host's compiler makes vectors of it.
  const int8_t* const weights = cell.from_hidden.weights + row * cell.width;
  int64_t total = 0;
  Index at = 0;
  for (; at + kBlock <= cell.width; at += kBlock) {
    Word sum = 0;
    if constexpr (kHasDsp) {
#pragma GCC unroll 4
      for (Index i = 0; i < kBlock; i += 4) {
        const Word four = load(weights + at + i);
        const auto* const values = reinterpret_cast<const int8_t*>(hidden + at + i);
        sum = add_products(sum, load(values), low_halves(even(four), odd(four)));
        sum = add_products(sum, load(values + 4), high_halves(even(four), odd(four)));
      }
    } else {
      for (Index i = 0; i < kBlock; ++i) sum += hidden[at + i] * weights[at + i];
    }
    total += static_cast<int32_t>(sum);
  }
  for (; at < cell.width; ++at) total += hidden[at] * weights[at];
  return scaled(static_cast<uint32_t>(total >> 8), cell.from_hidden.scalings[row]);
}

// Far beyond where any gate saturates, and small enough to be added and doubled.
int32_t limited(int32_t gate) { return std::clamp<int32_t>(gate, -(1 << 24), 1 << 24); }

int32_t gate(const Cell& cell, Index row, const int8_t* x, const int16_t* hidden) {
  return limited(from_input(cell, row, x)) + limited(from_hidden(cell, row, hidden));
}

}  // namespace

void gru_step(const Cell& cell, const int8_t* x, const int16_t* hidden, int16_t* next_hidden) {
  for (Index i = 0; i < cell.width; ++i) {
    const int32_t reset = sigmoid(gate(cell, i, x, hidden));
    const int32_t keep = sigmoid(gate(cell, cell.width + i, x, hidden));
    const Index row = 2 * cell.width + i;
    const int32_t sum = limited(from_input(cell, row, x)) + product(reset, limited(from_hidden(cell, row, hidden)));
    const int32_t candidate = product(tanh(sum), 1 << cell.hidden_bits);
    next_hidden[i] = narrowed(candidate + product(keep, hidden[i] - candidate));
  }
}

void lstm_step(const Cell& cell, const int8_t* x, const int16_t* hidden, int16_t* next_hidden, int16_t* memory) {
  for (Index i = 0; i < cell.width; ++i) {
    const int32_t admit = sigmoid(gate(cell, i, x, hidden));
    const int32_t keep = sigmoid(gate(cell, cell.width + i, x, hidden));
    const int32_t candidate = tanh(gate(cell, 2 * cell.width + i, x, hidden));
    const int32_t emit = sigmoid(gate(cell, 3 * cell.width + i, x, hidden));
    memory[i] = narrowed(product(keep, memory[i]) + product(admit, candidate, 30 - cell.memory_bits));
    const int32_t squashed = tanh(product(memory[i], 1 << kGateBits, cell.memory_bits));
    next_hidden[i] = narrowed(product(emit, squashed, 30 - cell.hidden_bits));
  }
}

}  // namespace wick::int8
