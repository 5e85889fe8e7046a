// One step of a GRU or an LSTM, with 8-bit weights and inputs, and 16-bit state.
#pragma once

#include "kernels/int8/int8.h"

namespace wick::int8 {

// What goes into a gate counts in units of 2^-12.
struct Cell {
  Index inputs;
  Index width;
  // Their rows are PyTorch's gates, in its order. Their `output` is not used.
  Layer from_input;
  Layer from_hidden;  // It scales a 256th of each sum, rounded down.
  // From 0 to 15: the hidden state counts in units of 2^-hidden_bits, and an LSTM's memory likewise.
  int32_t hidden_bits;
  int32_t memory_bits;
};

void gru_step(const Cell& cell, const int8_t* x, const int16_t* hidden, int16_t* next_hidden);
void lstm_step(const Cell& cell, const int8_t* x, const int16_t* hidden, int16_t* next_hidden, int16_t* memory);

}  // namespace wick::int8
