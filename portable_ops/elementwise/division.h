// Division that rounds, on one pair of numbers: toward zero as in C, or down as in Python.
// An integer divisor must not be zero. The lowest integer divided by -1 wraps.
#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>

namespace wick::ops {

inline int64_t truncated_quotient(int64_t a, int64_t b) {
  return b == -1 ? static_cast<int64_t>(0 - static_cast<uint64_t>(a)) : a / b;
}

template <std::floating_point T>
T truncated_quotient(T a, T b) {
  return std::trunc(a / b);
}

inline int64_t truncated_remainder(int64_t a, int64_t b) { return b == -1 ? 0 : a % b; }

template <std::floating_point T>
T truncated_remainder(T a, T b) {
  return std::fmod(a, b);
}

// Whether truncation, which left `remainder`, rounded the quotient up.
template <class T>
bool rounded_up(T remainder, T divisor) {
  return remainder != 0 && (remainder < 0) != (divisor < 0);
}

template <class T>
T floored_remainder(T a, T b) {
  const T remainder = truncated_remainder(a, b);
  return rounded_up(remainder, b) ? remainder + b : remainder;
}

inline int64_t floored_quotient(int64_t a, int64_t b) {
  return truncated_quotient(a, b) - (rounded_up(truncated_remainder(a, b), b) ? 1 : 0);
}

// Not floor(a / b), whose division may round up to a whole number: 1 // 0.1 is 9.
template <std::floating_point T>
T floored_quotient(T a, T b) {
  if (b == 0) return a / b;
  const T remainder = std::fmod(a, b);
  const T nearly_whole = (a - remainder) / b - (rounded_up(remainder, b) ? 1 : 0);
  if (nearly_whole == 0) return std::copysign(T{0}, a / b);
  const T below = std::floor(nearly_whole);
  return nearly_whole - below > T{0.5} ? below + 1 : below;
}

}  // namespace wick::ops
