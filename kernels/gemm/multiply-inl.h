// The register tile of a matrix product: sums of an element of A times a few vectors of B.
#if defined(WICK_GEMM_MULTIPLY_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WICK_GEMM_MULTIPLY_INL_H
#undef WICK_GEMM_MULTIPLY_INL_H
#else
#define WICK_GEMM_MULTIPLY_INL_H
#endif

#include <algorithm>

#include "kernels/gemm/tiles.h"
#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wick::HWY_NAMESPACE {

inline constexpr int kTileVectors = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 4 : 2;
inline constexpr Index kPanelWidth = kTileVectors * kLanes;

template <int kRows, int kVectors>
HWY_INLINE void add_outer_product(const float* a, Index a_stride, const float* b, Floats (&sums)[kRows][kVectors]) {
  Floats right[kVectors];
  WICK_UNROLLED for (int v = 0; v < kVectors; ++v) right[v] = load(b + v * kLanes);
  WICK_UNROLLED for (int r = 0; r < kRows; ++r) {
    const Floats left = splat(a[r * a_stride]);
    WICK_UNROLLED for (int v = 0; v < kVectors; ++v) sums[r][v] = hn::MulAdd(left, right[v], sums[r][v]);
  }
}

// Takes the depth, the strides and the flags from `product`.
template <int kRows, int kVectors>
HWY_NOINLINE void multiply_tile(const TileProduct& product, const float* a, const float* b, const float* ahead,
                                float* c, Index c_stride) {
  const Index a_stride = product.a.row_stride;
  const Index a_step = product.a.column_stride;
  const Index b_step = product.b_row_stride;
  const Index ahead_step = product.ahead.row_stride;
  Floats sums[kRows][kVectors];
  WICK_UNROLLED for (int r = 0; r < kRows; ++r) {
    __builtin_prefetch(c + r * c_stride, 1);
    WICK_UNROLLED for (int v = 0; v < kVectors; ++v) sums[r][v] = splat(0);
  }

  // Unrolling this loop gains nothing, and makes compilers spill.
  Index left = product.depth;
  do {
    __builtin_prefetch(ahead, 0, 2);
    add_outer_product(a, a_stride, b, sums);
    a += a_step;
    b += b_step;
    ahead += ahead_step;
  } while (--left != 0);

  if (product.accumulate) {
    WICK_UNROLLED for (int r = 0; r < kRows; ++r) {
      WICK_UNROLLED for (int v = 0; v < kVectors; ++v) {
        sums[r][v] = hn::Add(sums[r][v], load(c + r * c_stride + v * kLanes));
      }
    }
  }
  WICK_UNROLLED for (int r = 0; r < kRows; ++r) {
    WICK_UNROLLED for (int v = 0; v < kVectors; ++v) store(sums[r][v], c + r * c_stride + v * kLanes);
  }
}

using TileFunction = void (*)(const TileProduct&, const float*, const float*, const float*, float*, Index);

template <int kVectors = kTileVectors>
HWY_INLINE TileFunction tile_function(Index rows, Index vectors) {
  if constexpr (kVectors > 1) {
    if (vectors < kVectors) return tile_function<kVectors - 1>(rows, vectors);
  }
  static constexpr TileFunction kByRows[kTileRows] = {multiply_tile<1, kVectors>, multiply_tile<2, kVectors>,
                                                      multiply_tile<3, kVectors>, multiply_tile<4, kVectors>,
                                                      multiply_tile<5, kVectors>, multiply_tile<6, kVectors>};
  return kByRows[rows - 1];
}

// A tile stores whole vectors, so one that ends within a vector works on a copy.
HWY_NOINLINE inline void multiply_ragged_tile(const TileProduct& product, Index rows, Index columns, const float* a,
                                              const float* b, const float* ahead, float* c) {
  HWY_ALIGN float copy[kTileRows][kPanelWidth];
  for (Index r = 0; r < rows && product.accumulate; ++r) {
    for (Index i = 0; i < columns; i += kLanes) store(load(c + r * product.c_stride + i, columns - i), copy[r] + i);
  }
  tile_function(rows, divide_up(columns, kLanes))(product, a, b, ahead, copy[0], kPanelWidth);
  for (Index r = 0; r < rows; ++r) {
    for (Index i = 0; i < columns; i += kLanes) store(load(copy[r] + i), c + r * product.c_stride + i, columns - i);
  }
}

inline void multiply_tiles(const TileProduct& product) {
  for (Index row = 0, rows = 0; row < product.rows; row += rows) {
    rows = next_tile_rows(product.rows - row);
    const float* a = product.a.at(row, 0);
    const float* b = product.b;
    float* c = product.c + row * product.c_stride;
    for (Index column = 0; column < product.columns; column += kPanelWidth, b += product.b_panel_stride) {
      const Index columns = std::min(product.columns - column, kPanelWidth);
      const float* ahead = product.ahead.data != nullptr ? product.ahead.at(0, column / kPanelWidth) : b;
      if (columns % kLanes == 0) {
        tile_function(rows, columns / kLanes)(product, a, b, ahead, c + column, product.c_stride);
      } else {
        multiply_ragged_tile(product, rows, columns, a, b, ahead, c + column);
      }
    }
  }
}

}  // namespace wick::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
