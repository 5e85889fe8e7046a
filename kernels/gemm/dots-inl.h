// Matrix products as dot products, for a few rows times weights that stay as PyTorch stores them.
#if defined(WICK_GEMM_DOTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WICK_GEMM_DOTS_INL_H
#undef WICK_GEMM_DOTS_INL_H
#else
#define WICK_GEMM_DOTS_INL_H
#endif

#include <algorithm>

#include "kernels/gemm/quads-inl.h"
#include "kernels/gemm/tiles.h"
#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wick::HWY_NAMESPACE {

inline constexpr int kDotRows = 3;
inline constexpr int kDotColumns = 4;

// Column j of the tile starts at b[j], and its results go to c[j].
template <int kRows, class T>
HWY_INLINE void dot_tile(Matrix a, const T* const (&b)[kDotColumns], Index depth, float* const (&c)[kDotColumns],
                         Index c_stride) {
  // Far enough to hide memory's latency, and to start on the next page, which the hardware does not do by itself.
  constexpr Index kPrefetchDistance = 1024 / sizeof(T);
  Floats sums[kRows][kDotColumns];
  WICK_UNROLLED for (int r = 0; r < kRows; ++r) {
    WICK_UNROLLED for (int j = 0; j < kDotColumns; ++j) sums[r][j] = splat(0);
  }
  Index k = 0;
  for (; k + kLanes <= depth; k += kLanes) {
    WICK_UNROLLED for (int j = 0; j < kDotColumns; ++j) {
      __builtin_prefetch(b[j] + k + kPrefetchDistance);
      const Floats right = load(b[j] + k);
      WICK_UNROLLED for (int r = 0; r < kRows; ++r) {
        sums[r][j] = hn::MulAdd(load(a.data + r * a.row_stride + k), right, sums[r][j]);
      }
    }
  }
  WICK_UNROLLED for (int r = 0; r < kRows; ++r) {
    HWY_ALIGN float totals[kDotColumns];
    hn::Store(sum_each(sums[r]), QuadTag(), totals);
    for (Index i = k; i < depth; ++i) {
      WICK_UNROLLED for (int j = 0; j < kDotColumns; ++j) totals[j] +=
          a.data[r * a.row_stride + i] * static_cast<float>(b[j][i]);
    }
    WICK_UNROLLED for (int j = 0; j < kDotColumns; ++j) c[j][r * c_stride] = totals[j];
  }
}

template <class T>
void multiply_by_dots(Matrix a, MatrixOf<T> b, Index rows, Index columns, Index depth, float* c, Index c_stride) {
  // A tile takes one column from each quarter of B, so that memory sees four long streams and not many short ones.
  const Index quarter = divide_up(columns, kDotColumns);
  for (Index i = 0; i < quarter; ++i) {
    for (Index row = 0; row < rows; row += kDotRows) {
      const T* from[kDotColumns];
      float* to[kDotColumns];
      WICK_UNROLLED for (int j = 0; j < kDotColumns; ++j) {
        const Index column = std::min(i + j * quarter, columns - 1);
        from[j] = b.at(0, column);
        to[j] = c + row * c_stride + column;
      }
      if (rows - row == 1) {
        dot_tile<1>(a.from(row, 0), from, depth, to, c_stride);
      } else if (rows - row == 2) {
        dot_tile<2>(a.from(row, 0), from, depth, to, c_stride);
      } else {
        dot_tile<kDotRows>(a.from(row, 0), from, depth, to, c_stride);
      }
    }
  }
}

inline void multiply_by_half_dots(Matrix a, HalfMatrix b, Index rows, Index columns, Index depth, float* c,
                                  Index c_stride) {
  const auto multiply = [&]<class T>(const T* data) {
    multiply_by_dots<T>(a, {data, b.bits.row_stride, b.bits.column_stride}, rows, columns, depth, c, c_stride);
  };
  return b.is_bfloat ? multiply(reinterpret_cast<const BFloat16*>(b.bits.data))
                     : multiply(reinterpret_cast<const Half*>(b.bits.data));
}

}  // namespace wick::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
