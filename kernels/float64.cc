#include "kernels/float64.h"

#include <algorithm>
#include <limits>

namespace wick {
namespace {

template <class Float>
struct Format {
  using Bits = std::conditional_t<sizeof(Float) == 4, uint32_t, uint64_t>;
  static constexpr int kFraction = std::numeric_limits<Float>::digits - 1;
  static constexpr int kTop = 2 * std::numeric_limits<Float>::max_exponent - 1;  // The exponent of infinity, as stored.
  static constexpr int kLeast = 1 - kTop / 2 - kFraction;                        // Of the smallest number's one bit.
  static constexpr int kSign = 8 * sizeof(Float) - 1;
};

// magnitude * 2^exponent
struct Parts {
  static constexpr int kInfinite = 1 << 20;

  bool is_negative;
  bool is_nan;
  int exponent;
  uint64_t magnitude;
};

template <class Float>
Parts parts_of(Float value) {
  using F = Format<Float>;
  const uint64_t bits = std::bit_cast<typename F::Bits>(value);
  const uint64_t one = uint64_t{1} << F::kFraction;
  const int stored = static_cast<int>(bits >> F::kFraction) & F::kTop;
  return {bits >> F::kSign != 0, stored == F::kTop && bits % one != 0,
          stored == F::kTop ? Parts::kInfinite : std::max(stored, 1) - 1 + F::kLeast,
          bits % one + (stored != 0 ? one : 0)};
}

// To nearest, and halves to even.
template <class Float>
Float assembled(const Parts& parts) {
  using F = Format<Float>;
  const int last_place =
      std::max(parts.exponent + static_cast<int>(std::bit_width(parts.magnitude)) - 1 - F::kFraction, F::kLeast);
  const int dropped = last_place - parts.exponent;
  uint64_t bits = 0;
  if (parts.is_nan || last_place - F::kLeast >= F::kTop - 1) {
    bits = uint64_t{2 * F::kTop + (parts.is_nan ? 1U : 0U)} << (F::kFraction - 1);
  } else if (parts.magnitude != 0 && dropped < 64) {
    bits = parts.magnitude << std::max(-dropped, 0);
    if (dropped > 0) bits = (bits + (uint64_t{1} << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped;
    bits += static_cast<uint64_t>(last_place - F::kLeast) << F::kFraction;  // The leading bit carries into this.
  }
  return std::bit_cast<Float>(static_cast<typename F::Bits>(bits | uint64_t{parts.is_negative} << F::kSign));
}

// The upper twelve bits, whose products are exact.
float upper_half(float value) { return std::bit_cast<float>(std::bit_cast<uint32_t>(value) & 0xfffff000); }

}  // namespace

float by_bits::to_float(double value) { return assembled<float>(parts_of(value)); }
double by_bits::to_double(float value) { return assembled<double>(parts_of(value)); }

double by_bits::to_double(int64_t value) {
  const auto bits = static_cast<uint64_t>(value);
  return assembled<double>({value < 0, false, 0, value < 0 ? 0 - bits : bits});
}

int64_t by_bits::truncate(double value) {
  const Parts parts = parts_of(value);
  if (parts.exponent > 10) return INT64_MIN;
  const uint64_t whole =
      parts.exponent >= 0 ? parts.magnitude << parts.exponent : parts.magnitude >> std::min(-parts.exponent, 63);
  return static_cast<int64_t>(parts.is_negative ? 0 - whole : whole);
}

FloatPair::FloatPair(double value) {
  constexpr uint64_t kBeyondFloat = (uint64_t{1} << 29) - 1;
  Parts upper = parts_of(value);
  Parts lower = upper;
  upper.magnitude &= ~kBeyondFloat;
  lower.magnitude &= kBeyondFloat;
  const auto high = assembled<float>(upper);
  *this = std::isfinite(high) && high != 0 ? sum_of(high, assembled<float>(lower)) : FloatPair(high);
}

FloatPair::operator double() const {
  if (low_ == 0) return by_bits::to_double(high_);
  Parts sum = parts_of(high_);
  const Parts low = parts_of(low_);
  sum.magnitude <<= 38;
  sum.exponent -= 38;
  const int gap = low.exponent - sum.exponent;
  const uint64_t rest = gap >= 0 ? low.magnitude << gap : low.magnitude >> std::min(-gap, 63);
  sum.magnitude += low.is_negative == sum.is_negative ? rest : 0 - rest;
  return assembled<double>(sum);
}

FloatPair FloatPair::of_integer(int64_t value) {
  return sum_of(static_cast<float>(value >> 24) * 0x1p24F, static_cast<float>(static_cast<int32_t>(value & 0xffffff)));
}

FloatPair FloatPair::sum_of(float a, float b) {
  const float sum = a + b;
  const float b_taken = sum - a;
  const float error = (a - (sum - b_taken)) + (b - b_taken);
  return {sum, std::isfinite(error) ? error : 0};
}

FloatPair operator+(FloatPair a, FloatPair b) {
  const FloatPair sum = FloatPair::sum_of(a.high_, b.high_);
  return FloatPair::sum_of(sum.high_, sum.low_ + (a.low_ + b.low_));
}

FloatPair operator*(FloatPair a, FloatPair b) {
  const float product = a.high_ * b.high_;
  if (!std::isfinite(product) || product == 0) return product;
  const float a1 = upper_half(a.high_);
  const float b1 = upper_half(b.high_);
  const float a0 = a.high_ - a1;
  const float b0 = b.high_ - b1;
  const float error = a1 * b1 - product + a1 * b0 + a0 * b1 + a0 * b0;
  return FloatPair::sum_of(product, error + (a.high_ * b.low_ + a.low_ * b.high_));
}

FloatPair operator/(FloatPair a, FloatPair b) {
  const float quotient = a.high_ / b.high_;
  if (!std::isfinite(quotient) || quotient == 0) return quotient;
  return FloatPair::sum_of(quotient, (a - b * quotient).high_ / b.high_);
}

FloatPair FloatPair::root() const {
  const FloatPair guess = std::sqrt(high_);
  if (!std::isfinite(guess.high_) || high_ == 0) return guess;
  return sum_of(guess.high_, (*this - guess * guess).high_ / (2 * guess.high_));
}

FloatPair FloatPair::floor() const {
  const float whole = std::floor(high_);
  return whole == high_ ? sum_of(whole, std::floor(low_)) : FloatPair(whole);
}

}  // namespace wick

#if defined(__ARM_ARCH_ISA_THUMB) && __ARM_ARCH_ISA_THUMB == 1
// The compiler calls this to make a float of an int64_t, and on these cores its own library does that in float64.
extern "C" [[gnu::weak, gnu::used]] float __aeabi_l2f(int64_t value) {
  const uint64_t magnitude = value < 0 ? 0 - static_cast<uint64_t>(value) : value;
  const int shift = std::bit_width(magnitude >> 31);
  // The last bit stands for all that are dropped, which is enough to round rightly.
  const auto top = static_cast<int32_t>(magnitude >> shift | ((magnitude >> shift << shift) != magnitude));
  return static_cast<float>(value < 0 ? -top : top) * std::bit_cast<float>(static_cast<uint32_t>(127 + shift) << 23);
}
#endif
