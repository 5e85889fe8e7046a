#include "kernels/small_float.h"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>

namespace wick {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

struct Format {
  int mantissa_bits;
  int bias;
  float largest;
  int nans;
  float overflow;
};

template <class Small>
float decode(uint32_t pattern) {
  return static_cast<float>(std::bit_cast<Small>(static_cast<decltype(Small::bits)>(pattern)));
}

template <class Small>
float rounded(float value) {
  return static_cast<float>(Small(value));
}

// Every pattern against the format's definition, and the floats around each midpoint between two patterns.
template <class Small>
void check_every_pattern(Format format) {
  constexpr uint32_t kSign = 1U << (8 * sizeof(Small) - 1);
  const uint32_t one = 1U << format.mantissa_bits;
  const auto by_definition = [&](uint32_t pattern) {
    const int exponent = static_cast<int>(pattern / one);
    return std::ldexp(pattern % one + (exponent == 0 ? 0 : one),
                      std::max(exponent, 1) - format.bias - format.mantissa_bits);
  };
  uint32_t pattern = 0;
  for (; by_definition(pattern) < format.largest; ++pattern) {
    const auto value = static_cast<float>(by_definition(pattern));
    const auto midpoint = static_cast<float>((by_definition(pattern) + by_definition(pattern + 1)) / 2);
    ASSERT_EQ(decode<Small>(pattern), value);
    ASSERT_EQ(Small(value).bits, pattern);
    ASSERT_EQ(Small(std::nextafter(midpoint, 0.F)).bits, pattern);
    ASSERT_EQ(Small(midpoint).bits, pattern + pattern % 2);
    ASSERT_EQ(Small(std::nextafter(midpoint, kInfinity)).bits, pattern + 1);
    if (pattern == 0) continue;
    ASSERT_EQ(decode<Small>(kSign | pattern), -value);
    ASSERT_EQ(Small(-value).bits, kSign | pattern);
  }
  EXPECT_EQ(decode<Small>(pattern), format.largest);
  EXPECT_EQ(rounded<Small>(format.largest * 1.0001F), format.largest);

  int nans = 0;
  for (uint32_t any = 0; any < 2 * kSign; ++any) nans += std::isnan(decode<Small>(any)) ? 1 : 0;
  EXPECT_EQ(nans, format.nans);
  EXPECT_TRUE(std::isnan(rounded<Small>(kNan)));
  for (const float huge : {format.largest * 1.2F, kInfinity}) {
    const float result = rounded<Small>(-huge);
    EXPECT_TRUE(std::isnan(format.overflow) ? std::isnan(result) : result == -format.overflow) << result;
  }
}

TEST(SmallFloat, Half) { check_every_pattern<Half>({10, 15, 65504, 2046, kInfinity}); }
TEST(SmallFloat, BFloat16) { check_every_pattern<BFloat16>({7, 127, 0x1.fep127F, 254, kInfinity}); }
TEST(SmallFloat, E5M2) { check_every_pattern<Float8E5M2>({2, 15, 57344, 6, kInfinity}); }
TEST(SmallFloat, E4M3Fn) { check_every_pattern<Float8E4M3Fn>({3, 7, 448, 2, 448}); }
TEST(SmallFloat, E5M2Fnuz) { check_every_pattern<Float8E5M2Fnuz>({2, 16, 57344, 1, kNan}); }
TEST(SmallFloat, E4M3Fnuz) { check_every_pattern<Float8E4M3Fnuz>({3, 8, 240, 1, kNan}); }

TEST(SmallFloat, KeepsTheSignOfZeroWhereThereIsOne) {
  EXPECT_TRUE(std::signbit(rounded<Half>(-1e-30F)));
  EXPECT_TRUE(std::signbit(rounded<Float8E4M3Fn>(-0.F)));
  EXPECT_EQ(Float8E4M3Fnuz(-1e-30F).bits, 0);
}

}  // namespace
}  // namespace wick
