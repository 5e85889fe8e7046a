#include "kernels/linalg/jacobi.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "kernels/linalg/qr.h"

namespace wick::linalg {
namespace {

constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
// In a matrix scaled to about 1, anything smaller is noise, and chasing it would end in underflow.
constexpr double kNegligible = kEpsilon * kEpsilon;
// Convergence is quadratic, and usually takes fewer than 12.
constexpr int kMaxSweeps = 60;

// The unitary G for which G [[top, corner], [conj(corner), bottom]] Gᴴ is diagonal.
template <class T>
class Rotation {
 public:
  Rotation(double top, double bottom, T corner) {
    const double size = std::abs(corner);
    const double slope = (bottom - top) / (2 * size);
    const double tangent = std::copysign(1 / (std::abs(slope) + std::hypot(1.0, slope)), slope);
    cosine_ = 1 / std::sqrt(1 + tangent * tangent);
    sine_ = corner / size * (tangent * cosine_);
  }

  // a = G a, in rows p and q.
  void turn_rows(Matrix<T> a, Index p, Index q) const { turn(a, p, q, sine_); }
  // a = a Gᴴ, in columns p and q.
  void turn_columns(Matrix<T> a, Index p, Index q) const { turn(a.transposed(), p, q, conjugate(sine_)); }

 private:
  void turn(Matrix<T> a, Index p, Index q, T sine) const {
    for (Index j = 0; j < a.columns; ++j) {
      const T x = a(p, j);
      const T y = a(q, j);
      a(p, j) = cosine_ * x - sine * y;
      a(q, j) = conjugate(sine) * x + cosine_ * y;
    }
  }

  double cosine_;
  T sine_;
};

// Divides by a power of two near the largest element, so that squares neither overflow nor vanish. Returns that factor.
template <class T>
double normalize(Matrix<T> a) {
  double largest = std::numeric_limits<double>::min();
  for (Index i = 0; i < a.rows; ++i) {
    for (Index j = 0; j < a.columns; ++j) {
      const double size = std::abs(a(i, j));
      if (size > largest || std::isnan(size)) largest = size;
    }
  }
  const double factor = std::exp2(std::logb(largest));
  a.update([&](Index, Index, T value) { return value / factor; });
  return factor;
}

// Visits all pairs p < q again and again, until `rotate` has found nothing to do for any.
template <class Rotate>
void sweep(Index size, const Rotate& rotate) {
  bool changed = true;
  for (int round = 0; changed && round < kMaxSweeps; ++round) {
    changed = false;
    for (Index p = 0; p < size; ++p) {
      for (Index q = p + 1; q < size; ++q) changed = rotate(p, q) || changed;
    }
  }
}

// Sorts the values, and the rows of two matrices with them.
template <class T, class Before>
void sort_with_rows(double* values, Index count, Before before, Matrix<T> a, Matrix<T> b) {
  for (Index i = 0; i < count; ++i) {
    const Index first = std::min_element(values + i, values + count, before) - values;
    std::swap(values[i], values[first]);
    a.swap_rows(i, first);
    b.swap_rows(i, first);
  }
}

}  // namespace

template <class T>
void decompose_hermitian(Matrix<T> a, double* values, Matrix<T> vectors) {
  const double scale = normalize(a);
  vectors.set_identity();
  sweep(a.rows, [&](Index p, Index q) {
    const double top = std::real(a(p, p));
    const double bottom = std::real(a(q, q));
    if (!(std::abs(a(p, q)) > kEpsilon * std::sqrt(std::abs(top * bottom)) + kNegligible)) return false;
    const Rotation<T> rotation(top, bottom, a(p, q));
    rotation.turn_rows(a, p, q);
    rotation.turn_columns(a, p, q);
    rotation.turn_columns(vectors, p, q);
    a(p, q) = a(q, p) = 0;
    return true;
  });
  for (Index i = 0; i < a.rows; ++i) values[i] = std::real(a(i, i)) * scale;
  sort_with_rows(values, a.rows, std::less<>(), vectors.transposed(), {});
}

// Rotates the rows of a wide matrix until they are orthogonal. Their norms are then the values.
template <class T>
void decompose_singular(Matrix<T> a, double* values, Matrix<T> u, Matrix<T> vh, T* spare) {
  if (a.rows > a.columns) return decompose_singular(a.transposed(), values, vh.transposed(), u.transposed(), spare);
  const double scale = normalize(a);
  const double tolerance = kEpsilon * std::sqrt(static_cast<double>(a.columns));
  u.set_identity();
  sweep(a.rows, [&](Index p, Index q) {
    double top = 0;
    double bottom = 0;
    T corner = 0;
    for (Index j = 0; j < a.columns; ++j) {
      top += std::norm(a(p, j));
      bottom += std::norm(a(q, j));
      corner += a(p, j) * conjugate(a(q, j));
    }
    const bool noise = std::min(top, bottom) < kNegligible * kNegligible;
    if (noise || !(std::abs(corner) > tolerance * std::sqrt(top * bottom))) return false;
    const Rotation<T> rotation(top, bottom, corner);
    rotation.turn_rows(a, p, q);
    rotation.turn_columns(u, p, q);
    return true;
  });
  for (Index i = 0; i < a.rows; ++i) {
    double norm = 0;
    for (Index j = 0; j < a.columns; ++j) norm = std::hypot(norm, std::abs(a(i, j)));
    values[i] = norm * scale;
  }
  sort_with_rows(values, a.rows, std::greater<>(), a, u.transposed());
  if (vh.rows == 0) return;

  // QR scales the rows to norm 1, up to their signs, and also finds rows for the values that are zero or missing.
  factor_qr(a.transposed(), spare);
  form_q(a.transposed(), spare, vh.transposed());
  vh.update([&](Index i, Index, T value) { return i < a.rows && std::real(a(i, i)) < 0 ? -value : value; });
}

#define WICK_INSTANTIATE(T)                                         \
  template void decompose_hermitian(Matrix<T>, double*, Matrix<T>); \
  template void decompose_singular(Matrix<T>, double*, Matrix<T>, Matrix<T>, T*);
WICK_FOR_LINALG_TYPES(WICK_INSTANTIATE)

}  // namespace wick::linalg
