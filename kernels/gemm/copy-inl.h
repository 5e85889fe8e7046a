// Copies a matrix with any strides to a row-major one. Packing is made of this.
#if defined(WICK_GEMM_COPY_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WICK_GEMM_COPY_INL_H
#undef WICK_GEMM_COPY_INL_H
#else
#define WICK_GEMM_COPY_INL_H
#endif

#include "kernels/gemm/multiply-inl.h"
#include "kernels/gemm/quads-inl.h"
#include "kernels/gemm/tiles.h"
#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wick::HWY_NAMESPACE {

inline void copy_elements(Matrix from, const Block& block, float* to, Index to_stride) {
  for (Index row = block.first_row; row < block.first_row + block.rows; ++row) {
    for (Index column = block.first_column; column < block.first_column + block.columns; ++column) {
      to[row * to_stride + column] = *from.at(row, column);
    }
  }
}

// For contiguous columns: four rows by one vector at a time.
inline void copy_transposing(Matrix from, Index rows, Index columns, float* to, Index to_stride) {
  for (Index column = 0; column < columns; column += kLanes) {
    for (Index row = 0; row < rows; row += 4) {
      Floats square[4];
      WICK_UNROLLED for (int i = 0; i < 4; ++i) {
        square[i] = load_quads(FloatTag(), from.data + row + (column + i) * from.column_stride, 4 * from.column_stride);
      }
      transpose_quads(square);
      WICK_UNROLLED for (int i = 0; i < 4; ++i) store(square[i], to + (row + i) * to_stride + column);
    }
  }
}

// Copies the first `columns` floats, a multiple of the lanes, of a row whose stride is 0, 1 or 2.
HWY_INLINE void copy_row(const float* from, Index step, Index columns, float* to) {
  if (step == 1) {
    for (Index i = 0; i < columns; i += kLanes) store(load(from + i), to + i);
  } else if (step == 0) {
    for (Index i = 0; i < columns; i += kLanes) store(splat(*from), to + i);
  } else {
    for (Index i = 0; i < columns; i += kLanes) store(load_every_other(from + 2 * i), to + i);
  }
}

inline void copy_matrix(Matrix from, Index rows, Index columns, float* to, Index to_stride) {
  Index done_rows = 0;
  const Index done_columns = columns - columns % kLanes;
  if (from.column_stride >= 0 && from.column_stride <= 2) {
    for (; done_rows < rows; ++done_rows) {
      copy_row(from.at(done_rows, 0), from.column_stride, done_columns, to + done_rows * to_stride);
    }
  } else if (from.row_stride == 1) {
    done_rows = rows - rows % 4;
    copy_transposing(from, done_rows, done_columns, to, to_stride);
  }
  if (done_columns < columns) copy_elements(from, {0, done_rows, done_columns, columns - done_columns}, to, to_stride);
  copy_elements(from, {done_rows, rows - done_rows, 0, columns}, to, to_stride);
}

}  // namespace wick::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
