// Triangular systems, and the factorizations that lead to them. All work in place, and follow LAPACK's conventions.
#pragma once

#include <cstdint>

#include "kernels/linalg/matrix.h"

namespace wick::linalg {

// How to read a triangular matrix. The other triangle is never touched.
struct Triangle {
  bool upper = false;
  bool unit_diagonal = false;
  bool transposed = false;
  bool conjugated = false;
};

// b = a⁻¹ b.
template <class T>
void solve_triangular(Matrix<T> a, Triangle triangle, Matrix<T> b);

// a = P L U, with L's unit diagonal left out. Step i swaps row i with row pivots[i] - 1. Returns the number, from 1, of
// the first zero pivot, or 0.
template <class T>
int32_t factor_lu(Matrix<T> a, int32_t* pivots);

// b = P b, or its inverse.
template <class T>
void permute_rows(const int32_t* pivots, Index count, bool inverse, Matrix<T> b);

// b = a⁻¹ b, given the factors of `a`, which may first be transposed or conjugated.
template <class T>
void solve_lu(Matrix<T> lu, const int32_t* pivots, bool transposed, bool conjugated, Matrix<T> b);

// a = L Lᴴ, from the lower triangle and into it; the rest becomes zero. Returns the order of the first leading minor
// that is not positive definite, or 0.
template <class T>
int32_t factor_cholesky(Matrix<T> a);

// b = a⁻¹ b, where a is L Lᴴ or Uᴴ U.
template <class T>
void solve_cholesky(Matrix<T> factor, bool upper, Matrix<T> b);

}  // namespace wick::linalg
