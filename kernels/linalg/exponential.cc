#include "kernels/linalg/exponential.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/matrix/multiply_add.h"

namespace wick::linalg {
namespace {

template <class T>
void multiply(Matrix<T> a, Matrix<T> b, Matrix<T> product) {
  const Index n = a.rows;
  std::fill_n(product.data, n * n, T{});
  multiply_add<T>({n, n, n}, {a.data, n}, {b.data, n}, {product.data, n});
}

// The largest sum of a row's moduli, or the first such sum that is not finite.
template <class T>
double row_norm(Matrix<T> a) {
  double norm = 0;
  for (Index i = 0; i < a.rows; ++i) {
    double sum = 0;
    for (Index j = 0; j < a.columns; ++j) sum += std::abs(a(i, j));
    if (!std::isfinite(sum)) return sum;
    norm = std::max(norm, sum);
  }
  return norm;
}

}  // namespace

// Halves `a` until its norm is below 1, sums the Taylor series, and squares the sum as often.
template <class T>
void exponentiate(Matrix<T> a, Matrix<T> spare, Matrix<T> result) {
  constexpr int kDegree = 18;  // The rest of the series is about 1 / 19!, which is below a double's precision.
  if (a.rows == 1) {
    result(0, 0) = std::exp(a(0, 0));
    return;
  }
  const double norm = row_norm(a);
  if (!std::isfinite(norm))
    return result.update([](Index, Index, const T&) { return std::numeric_limits<double>::quiet_NaN(); });
  const int halvings = norm < 1 ? 0 : std::ilogb(norm) + 1;
  const double scale = std::ldexp(1.0, -halvings);
  a.update([&](Index, Index, T value) { return value * scale; });

  result.set_identity();
  for (int degree = kDegree; degree > 0; --degree) {
    multiply(a, result, spare);
    result.update(
        [&](Index i, Index j, const T&) { return spare(i, j) / static_cast<double>(degree) + (i == j ? 1.0 : 0.0); });
  }
  for (int step = 0; step < halvings; ++step) {
    multiply(result, result, spare);
    std::copy_n(spare.data, a.rows * a.rows, result.data);
  }
}

#define WICK_INSTANTIATE(T) template void exponentiate(Matrix<T>, Matrix<T>, Matrix<T>);
WICK_FOR_LINALG_TYPES(WICK_INSTANTIATE)

}  // namespace wick::linalg
