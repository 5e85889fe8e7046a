// What stands in for float64 in firmware, against the processor's own.
#include "kernels/float64.h"

#include <gtest/gtest.h>

#include <random>
#include <vector>

namespace wick {
namespace {

template <class T>
bool same(T a, T b) {
  return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
}

TEST(Float64, ConversionsRoundAsCastsDo) {
  std::mt19937_64 random(0);
  std::vector<double> values{0,          -0.0,           INFINITY, -INFINITY, NAN,          0x1p-149,    0x1p-150,
                             0x1.8p-150, 0x1.ffffffp127, 0x1p63,   -0x1p63,   0x1.000001p0, 0x1.000003p0};
  for (int i = 0; i < 20000; ++i) {
    values.push_back(std::bit_cast<double>(random()));
    values.push_back(std::ldexp(static_cast<double>(static_cast<int64_t>(random()) >> i % 64), i % 350 - 220));
  }
  for (const double value : values) {
    const bool fits = !(std::abs(value) >= 0x1.ffffffp127);
    const float narrow = fits ? static_cast<float>(value) : value < 0 ? -INFINITY : INFINITY;
    ASSERT_TRUE(same(by_bits::to_float(value), narrow)) << value;
    ASSERT_TRUE(same<double>(by_bits::to_double(narrow), narrow)) << narrow;
    ASSERT_EQ(by_bits::truncate(value), std::abs(value) < 0x1p63 ? static_cast<int64_t>(value) : INT64_MIN) << value;
    const auto integer = std::bit_cast<int64_t>(value) >> random() % 64;
    ASSERT_EQ(by_bits::to_double(integer), static_cast<double>(integer));
  }
}

TEST(Float64, APairOfFloatsHasMoreThanFortyBits) {
  std::mt19937 random(0);
  const auto draw = [&] {
    return std::ldexp(std::normal_distribution<double>()(random), static_cast<int>(random() % 60) - 30);
  };
  for (int i = 0; i < 20000; ++i) {
    const double a = draw();
    const double b = draw();
    const auto near = [](FloatPair got, double wanted, double size) {
      return std::abs(static_cast<double>(got) - wanted) <= std::abs(size) * 0x1p-44;
    };
    ASSERT_TRUE(near(FloatPair(a) + b, a + b, std::abs(a) + std::abs(b))) << a << " " << b;
    ASSERT_TRUE(near(FloatPair(a) * b, a * b, a * b)) << a << " " << b;
    ASSERT_TRUE(near(FloatPair(a) / b, a / b, a / b)) << a << " " << b;
    ASSERT_TRUE(near(wide::sqrt(wide::abs(FloatPair(a))), std::sqrt(std::abs(a)), std::sqrt(std::abs(a)))) << a;
    ASSERT_EQ(static_cast<double>(wide::ceil(FloatPair(a))), std::ceil(a));
    ASSERT_EQ(FloatPair(a) < b, a < b);
  }
}

TEST(Float64, APairKeepsInfinitiesAndWholeNumbers) {
  const FloatPair infinite = INFINITY;
  EXPECT_EQ(static_cast<float>(infinite + 1), INFINITY);
  EXPECT_EQ(static_cast<float>(infinite * -2), -INFINITY);
  EXPECT_EQ(static_cast<float>(1 / infinite), 0);
  EXPECT_TRUE(wide::isnan(infinite - infinite));
  EXPECT_EQ(static_cast<double>(FloatPair(-123456789012345)), -123456789012345);
  EXPECT_EQ(static_cast<double>(wide::settled(FloatPair(1.7) * 10)), 17);
}

}  // namespace
}  // namespace wick
