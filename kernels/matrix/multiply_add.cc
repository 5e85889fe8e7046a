#include "kernels/matrix/multiply_add.h"

#include <complex>
#include <cstdint>
#include <type_traits>

namespace wick {
namespace {

template <class T>
T add_product(T sum, T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(static_cast<uint64_t>(sum) + static_cast<uint64_t>(a) * static_cast<uint64_t>(b));
  } else if constexpr (std::is_floating_point_v<T>) {
    return sum + a * b;
  } else {
    return sum + T(a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real());
  }
}

// With its fixed loops unrolled, the tile stays in registers and its rows become vectors.
template <int kRows, int kColumns, class T>
void add_tile(Index depth, Rows<const T> left, Rows<const T> right, Rows<T> sums) {
  T tile[kRows][kColumns] = {};
  for (Index k = 0; k < depth; ++k) {
#pragma GCC unroll 4
    for (int i = 0; i < kRows; ++i) {
#pragma GCC unroll 8
      for (int j = 0; j < kColumns; ++j) tile[i][j] = add_product(tile[i][j], left[i][k], right[k][j]);
    }
  }
#pragma GCC unroll 4
  for (int i = 0; i < kRows; ++i) {
#pragma GCC unroll 8
    for (int j = 0; j < kColumns; ++j) {
      if constexpr (std::is_integral_v<T>) {
        sums[i][j] = add_product(sums[i][j], tile[i][j], T{1});
      } else {
        sums[i][j] += tile[i][j];
      }
    }
  }
}

template <int kRows, class T>
void add_rows(ProductSizes sizes, Rows<const T> left, Rows<const T> right, Rows<T> sums) {
  // Two 128-bit vectors: what SSE2 and NEON have registers for, with four rows.
  constexpr int kColumns = 32 / sizeof(T);
  Index j = 0;
  for (; j + kColumns <= sizes.columns; j += kColumns) {
    add_tile<kRows, kColumns, T>(sizes.depth, left, {right.data + j, right.stride}, {sums.data + j, sums.stride});
  }
  for (; j < sizes.columns; ++j) {
    add_tile<kRows, 1, T>(sizes.depth, left, {right.data + j, right.stride}, {sums.data + j, sums.stride});
  }
}

}  // namespace

template <class T>
void multiply_add(ProductSizes sizes, Rows<const T> left, Rows<const T> right, Rows<T> sums) {
  // Only real floats are common enough to earn the code of a tall tile.
  constexpr int kRows = std::is_floating_point_v<T> ? 4 : 1;
  Index i = 0;
  for (; i + kRows <= sizes.rows; i += kRows) {
    add_rows<kRows, T>(sizes, {left[i], left.stride}, right, {sums[i], sums.stride});
  }
  if constexpr (kRows > 1) {
    for (; i < sizes.rows; ++i) add_rows<1, T>(sizes, {left[i], left.stride}, right, {sums[i], sums.stride});
  }
}

#define WICK_INSTANTIATE(T) template void multiply_add(ProductSizes, Rows<const T>, Rows<const T>, Rows<T>)
WICK_INSTANTIATE(float);
WICK_INSTANTIATE(double);
WICK_INSTANTIATE(int64_t);
WICK_INSTANTIATE(std::complex<float>);
WICK_INSTANTIATE(std::complex<double>);
#undef WICK_INSTANTIATE

}  // namespace wick
