// The recurrent layers that wick.export writes, on plain loops. States in 16 bits are rounded only as they leave.
#include <algorithm>
#include <cmath>

#include "portable_ops/recurrent/sweep.h"
#include "portable_ops/support/arithmetic.h"

namespace wick::ops {
namespace {

// Enough to share the cost of reading a weight, and few enough for firmware's memory.
constexpr Index kMostRows = 4;

template <class T>
T dot(const T* a, const T* b, Index length) {
  // Separate sums do not wait for each other, and become vectors where there are any.
  constexpr int kSums = ComplexNumber<T> ? 1 : 32 / sizeof(T);
  T sums[kSums] = {};
  Index k = 0;
  for (; k + kSums <= length; k += kSums) {
#pragma GCC unroll 8
    for (int j = 0; j < kSums; ++j) sums[j] += times(a[k + j], b[k + j]);
  }
  T total{};
  for (; k < length; ++k) total += times(a[k], b[k]);
#pragma GCC unroll 8
  for (int j = 0; j < kSums; ++j) total += sums[j];
  return total;
}

template <class T>
[[gnu::noinline]] T logistic(T x) {
  return over(T{1}, T{1} + std::exp(-x));
}

// The library's own complex tanh divides in float64.
template <class T>
T squash(T x) {
  if constexpr (ComplexNumber<T> && !kHasFloat64) return logistic(x + x) * 2.0F - 1.0F;
  return std::tanh(x);
}

template <class T>
class PlainArithmetic final : public Arithmetic {
 public:
  // A row of weights that cannot be read where it lies passes through `widened`.
  PlainArithmetic(const Linear* linears, T* widened) : linears_(linears), widened_(widened) {}

  void apply(LinearRole role, const void* inputs, Index rows, void* outputs) override {
    const auto& [weight, bias] = linears_[role];
    const Index width = weight->size(0);
    const Index depth = weight->size(1);
    T* const sums = static_cast<T*>(outputs);
    for (Index i = 0; i < rows && bias != nullptr; ++i) convert(sums + i * width, lane_of(*bias, 0), width);
    if (bias == nullptr) std::fill_n(sums, rows * width, T{});
    const bool in_place = weight->dtype() == dtype_of<T>() && weight->stride(1) == 1;
    for (Index j = 0; j < width && depth > 0; ++j) {
      const Index start = j * weight->stride(0);
      if (!in_place) convert(widened_, lane_of(*weight, 1, start), depth);
      const T* const factors = in_place ? weight->template data<T>() + start : widened_;
      for (Index i = 0; i < rows; ++i)
        sums[i * width + j] += dot(static_cast<const T*>(inputs) + i * depth, factors, depth);
    }
  }

  void update(const CellRow<void>& untyped) override {
    const CellRow<T> row = untyped.as<T>();
    for (Index unit = 0; unit < row.units; ++unit) {
      const auto input = [&](Index gate) { return row.from_input[gate * row.units + unit]; };
      const auto hidden = [&](Index gate) { return row.from_hidden[gate * row.units + unit]; };
      const auto sum = [&](Index gate) { return input(gate) + hidden(gate); };
      T& result = row.result[unit];
      if (row.cell == Cell::kLstm) {
        row.memory[unit] = times(logistic(sum(1)), row.memory[unit]) + times(logistic(sum(0)), squash(sum(2)));
        result = times(logistic(sum(3)), squash(row.memory[unit]));
      } else if (row.cell == Cell::kGru) {
        const T candidate = squash(input(2) + times(logistic(sum(0)), hidden(2)));
        result = candidate + times(logistic(sum(1)), result - candidate);
      } else if (row.cell == Cell::kTanh) {
        result = squash(sum(0));
      } else if constexpr (!ComplexNumber<T>) {
        result = larger<T>(sum(0), 0);
      }
    }
  }

 private:
  const Linear* linears_;
  T* widened_;
};

int64_t widened_bytes(const LayerSizes& sizes) {
  return int64_t{sizes.depth()} * element_size(compute_type(sizes.dtype));
}

template <class T>
void run_group(const Layer& layer, const Group& group, std::byte* scratch, std::byte* widened) {
  PlainArithmetic<T> arithmetic(layer.linears[group.direction], reinterpret_cast<T*>(widened));
  sweep(layer, group, kMostRows, arithmetic, scratch);
}

void reserve_layer(Needs& needs, const LayerSizes& sizes) {
  needs.scratch_per_worker<std::byte>(sweep_bytes(sizes, kMostRows, kMostRows));
  needs.scratch_per_worker<std::byte>(widened_bytes(sizes));
}

Status run_layer(Context& ctx, const Layer& layer) {
  const LayerSizes& sizes = layer.sizes;
  decltype(&run_group<float>) run = nullptr;
  WICK_TRY(dispatch<kInexact>(ctx, sizes.dtype, [&]<class T>() {
    run = run_group<T>;
    return Status::kOk;
  }));
  if (sizes.batch == 0) return Status::kOk;
  PerWorker<std::byte> scratch;
  PerWorker<std::byte> widened;
  WICK_TRY(ctx.scratch_per_worker(scratch, sweep_bytes(sizes, kMostRows, kMostRows)));
  WICK_TRY(ctx.scratch_per_worker(widened, widened_bytes(sizes)));
  const Index groups = divide_up(sizes.batch, kMostRows);
  ctx.workers.for_ranges(sizes.directions * groups, sweep_cost(sizes, groups), [&](Index begin, Index end, int worker) {
    for (Index task = begin; task < end; ++task) run(layer, {sizes, groups, task}, scratch[worker], widened[worker]);
  });
  return Status::kOk;
}

using Plain = LayerOperators<run_layer, reserve_layer>;

}  // namespace

WICK_OP_AS(lstm, "wick_recurrent::lstm_v1.out", Plain::lstm, Plain::prepare_lstm);
WICK_OP_AS(gru, "wick_recurrent::gru_v1.out", Plain::without_memory<Cell::kGru>, Plain::prepare<Cell::kGru>);
WICK_OP_AS(rnn_tanh, "wick_recurrent::rnn_tanh_v1.out", Plain::without_memory<Cell::kTanh>,
           Plain::prepare<Cell::kTanh>);
WICK_OP_AS(rnn_relu, "wick_recurrent::rnn_relu_v1.out", Plain::without_memory<Cell::kRelu>,
           Plain::prepare<Cell::kRelu>);

}  // namespace wick::ops
