// Microcontrollers compute float64 in software, slowly and in kilobytes of library. So a build without that dtype links
// none of it: a file's doubles are converted by their bits, and what needs more than a float gets a pair of floats.
#pragma once

#include <bit>
#include <cmath>
#include <compare>
#include <concepts>
#include <cstdint>
#include <type_traits>

namespace wick {

#ifdef WICK_DTYPE_MASK
inline constexpr bool kHasFloat64 = ((WICK_DTYPE_MASK) & (1U << 7 | 1U << 10)) != 0;  // Or complex128.
#else
inline constexpr bool kHasFloat64 = true;
#endif

// These round as casts do. Truncating gives the lowest integer for NaN and whatever is out of range.
namespace by_bits {
float to_float(double value);
double to_double(float value);
double to_double(int64_t value);
int64_t truncate(double value);
}  // namespace by_bits

// A static_cast to a real or complex float.
template <class To, class From>
constexpr To float_cast(From value) {
  constexpr bool kWidens = std::same_as<To, double> && !std::same_as<From, double> && std::is_arithmetic_v<From>;
  constexpr bool kIsOfFloats = std::same_as<To, float> || requires(To to) {
    { to.imag() } -> std::same_as<float>;
  };
  if constexpr (!kHasFloat64 && kWidens) {
    return by_bits::to_double(static_cast<std::conditional_t<std::integral<From>, int64_t, float>>(value));
  } else if constexpr (!kHasFloat64 && std::same_as<From, double> && kIsOfFloats) {
    return by_bits::to_float(value);
  } else {
    return static_cast<To>(value);
  }
}

inline bool is_finite(double value) { return (~std::bit_cast<uint64_t>(value) >> 52 & 0x7ff) != 0; }

// The sum of two floats, which has about 46 bits, and a float's range.
class FloatPair {
 public:
  constexpr FloatPair() = default;
  constexpr FloatPair(float value) : high_(value) {}
  FloatPair(double value);
  template <std::integral T>
  FloatPair(T value) : FloatPair(of_integer(static_cast<int64_t>(value))) {}

  explicit operator float() const { return high_; }
  explicit operator double() const;

  FloatPair operator-() const { return {-high_, -low_}; }
  friend FloatPair operator+(FloatPair a, FloatPair b);
  friend FloatPair operator*(FloatPair a, FloatPair b);
  friend FloatPair operator/(FloatPair a, FloatPair b);
  friend FloatPair operator-(FloatPair a, FloatPair b) { return a + -b; }
  FloatPair& operator+=(FloatPair other) { return *this = *this + other; }
  FloatPair& operator-=(FloatPair other) { return *this = *this - other; }
  FloatPair& operator*=(FloatPair other) { return *this = *this * other; }
  FloatPair& operator/=(FloatPair other) { return *this = *this / other; }
  friend std::partial_ordering operator<=>(FloatPair, FloatPair) = default;

  FloatPair root() const;
  FloatPair floor() const;

 private:
  constexpr FloatPair(float high, float low) : high_(high), low_(low) {}
  static FloatPair sum_of(float a, float b);
  static FloatPair of_integer(int64_t value);

  float high_ = 0;  // The nearest float.
  float low_ = 0;
};

// For sums and constants that a float would spoil.
using Wide = std::conditional_t<kHasFloat64, double, FloatPair>;

namespace wide {

using std::abs, std::ceil, std::exp, std::log1p, std::isfinite, std::isinf, std::isnan, std::pow, std::round, std::sqrt;

inline bool isfinite(FloatPair x) { return std::isfinite(static_cast<float>(x)); }
inline bool isinf(FloatPair x) { return std::isinf(static_cast<float>(x)); }
inline bool isnan(FloatPair x) { return std::isnan(static_cast<float>(x)); }
inline FloatPair abs(FloatPair x) { return x < 0.0F ? -x : x; }
inline FloatPair ceil(FloatPair x) { return -(-x).floor(); }
inline FloatPair round(FloatPair x) { return x < 0.0F ? ceil(x - 0.5F) : (x + 0.5F).floor(); }
inline FloatPair sqrt(FloatPair x) { return x.root(); }
// These three are only as precise as a float.
inline FloatPair exp(FloatPair x) { return std::exp(static_cast<float>(x)); }
inline FloatPair log1p(FloatPair x) { return std::log1p(static_cast<float>(x)); }
inline FloatPair pow(FloatPair x, FloatPair y) { return std::pow(static_cast<float>(x), static_cast<float>(y)); }

// For a size that PyTorch works out in float64: what is a whole number but for the pair's rounding becomes that.
inline double settled(double x) { return x; }
inline FloatPair settled(FloatPair x) {
  const FloatPair nearest = (x + 0.5F).floor();
  return abs(x - nearest) < abs(x) * 0x1p-43F ? nearest : x;
}

}  // namespace wide
}  // namespace wick
