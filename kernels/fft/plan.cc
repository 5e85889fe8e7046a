#include "kernels/fft/plan.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>
#include <utility>

#include "kernels/fft/plain.h"

#include "kernels/float64.h"

namespace wick::fft {
namespace {

// Its points are read and written in no order, which is slow once they outgrow the caches.
constexpr Index kLongestForRader = 1 << 15;

bool has_factors_up_to(Index largest, Index number) {
  for (Index factor = 2; factor <= largest && number > 1; ++factor) {
    while (number % factor == 0) number /= factor;
  }
  return number == 1;
}

// It takes a prime, and pays where the number before that has only the quickest radices.
bool suits_rader(Index points) {
  if (points > kLongestForRader || !has_factors_up_to(7, points - 1)) return false;
  for (Index factor = 2; factor * factor <= points; ++factor) {
    if (points % factor == 0) return false;
  }
  return true;
}

// The first of 4, 5 or 6 times a power of two that is long enough. These are quick, and never shrink as `least` grows.
int64_t convolution_length(int64_t least) {
  for (int64_t unit = 1;; unit *= 2) {
    for (int64_t length = 4 * unit; length <= 6 * unit; length += unit) {
      if (length >= least) return length;
    }
  }
}

// Entry p is 1 / (p (p - 1)): the step to the term of power p in the series of the sine or the cosine.
template <size_t kLastPower>
constexpr auto kSeriesSteps = [] {
  std::array<double, kLastPower + 1> steps{};
  for (size_t power = 2; power <= kLastPower; ++power) steps[power] = 1 / static_cast<double>(power * (power - 1));
  return steps;
}();

// Writes exp(-2 pi i k / n), for 0 <= k < n. The angle is folded into the first octant in integers, so symmetric roots
// are exactly so. There a short series is enough, which saves firmware the C library's sine and cosine.
template <class Real>
void write_root(int64_t k, int64_t n, Real* root) {
  int64_t angle = 8 * k;  // A whole turn is 8 n.
  const auto fold_at = [&](int64_t mirror) {
    const bool beyond = angle > mirror;
    if (beyond) angle = 2 * mirror - angle;
    return beyond;
  };
  const bool negative_sine = fold_at(4 * n);
  const bool negative_cosine = fold_at(2 * n);
  const bool swapped = fold_at(n);

  const Wide x = Wide(std::numbers::pi / 4) * static_cast<Wide>(angle) / static_cast<Wide>(n);
  Wide cosine = 1;
  Wide sine = 1;
  constexpr size_t kLastPower = sizeof(Real) == 4 ? 11 : 19;
  for (size_t power = kLastPower; power > 1; power -= 2) {
    cosine = 1 - x * x * kSeriesSteps<kLastPower>[power - 1] * cosine;
    sine = 1 - x * x * kSeriesSteps<kLastPower>[power] * sine;
  }
  sine *= x;
  if (swapped) std::swap(cosine, sine);
  root[0] = static_cast<Real>(negative_cosine ? -cosine : cosine);
  root[1] = static_cast<Real>(negative_sine ? sine : -sine);
}

template <class Real>
void write_conjugate(const Real* from, Real* to) {
  to[0] = from[0];
  to[1] = -from[1];
}

}  // namespace

Geometry::Geometry(Kind kind, int32_t length)
    : kind(kind),
      length(length),
      packed(!is_complex(kind) && length % 2 == 0),
      points(packed ? length / 2 : length),
      inputs(!packed && writes_reals(kind) ? half_bins(length) : points),
      outputs(!packed && reads_reals(kind) ? half_bins(length) : points),
      smooth(has_factors_up_to(kLargestRadix, points) ? points
             : suits_rader(points)                    ? points - 1
                                                      : convolution_length(int64_t{inputs} + outputs - 1)) {}

Extent Geometry::extent() const {
  return {.tables = smooth + (packed ? half_bins(points) : 0) + (convolves() ? points + smooth : 0),
          .buffer = std::max(smooth + 1, int64_t{output_count(kind, length)})};
}

Index Geometry::cost() const {
  const auto size = static_cast<uint32_t>(std::min<int64_t>(smooth, 1 << 20));
  return static_cast<Index>(size) * (static_cast<Index>(std::bit_width(size)) + 4) * (convolves() ? 4 : 2);
}

Extent extent_of(Kind kind, int32_t length, bool or_shorter) {
  length = std::max<int32_t>(length, 1);
  if (!or_shorter) return Geometry(kind, length).extent();
  // As if it were prime. That also covers a packed transform, which has half the points.
  const int64_t smooth = convolution_length(int64_t{length} + (is_complex(kind) ? length : half_bins(length)) - 1);
  return {.tables = 2 * smooth + length, .buffer = smooth + 1};
}

template <class Real>
Plan<Real>::Plan(Kind kind, Index length, Normalization normalization, const Memory& memory)
    : Geometry(kind, static_cast<int32_t>(length)),
      scale(1),
      buffer(static_cast<Index>(extent().buffer)),
      roots(static_cast<Real*>(memory.tables)),
      twists(roots + 2 * smooth),
      chirp(twists + (packed ? 2 * half_bins(points) : 0)),
      filter(chirp + (convolves() ? 2 * points : 0)) {
  if (normalization == Normalization::kByLength) scale /= static_cast<Real>(length);
  if (normalization == Normalization::kByRootOfLength) scale /= std::sqrt(static_cast<Real>(length));

  const int64_t tag = int64_t{length} << 8 | static_cast<int>(kind);
  if (std::exchange(*memory.built_for, tag) != tag) build_tables(static_cast<Real*>(memory.work));
}

template <class Real>
void Plan<Real>::build_tables(Real* work) {
  for (Index k = 0; k < smooth; ++k) {
    if (k <= smooth - k) {
      write_root(k, smooth, roots + 2 * k);
    } else {
      write_conjugate(roots + 2 * (smooth - k), roots + 2 * k);
    }
  }
  if (packed) {
    // A quarter turn more is the factor -i.
    for (Index k = 0; k <= points / 2; ++k) write_root(4 * int64_t{k} + length, 4 * int64_t{length}, twists + 2 * k);
  }
  if (!convolves()) return;
  uses_rader() ? build_rader(work) : build_bluestein(work);
  Buffers<Real> buffers{work, work + 2 * buffer};
  plain_stockham(*this, buffers);
  const auto size = static_cast<Index>(smooth);
  for (Index i = 0; i < 2 * size; ++i) filter[i] = buffers.data[i] / static_cast<Real>(size);
}

template <class Real>
void Plan<Real>::build_bluestein(Real* kernel) {
  const auto size = static_cast<Index>(smooth);
  const int64_t turn = 2 * int64_t{points};
  std::fill_n(kernel, 2 * size, Real{0});
  int64_t square = 0;  // Modulo a turn, which keeps the angle exact.
  for (Index k = 0; k < points; ++k) {
    write_root(square, turn, chirp + 2 * k);
    if (k < outputs) write_conjugate(chirp + 2 * k, kernel + 2 * k);
    if (k > 0 && k < inputs) write_conjugate(chirp + 2 * k, kernel + 2 * (size - k));
    square += 2 * int64_t{k} + 1;
    if (square >= turn) square -= turn;
  }
}

template <class Real>
void Plan<Real>::build_rader(Real* kernel) {
  const Index size = points - 1;
  // The powers of a number that is no generator come back to 1 early.
  for (Index base = 2, count = 0; count < size; ++base) {
    count = 0;
    for (Index power = 1; count == 0 || power != 1; power = power * base % points)
      powers()[count++] = static_cast<int32_t>(power);
  }
  for (Index k = 0; k < size; ++k) write_root(powers()[k == 0 ? 0 : size - k], points, kernel + 2 * k);
}

template struct Plan<float>;
template struct Plan<double>;

}  // namespace wick::fft
