// The kinds of recurrent cell, and what one step of one sequence reads and writes.
#pragma once

#include <cstdint>

#include "kernels/index.h"

namespace wick {

enum class Cell : uint8_t { kLstm, kGru, kTanh, kRelu };

// They are in PyTorch's order. An LSTM has input, forget, candidate and output; a GRU has reset, update and candidate.
constexpr Index gates_of(Cell cell) { return cell == Cell::kLstm ? 4 : cell == Cell::kGru ? 3 : 1; }

template <class T>
struct CellRow {
  // From a CellRow<void>.
  template <class U>
  CellRow<U> as() const {
    return {cell,
            units,
            static_cast<const U*>(from_input),
            static_cast<const U*>(from_hidden),
            static_cast<U*>(memory),
            static_cast<U*>(result)};
  }

  Cell cell;
  Index units;
  const T* from_input;  // The two terms of each gate, with their biases: [gates, units].
  const T* from_hidden;
  T* memory;  // Only an LSTM updates this.
  T* result;  // A GRU finds its last one here.
};

}  // namespace wick
