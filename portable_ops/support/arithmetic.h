// The four basic operations on the compute types, as PyTorch does them. Integers wrap instead of overflowing, and
// complex products skip the C library's slow recovery of infinities.
#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>

#include "kernels/float64.h"
#include "portable_ops/support/dispatch.h"

namespace wick::ops {

template <class T>
constexpr T plus(T a, T b) {
  if constexpr (std::integral<T>) {
    return static_cast<T>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
  } else {
    return a + b;
  }
}

template <class T>
constexpr T minus(T a, T b) {
  if constexpr (std::integral<T>) {
    return static_cast<T>(static_cast<uint64_t>(a) - static_cast<uint64_t>(b));
  } else {
    return a - b;
  }
}

template <class T>
constexpr T times(T a, T b) {
  if constexpr (std::integral<T>) {
    return static_cast<T>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b));
  } else if constexpr (ComplexNumber<T>) {
    return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
  } else {
    return a * b;
  }
}

// True division, of floats or complex numbers.
template <class T>
T over(T a, T b) {
  if constexpr (ComplexNumber<T>) {
    // Smith's method: scaling by the larger part of b keeps the intermediate values in range.
    const auto c = b.real();
    const auto d = b.imag();
    if (c == 0 && d == 0) return {a.real() / std::abs(c), a.imag() / std::abs(d)};
    if (std::abs(c) >= std::abs(d)) {
      const auto ratio = d / c;
      const auto scale = 1 / (c + d * ratio);
      return {(a.real() + a.imag() * ratio) * scale, (a.imag() - a.real() * ratio) * scale};
    }
    const auto ratio = c / d;
    const auto scale = 1 / (d + c * ratio);
    return {(a.real() * ratio + a.imag()) * scale, (a.imag() * ratio - a.real()) * scale};
  } else {
    return a / b;
  }
}

template <class T>
bool is_nan(T value) {
  if constexpr (std::integral<T>) {
    return false;
  } else if constexpr (ComplexNumber<T>) {
    return std::isnan(value.real()) || std::isnan(value.imag());
  } else {
    return wide::isnan(value);
  }
}

// A NaN on either side wins.
template <class T>
T larger(T a, T b) {
  return a < b || is_nan(b) ? b : a;
}

template <class T>
T smaller(T a, T b) {
  return b < a || is_nan(b) ? b : a;
}

}  // namespace wick::ops
