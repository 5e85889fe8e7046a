// Eigenvalues and singular values by Jacobi rotations. That takes several times the arithmetic of LAPACK's methods, but
// little code, and rank-deficient matrices and repeated values need no special care. Input that is not finite gives
// NaNs.
#pragma once

#include "kernels/linalg/matrix.h"

namespace wick::linalg {

// Fills in the upper triangle from the lower one, and makes the diagonal real.
template <class T>
void make_hermitian(Matrix<T> a) {
  a.update([&](Index i, Index j, T value) {
    return i > j ? value : i == j ? T(std::real(value)) : conjugate(a(j, i));
  });
}

// a = V diag(values) Vᴴ for a Hermitian `a`, which is destroyed. The values ascend. `vectors` may be empty.
template <class T>
void decompose_hermitian(Matrix<T> a, double* values, Matrix<T> vectors);

// a = U diag(values) Vh, where `a` is destroyed and the values descend. `u` and `vh` are both empty, or have
// orthonormal columns and rows: at least as many as there are values. `spare` has one element for each value.
template <class T>
void decompose_singular(Matrix<T> a, double* values, Matrix<T> u, Matrix<T> vh, T* spare);

}  // namespace wick::linalg
