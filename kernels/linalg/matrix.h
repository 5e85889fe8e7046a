// The matrices that linear algebra works on. Their elements are double or std::complex<double>: one wide precision
// halves the code, and makes float32 results as good as their inputs allow.
#pragma once

#include <complex>
#include <utility>

#include "kernels/index.h"

namespace wick::linalg {

inline double conjugate(double value) { return value; }
inline std::complex<double> conjugate(std::complex<double> value) { return std::conj(value); }

// A view with any strides, which is as cheap to transpose as to copy.
template <class T>
struct Matrix {
  Matrix() = default;
  Matrix(T* data, Index rows, Index columns) : data(data), rows(rows), columns(columns), row_stride(columns) {}

  T& operator()(Index i, Index j) const { return data[i * row_stride + j * column_stride]; }

  Matrix transposed(bool really = true) const {
    Matrix result = *this;
    if (really) {
      std::swap(result.rows, result.columns);
      std::swap(result.row_stride, result.column_stride);
    }
    return result;
  }

  // Replaces each element with function(i, j, element).
  template <class Function>
  void update(const Function& function) const {
    for (Index i = 0; i < rows; ++i) {
      for (Index j = 0; j < columns; ++j) (*this)(i, j) = function(i, j, (*this)(i, j));
    }
  }

  void set_identity() const {
    update([](Index i, Index j, const T&) { return i == j ? 1.0 : 0.0; });
  }

  void zero_below_diagonal() const {
    update([](Index i, Index j, T value) { return i > j ? T{} : value; });
  }

  void swap_rows(Index a, Index b) const {
    for (Index j = 0; j < columns; ++j) std::swap((*this)(a, j), (*this)(b, j));
  }

  T* data = nullptr;
  Index rows = 0;
  Index columns = 0;
  Index row_stride = 0;
  Index column_stride = 1;
};

}  // namespace wick::linalg

// For a macro that instantiates a file's templates for one element type.
#define WICK_FOR_LINALG_TYPES(instantiate) instantiate(double) instantiate(std::complex<double>)
