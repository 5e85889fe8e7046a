// Recurrent layers on hosts. Directions and groups of sequences are independent, so each thread takes some through all
// their steps, with their weights in its own cache. The threads share the products of a layer that has only one group.
#include <algorithm>

#include "kernels/gemm/tiles.h"
#include "kernels/recurrent/step.h"
#include "portable_ops/recurrent/sweep.h"
#include "tuned_ops/recurrent/weights.h"
#include "tuned_ops/support/fallback.h"

namespace wick::tuned {
namespace {

using ops::LayerSizes;

// Enough rows to share the cost of reading a weight, and few enough that their gates stay in the cache.
constexpr Index kMostSequences = 8 * kTileRows;
constexpr Index kMostRows = 16 * kTileRows;

class VectorArithmetic final : public ops::Arithmetic {
 public:
  VectorArithmetic(Workers workers, const ReadyLinear* linears) : workers_(workers), linears_(linears) {}

  void apply(ops::LinearRole role, const void* from, Index rows, void* to) override {
    const auto* const inputs = static_cast<const float*>(from);
    auto* const outputs = static_cast<float*>(to);
    const ReadyLinear& linear = linears_[role];
    if (role == ops::kFromHidden) odd_step_ = !odd_step_;
    if (rows == 1 && linear.panels != nullptr) return multiply_row(linear, inputs, outputs);
    const Gemm product{.rows = rows,
                       .columns = linear.columns,
                       .depth = linear.depth,
                       .a = {inputs, linear.depth},
                       .b = {linear.rows, 1, linear.depth},
                       .packed_b = linear.panels,
                       .c = outputs,
                       .c_stride = linear.columns,
                       .epilogue = {.bias = {linear.bias, 0}}};
    // Neither panels nor a few rows need scratch.
    split_products(workers_, 1, product, [&](Index, const Block& block, int) { gemm(product, block, nullptr); });
  }

  void update(const CellRow<void>& row) override { kernels_.update(row.as<float>()); }

 private:
  // Each thread has one share, the same at every step.
  void multiply_row(const ReadyLinear& linear, const float* row, float* out) const {
    const Index share = round_up(divide_up(linear.columns, threads_), kWidestPanel);
    const auto multiply = [&](Index begin, Index end, int) {
      const Index first = begin * share;
      kernels_.multiply_row({row, linear.panels + first * linear.depth, linear.bias + first, out + first, linear.depth,
                             std::min(end * share, linear.columns) - first, odd_step_});
    };
    workers_.for_ranges(divide_up(linear.columns, share), share * linear.depth / 2, multiply);
  }

  const StepKernels& kernels_ = step_kernels();
  Workers workers_;
  Index threads_ = workers_.count();
  const ReadyLinear* linears_;
  bool odd_step_ = false;
};

// Into how many groups each direction's sequences are split: so many that every thread has the same number.
Index groups_per_direction(const LayerSizes& sizes, Index threads) {
  // A few rows wait for weights that the second-level cache cannot hold. Threads then do better with a part of them
  // each.
  constexpr int64_t kCachedWeights = 128 * 1024;
  if (sizes.directions == 1 && sizes.batch <= kFewRows && int64_t{sizes.gates} * sizes.outputs > kCachedWeights)
    return 1;
  const Index for_all_threads = threads % sizes.directions == 0 ? threads / sizes.directions : threads;
  return std::min(round_up(divide_up(sizes.batch, kMostSequences), for_all_threads), sizes.batch);
}

void reserve_layer(Needs& needs, const LayerSizes& sizes) {
  if (ops::compute_type(sizes.dtype) != ScalarType::kFloat32) return;
  reserve_weights(needs, sizes);
  needs.scratch_per_worker<std::byte>(ops::sweep_bytes(sizes, kMostSequences, kMostRows));
}

Status run_layer(Context& ctx, const ops::Layer& layer) {
  constexpr Index kProductsInAnOperation = 8;
  const LayerSizes& sizes = layer.sizes;
  if (ops::compute_type(sizes.dtype) != ScalarType::kFloat32 || layer.x.numel() == 0) return kDeclined;
  ReadyLinears linears;
  WICK_TRY(ready_weights(ctx, layer, linears));
  PerWorker<std::byte> scratch;
  WICK_TRY(ctx.scratch_per_worker(scratch, ops::sweep_bytes(sizes, kMostSequences, kMostRows)));

  const Index groups = groups_per_direction(sizes, ctx.workers.count());
  const Index tasks = sizes.directions * groups;
  const Index cost = ops::sweep_cost(sizes, groups) / kProductsInAnOperation;
  ctx.workers.for_ranges(tasks, cost, [&](Index begin, Index end, int worker) {
    for (Index task = begin; task < end; ++task) {
      const ops::Group group(sizes, groups, task);
      VectorArithmetic arithmetic(tasks == 1 ? ctx.workers : Workers(), linears[group.direction]);
      ops::sweep(layer, group, kMostRows, arithmetic, scratch[worker]);
    }
  });
  return Status::kOk;
}

using Tuned = ops::LayerOperators<run_layer, reserve_layer>;

}  // namespace

WICK_PORTABLE_RECORD(lstm);
WICK_PORTABLE_RECORD(gru);
WICK_PORTABLE_RECORD(rnn_tanh);
WICK_PORTABLE_RECORD(rnn_relu);

WICK_TUNED_OP(tuned_lstm, "wick_recurrent::lstm_v1.out", wickop_lstm, Tuned::lstm, Tuned::prepare_lstm);
WICK_TUNED_OP(tuned_gru, "wick_recurrent::gru_v1.out", wickop_gru, Tuned::without_memory<Cell::kGru>,
              Tuned::prepare<Cell::kGru>);
WICK_TUNED_OP(tuned_rnn_tanh, "wick_recurrent::rnn_tanh_v1.out", wickop_rnn_tanh, Tuned::without_memory<Cell::kTanh>,
              Tuned::prepare<Cell::kTanh>);
WICK_TUNED_OP(tuned_rnn_relu, "wick_recurrent::rnn_relu_v1.out", wickop_rnn_relu, Tuned::without_memory<Cell::kRelu>,
              Tuned::prepare<Cell::kRelu>);

}  // namespace wick::tuned
