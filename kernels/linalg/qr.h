// QR by Householder reflections, with LAPACK's signs.
#pragma once

#include "kernels/linalg/matrix.h"

namespace wick::linalg {

// Leaves R, whose diagonal is real, in the upper triangle of `a`. The reflections are below it and in `taus`, which has
// one element for each of the diagonal.
template <class T>
void factor_qr(Matrix<T> a, T* taus);

// Writes the first columns of Q, at least as many as there are reflections.
template <class T>
void form_q(Matrix<T> factored, const T* taus, Matrix<T> q);

}  // namespace wick::linalg
