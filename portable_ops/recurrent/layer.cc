#include "portable_ops/recurrent/layer.h"

#include <algorithm>
#include <limits>

#include "portable_ops/matrix/product.h"
#include "portable_ops/reduce/operands.h"
#include "portable_ops/support/shapes.h"

namespace wick::ops {
namespace {

Status take_weight(Context& ctx, const Layer& layer, const Tensor& given, Shape shape, const Tensor*& taken) {
  WICK_TRY(check_same_dtype(ctx, {&layer.x, &given}));
  WICK_CHECK(ctx, same_shape(given.sizes(), shape), "an input {} and a state {} need a weight of shape {}, not {}",
             layer.x.sizes(), layer.hidden.sizes(), shape, given.sizes());
  taken = &given;
  return Status::kOk;
}

Status take_weights(Context& ctx, TensorList weights, bool has_biases, Layer& layer) {
  const LayerSizes& sizes = layer.sizes;
  const Index count = sizes.directions * ((has_biases ? 4 : 2) + (sizes.projects ? 1 : 0));
  WICK_CHECK(ctx, weights.size() == count, "a state {} needs {} weights and biases, not {}", layer.hidden.sizes(),
             count, weights.size());
  WICK_CHECK(ctx, sizes.projects || sizes.outputs == sizes.units,
             "without a projection, {} units cannot give {} outputs", sizes.units, sizes.outputs);
  Index next = 0;
  const auto take = [&](Shape shape, const Tensor*& taken) {
    return take_weight(ctx, layer, weights[next++], shape, taken);
  };
  for (Index direction = 0; direction < sizes.directions; ++direction) {
    Linear* const linears = layer.linears[direction];
    WICK_TRY(take(Dims{sizes.gates, sizes.features}, linears[kFromInput].weight));
    WICK_TRY(take(Dims{sizes.gates, sizes.outputs}, linears[kFromHidden].weight));
    if (has_biases) {
      WICK_TRY(take(Dims{sizes.gates}, linears[kFromInput].bias));
      WICK_TRY(take(Dims{sizes.gates}, linears[kFromHidden].bias));
    }
    if (sizes.projects) WICK_TRY(take(Dims{sizes.outputs, sizes.units}, linears[kProjection].weight));
  }
  return Status::kOk;
}

Status read_steps(Context& ctx, const Tensor& x, const Tensor* batch_sizes, bool batch_first, Steps& steps) {
  const int rank = batch_sizes != nullptr ? 2 : 3;
  WICK_CHECK(ctx, x.rank() == rank, "the input must have {} dimensions, but has the shape {}", rank, x.sizes());
  if (batch_sizes != nullptr) return Steps::packed(ctx, *batch_sizes, x.size(0), steps);
  steps = Steps::padded(x, batch_first);
  WICK_CHECK(ctx, steps.count() > 0, "the sequences in an input of shape {} have no steps", x.sizes());
  return Status::kOk;
}

}  // namespace

LayerSizes::LayerSizes(Cell cell, const Tensor& x, const Tensor& hidden, const Tensor* memory, Index weight_count)
    : dtype(x.dtype()),
      directions(std::min(size_from_end(hidden, 3), Layer::kMaxDirections)),
      batch(size_from_end(hidden, 2)),
      rows(size_from_end(x, 3) * size_from_end(x, 2)),
      features(size_from_end(x, 1)),
      units(size_from_end(memory != nullptr ? *memory : hidden, 1)),
      gates(std::min(units, std::numeric_limits<Index>::max() / gates_of(cell)) * gates_of(cell)),
      outputs(size_from_end(hidden, 1)),
      // Weights and biases come in pairs, but for the projection.
      projects(cell == Cell::kLstm && directions > 0 && weight_count / directions % 2 == 1) {}

Status Layer::plan(Context& ctx, TensorList weights, bool has_biases, bool batch_first) {
  WICK_TRY(check_dtype(ctx, "the input", x, cell == Cell::kRelu ? kFloats : kInexact));
  WICK_TRY(check_same_dtype(ctx, {&x, &hidden, memory, &out, &last_hidden, last_memory}));
  WICK_TRY(read_steps(ctx, x, batch_sizes, batch_first, steps));
  sizes = {cell, x, hidden, memory, weights.size()};
  for (const Tensor* state : {&hidden, memory}) {
    if (state == nullptr) continue;
    const Index width = size_from_end(*state, 1);
    WICK_CHECK(ctx, same_shape(state->sizes(), Dims{sizes.directions, steps.batch(), width}),
               "a state of shape {} does not suit {} sequences in 1 or 2 directions", state->sizes(), steps.batch());
    WICK_CHECK(ctx, sizes.directions > 0 && width > 0, "a state of shape {} is empty", state->sizes());
  }
  WICK_TRY(take_weights(ctx, weights, has_biases, *this));

  const Dims shape = Dims(x.sizes().first(x.rank() - 1)).push_back(int64_t{sizes.directions} * sizes.outputs);
  WICK_TRY(resize_outputs(ctx, shape, {&out}, {&x, batch_sizes, &hidden, memory, &last_hidden, last_memory}));
  WICK_TRY(resize_outputs(ctx, hidden.sizes(), {&last_hidden}, {&x, memory, last_memory}));
  return memory != nullptr ? resize_outputs(ctx, memory->sizes(), {last_memory}, {&x, &hidden}) : Status::kOk;
}

}  // namespace wick::ops
