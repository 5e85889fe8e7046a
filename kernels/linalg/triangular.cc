#include "kernels/linalg/triangular.h"

#include <algorithm>
#include <cmath>

namespace wick::linalg {
namespace {

template <class T>
void subtract_row(Matrix<T> a, Index to, T factor, Index from, Index first_column) {
  for (Index j = first_column; j < a.columns; ++j) a(to, j) -= factor * a(from, j);
}

// LAPACK's measure, not the modulus: another would choose other pivots.
template <class T>
double pivot_size(T value) {
  return std::abs(std::real(value)) + std::abs(std::imag(value));
}

}  // namespace

template <class T>
void solve_triangular(Matrix<T> a, Triangle triangle, Matrix<T> b) {
  a = a.transposed(triangle.transposed);
  const bool upper = triangle.upper != triangle.transposed;
  const auto element = [&](Index i, Index j) { return triangle.conjugated ? conjugate(a(i, j)) : a(i, j); };
  for (Index step = 0; step < a.rows; ++step) {
    const Index i = upper ? a.rows - 1 - step : step;
    const Index first_solved = upper ? i + 1 : 0;
    for (Index k = first_solved; k < first_solved + step; ++k) subtract_row(b, i, element(i, k), k, 0);
    if (triangle.unit_diagonal) continue;
    for (Index j = 0; j < b.columns; ++j) b(i, j) /= element(i, i);
  }
}

template <class T>
int32_t factor_lu(Matrix<T> a, int32_t* pivots) {
  int32_t first_zero = 0;
  for (Index k = 0; k < std::min(a.rows, a.columns); ++k) {
    Index pivot = k;
    for (Index i = k + 1; i < a.rows; ++i) {
      if (pivot_size(a(i, k)) > pivot_size(a(pivot, k))) pivot = i;
    }
    pivots[k] = static_cast<int32_t>(pivot + 1);
    a.swap_rows(k, pivot);
    if (a(k, k) == T{}) {
      if (first_zero == 0) first_zero = static_cast<int32_t>(k + 1);
      continue;
    }
    for (Index i = k + 1; i < a.rows; ++i) subtract_row(a, i, a(i, k) /= a(k, k), k, k + 1);
  }
  return first_zero;
}

template <class T>
void permute_rows(const int32_t* pivots, Index count, bool inverse, Matrix<T> b) {
  for (Index step = 0; step < count; ++step) {
    const Index i = inverse ? step : count - 1 - step;
    b.swap_rows(i, pivots[i] - 1);
  }
}

template <class T>
void solve_lu(Matrix<T> lu, const int32_t* pivots, bool transposed, bool conjugated, Matrix<T> b) {
  const Triangle lower{.unit_diagonal = true, .transposed = transposed, .conjugated = conjugated};
  const Triangle upper{.upper = true, .transposed = transposed, .conjugated = conjugated};
  if (!transposed) permute_rows(pivots, lu.rows, true, b);
  solve_triangular(lu, transposed ? upper : lower, b);
  solve_triangular(lu, transposed ? lower : upper, b);
  if (transposed) permute_rows(pivots, lu.rows, false, b);
}

template <class T>
int32_t factor_cholesky(Matrix<T> a) {
  a.transposed().zero_below_diagonal();
  for (Index j = 0; j < a.rows; ++j) {
    const auto remainder = [&](Index i) {
      T value = a(i, j);
      for (Index k = 0; k < j; ++k) value -= a(i, k) * conjugate(a(j, k));
      return value;
    };
    const double square = std::real(remainder(j));
    if (!(square > 0)) {
      a(j, j) = square;
      return static_cast<int32_t>(j + 1);
    }
    const double diagonal = std::sqrt(square);
    a(j, j) = diagonal;
    for (Index i = j + 1; i < a.rows; ++i) a(i, j) = remainder(i) / diagonal;
  }
  return 0;
}

template <class T>
void solve_cholesky(Matrix<T> factor, bool upper, Matrix<T> b) {
  solve_triangular(factor, {.upper = upper, .transposed = upper, .conjugated = upper}, b);
  solve_triangular(factor, {.upper = upper, .transposed = !upper, .conjugated = !upper}, b);
}

#define WICK_INSTANTIATE(T)                                                 \
  template void solve_triangular(Matrix<T>, Triangle, Matrix<T>);           \
  template int32_t factor_lu(Matrix<T>, int32_t*);                          \
  template void permute_rows(const int32_t*, Index, bool, Matrix<T>);       \
  template void solve_lu(Matrix<T>, const int32_t*, bool, bool, Matrix<T>); \
  template int32_t factor_cholesky(Matrix<T>);                              \
  template void solve_cholesky(Matrix<T>, bool, Matrix<T>);
WICK_FOR_LINALG_TYPES(WICK_INSTANTIATE)

}  // namespace wick::linalg
