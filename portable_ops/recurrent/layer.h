// One layer of an LSTM, a GRU or a plain recurrent network, in one direction or both: its operands and their checks.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/recurrent/cell.h"
#include "portable_ops/recurrent/steps.h"
#include "runtime/operator.h"

namespace wick::ops {

// Of one call or, in a prepare function, the bounds of all.
struct LayerSizes {
  LayerSizes() = default;
  // Takes tensors of any rank.
  LayerSizes(Cell cell, const Tensor& x, const Tensor& hidden, const Tensor* memory, Index weight_count);

  // The longest row of any weight.
  Index depth() const { return std::max({features, units, outputs}); }

  ScalarType dtype = ScalarType::kFloat32;
  Index directions = 0;
  Index batch = 0;
  Index rows = 0;  // Of the input: those of all steps together.
  Index features = 0;
  Index units = 0;
  Index gates = 0;    // A few for each unit.
  Index outputs = 0;  // Of one direction. As many as units, unless they are projected.
  bool projects = false;
};

// Each direction has up to three linear maps: from the input and from the last output to the gates, and from the units
// to the output.
enum LinearRole : uint8_t { kFromInput, kFromHidden, kProjection, kLinearRoles };

struct Linear {
  const Tensor* weight = nullptr;  // [outputs, inputs]
  const Tensor* bias = nullptr;
};

struct Layer {
  static constexpr Index kMaxDirections = 2;

  // Checks the operands, resizes the outputs, and sets the members that follow them.
  Status plan(Context& ctx, TensorList weights, bool has_biases, bool batch_first);

  Cell cell;
  const Tensor& x;
  const Tensor* batch_sizes;  // If the input is packed.
  const Tensor& hidden;       // [directions, batch, outputs]
  const Tensor* memory;       // An LSTM's cell state: [directions, batch, units]
  Tensor& out;
  Tensor& last_hidden;
  Tensor* last_memory;

  LayerSizes sizes = {};
  Steps steps = {};
  Linear linears[kMaxDirections][kLinearRoles] = {};
};

// The operators' functions, for a way to compute a planned layer. `weights` are in PyTorch's order: for each direction
// those of the input and of the hidden state, their biases if any, and the projection if any.
template <Status (*kRun)(Context&, const Layer&), void (*kReserve)(Needs&, const LayerSizes&)>
struct LayerOperators {
  static Status lstm(Context& ctx, const Tensor& x, const Tensor* batch_sizes, const Tensor& hidden,
                     const Tensor& memory, TensorList weights, bool has_biases, bool batch_first, Tensor& out,
                     Tensor& last_hidden, Tensor& last_memory) {
    Layer layer{Cell::kLstm, x, batch_sizes, hidden, &memory, out, last_hidden, &last_memory};
    WICK_TRY(layer.plan(ctx, weights, has_biases, batch_first));
    return kRun(ctx, layer);
  }

  template <Cell kCell>
  static Status without_memory(Context& ctx, const Tensor& x, const Tensor* batch_sizes, const Tensor& hidden,
                               TensorList weights, bool has_biases, bool batch_first, Tensor& out,
                               Tensor& last_hidden) {
    Layer layer{kCell, x, batch_sizes, hidden, nullptr, out, last_hidden, nullptr};
    WICK_TRY(layer.plan(ctx, weights, has_biases, batch_first));
    return kRun(ctx, layer);
  }

  static void prepare_lstm(Needs& needs, const Tensor& x, const Tensor* batch_sizes, const Tensor& hidden,
                           const Tensor& memory, TensorList weights) {
    Steps::reserve(needs, batch_sizes);
    kReserve(needs, {Cell::kLstm, x, hidden, &memory, weights.size()});
  }

  template <Cell kCell>
  static void prepare(Needs& needs, const Tensor& x, const Tensor* batch_sizes, const Tensor& hidden,
                      TensorList weights) {
    Steps::reserve(needs, batch_sizes);
    kReserve(needs, {kCell, x, hidden, nullptr, weights.size()});
  }
};

}  // namespace wick::ops
