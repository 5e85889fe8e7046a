#include "kernels/recurrent/step.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/recurrent/step.cc"
#include <hwy/foreach_target.h>

#include "kernels/gemm/multiply-inl.h"
#include "kernels/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wick::HWY_NAMESPACE {
namespace {

// Eight sums cover the latency of two multipliers.
constexpr int kPanelsAtOnce = 8 / kTileVectors;

template <int kPanels>
HWY_INLINE void multiply_panels(const RowProduct& product, Index first_column) {
  if constexpr (kPanels > 1) {
    if (product.columns - first_column <= (kPanels - 1) * kPanelWidth) {
      return multiply_panels<kPanels - 1>(product, first_column);
    }
  }
  constexpr int kVectors = kPanels * kTileVectors;
  const Index panel_length = product.depth * kPanelWidth;
  const float* b = product.panels + first_column * product.depth;
  Floats sums[kVectors];
  WICK_UNROLLED for (int v = 0; v < kVectors; ++v) sums[v] = splat(0);
  for (Index k = 0; k < product.depth; ++k, b += kPanelWidth) {
    const Floats left = splat(product.row[k]);
    WICK_UNROLLED for (int v = 0; v < kVectors; ++v) {
      sums[v] = hn::MulAdd(left, load(b + v / kTileVectors * panel_length + v % kTileVectors * kLanes), sums[v]);
    }
  }
  WICK_UNROLLED for (int v = 0; v < kVectors; ++v) {
    const Index column = first_column + v * kLanes;
    const Index count = product.columns - column;
    if (count > 0) store(hn::Add(sums[v], load(product.bias + column, count)), product.out + column, count);
  }
}

void multiply_row(const RowProduct& product) {
  constexpr Index kWidth = kPanelsAtOnce * kPanelWidth;
  const Index parts = divide_up(product.columns, kWidth);
  for (Index i = 0; i < parts; ++i) {
    multiply_panels<kPanelsAtOnce>(product, (product.from_the_end ? parts - 1 - i : i) * kWidth);
  }
}

// One vector of neighbouring units.
struct Units {
  HWY_INLINE Floats get(const float* values) const { return load(values + first, count); }
  HWY_INLINE void set(float* values, Floats x) const { store(x, values + first, count); }
  HWY_INLINE Floats input(Index gate) const { return get(row.from_input + gate * row.units); }
  HWY_INLINE Floats hidden(Index gate) const { return get(row.from_hidden + gate * row.units); }
  HWY_INLINE Floats sum(Index gate) const { return hn::Add(input(gate), hidden(gate)); }

  const CellRow<float>& row;
  Index first;
  Index count;
};

HWY_INLINE void update_memory(const Units& u) {
  const Floats admitted = hn::Mul(vector_sigmoid(u.sum(0)), vector_tanh(u.sum(2)));
  u.set(u.row.memory, hn::MulAdd(vector_sigmoid(u.sum(1)), u.get(u.row.memory), admitted));
}

HWY_INLINE void emit_memory(const Units& u) {
  u.set(u.row.result, hn::Mul(vector_sigmoid(u.sum(3)), vector_tanh(u.get(u.row.memory))));
}

HWY_INLINE void update_gru(const Units& u) {
  const Floats candidate = vector_tanh(hn::MulAdd(vector_sigmoid(u.sum(0)), u.hidden(2), u.input(2)));
  u.set(u.row.result, hn::MulAdd(vector_sigmoid(u.sum(1)), hn::Sub(u.get(u.row.result), candidate), candidate));
}

HWY_INLINE void update_tanh(const Units& u) { u.set(u.row.result, vector_tanh(u.sum(0))); }
HWY_INLINE void update_relu(const Units& u) { u.set(u.row.result, at_least(u.sum(0), splat(0))); }

template <void (*kUpdate)(const Units&)>
void for_all_units(const CellRow<float> row) {
  Index first = 0;
  for (; first + kLanes <= row.units; first += kLanes) kUpdate({row, first, kLanes});
  if (first < row.units) kUpdate({row, first, row.units - first});
}

void update(const CellRow<float>& row) {
  switch (row.cell) {
    case Cell::kLstm:
      // In two loops, neither has one function wait for another.
      for_all_units<update_memory>(row);
      return for_all_units<emit_memory>(row);
    case Cell::kGru:
      return for_all_units<update_gru>(row);
    case Cell::kTanh:
      return for_all_units<update_tanh>(row);
    case Cell::kRelu:
      return for_all_units<update_relu>(row);
  }
}

}  // namespace

const StepKernels& step_table() {
  static constexpr StepKernels kTable{multiply_row, update};
  return kTable;
}

}  // namespace wick::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wick {

const StepKernels& step_kernels() { return WICK_DISPATCH(step_table)(); }

}  // namespace wick
#endif
