// The 16-bit and 8-bit floating-point formats. They only store values: arithmetic is done in float.
#pragma once

#include <bit>
#include <cstdint>

namespace wick {

// Which bit patterns a format gives to values that are not finite.
enum class NonFinite {
  kIeee,          // The top exponent holds infinities and NaNs.
  kTopIsNan,      // No infinity; the largest magnitude is NaN.
  kMinusZeroNan,  // No infinity and one zero; the pattern of -0 is NaN.
};

// Conversion from float rounds to nearest, ties to even. As in PyTorch, overflow gives infinity (kIeee), the largest
// value (kTopIsNan) or NaN (kMinusZeroNan).
template <class Bits, int kMantissa, int kBias, NonFinite kNonFinite>
struct SmallFloat {
  Bits bits;

  SmallFloat() = default;
  constexpr explicit SmallFloat(float value) : bits(static_cast<Bits>(encode(std::bit_cast<uint32_t>(value)))) {}

  constexpr explicit operator float() const {
    const uint32_t magnitude = bits & (kSign - 1);
    const uint32_t sign = (bits & kSign) != 0 ? kFloatSign : 0;
    if (kNonFinite == NonFinite::kMinusZeroNan && bits == kSign) return std::bit_cast<float>(kFloatNan);
    if (magnitude > kLargest) {
      return std::bit_cast<float>(
          sign | (kNonFinite == NonFinite::kIeee && magnitude == kLargest + 1 ? kFloatInfinity : kFloatNan));
    }
    if (magnitude < (1U << kMantissa)) {
      const float subnormal = std::bit_cast<float>(kSubnormalPivot + magnitude) - std::bit_cast<float>(kSubnormalPivot);
      return std::bit_cast<float>(sign | std::bit_cast<uint32_t>(subnormal));
    }
    return std::bit_cast<float>(sign | ((magnitude << kDropped) + kRebias));
  }

 private:
  static constexpr uint32_t kFloatSign = 0x80000000;
  static constexpr uint32_t kFloatInfinity = 0x7f800000;
  static constexpr uint32_t kFloatNan = 0x7fc00000;
  static constexpr uint32_t kSign = 1U << (8 * sizeof(Bits) - 1);
  static constexpr int kDropped = 23 - kMantissa;
  static constexpr uint32_t kRebias = uint32_t{127 - kBias} << 23;
  static constexpr uint32_t kLargest = kNonFinite == NonFinite::kIeee       ? kSign - (1U << kMantissa) - 1
                                       : kNonFinite == NonFinite::kTopIsNan ? kSign - 2
                                                                            : kSign - 1;
  // The float whose last place is worth one subnormal step, so that adding it makes the hardware round.
  static constexpr uint32_t kSubnormalPivot = kRebias + (uint32_t{kDropped + 1} << 23);

  static constexpr uint32_t encode(uint32_t value) {
    const uint32_t sign = (value & kFloatSign) != 0 ? kSign : 0;
    const uint32_t nan = kNonFinite == NonFinite::kMinusZeroNan ? kSign : sign | (kSign - 1);
    const uint32_t magnitude = value & ~kFloatSign;
    if (magnitude > kFloatInfinity) return nan;
    uint32_t rounded = 0;
    if (magnitude < kRebias + (1U << 23)) {
      const float sum = std::bit_cast<float>(magnitude) + std::bit_cast<float>(kSubnormalPivot);
      rounded = std::bit_cast<uint32_t>(sum) - kSubnormalPivot;
    } else {
      rounded = (magnitude - kRebias + (1U << (kDropped - 1)) - 1 + ((magnitude >> kDropped) & 1)) >> kDropped;
    }
    if (rounded > kLargest) {
      if (kNonFinite == NonFinite::kMinusZeroNan) return nan;
      rounded = kNonFinite == NonFinite::kIeee ? kLargest + 1 : kLargest;
    }
    return kNonFinite == NonFinite::kMinusZeroNan && rounded == 0 ? 0 : sign | rounded;
  }
};

using Half = SmallFloat<uint16_t, 10, 15, NonFinite::kIeee>;
using Float8E5M2 = SmallFloat<uint8_t, 2, 15, NonFinite::kIeee>;
using Float8E4M3Fn = SmallFloat<uint8_t, 3, 7, NonFinite::kTopIsNan>;
using Float8E5M2Fnuz = SmallFloat<uint8_t, 2, 16, NonFinite::kMinusZeroNan>;
using Float8E4M3Fnuz = SmallFloat<uint8_t, 3, 8, NonFinite::kMinusZeroNan>;

// The top half of a float.
struct BFloat16 {
  uint16_t bits;

  BFloat16() = default;
  constexpr explicit BFloat16(float value) : bits(encode(std::bit_cast<uint32_t>(value))) {}
  constexpr explicit operator float() const { return std::bit_cast<float>(uint32_t{bits} << 16); }

 private:
  static constexpr uint16_t encode(uint32_t value) {
    const bool is_nan = (value & 0x7fffffff) > 0x7f800000;
    return is_nan ? 0x7fc0 : static_cast<uint16_t>((value + 0x7fff + ((value >> 16) & 1)) >> 16);
  }
};

struct ComplexHalf {
  Half real;
  Half imag;
};

}  // namespace wick
