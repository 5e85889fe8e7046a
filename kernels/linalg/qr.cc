#include "kernels/linalg/qr.h"

#include <algorithm>
#include <cmath>

namespace wick::linalg {
namespace {

// b = (I - tau v vᴴ) b, in the columns from `first_column` on. v is 1 in row k, and column k of `a` below that.
template <class T>
void reflect(Matrix<T> a, Index k, T tau, Matrix<T> b, Index first_column) {
  if (tau == T{}) return;
  for (Index j = first_column; j < b.columns; ++j) {
    T weight = b(k, j);
    for (Index i = k + 1; i < a.rows; ++i) weight += conjugate(a(i, k)) * b(i, j);
    weight *= tau;
    b(k, j) -= weight;
    for (Index i = k + 1; i < a.rows; ++i) b(i, j) -= weight * a(i, k);
  }
}

}  // namespace

template <class T>
void factor_qr(Matrix<T> a, T* taus) {
  for (Index k = 0; k < std::min(a.rows, a.columns); ++k) {
    const T top = a(k, k);
    double below = 0;
    for (Index i = k + 1; i < a.rows; ++i) below = std::hypot(below, std::abs(a(i, k)));
    taus[k] = 0;
    if (below == 0 && std::imag(top) == 0) continue;
    const double diagonal = -std::copysign(std::hypot(below, std::abs(top)), std::real(top));
    taus[k] = (diagonal - top) / diagonal;
    for (Index i = k + 1; i < a.rows; ++i) a(i, k) /= top - diagonal;
    a(k, k) = diagonal;
    reflect(a, k, conjugate(taus[k]), a, k + 1);
  }
}

template <class T>
void form_q(Matrix<T> factored, const T* taus, Matrix<T> q) {
  q.set_identity();
  for (Index k = std::min(factored.rows, factored.columns) - 1; k >= 0; --k) reflect(factored, k, taus[k], q, k);
}

#define WICK_INSTANTIATE(T)               \
  template void factor_qr(Matrix<T>, T*); \
  template void form_q(Matrix<T>, const T*, Matrix<T>);
WICK_FOR_LINALG_TYPES(WICK_INSTANTIATE)

}  // namespace wick::linalg
