// Each function against identities and independent formulas, on both sides of every change of method.
#include <cmath>

#include "portable_ops/special/constants.h"
#include "portable_ops/special/functions.h"
#include "test/support/call.h"

namespace wick::ops::special {
namespace {

using test::Array;
using testing::ElementsAre;
using testing::FloatEq;
using testing::IsNan;

constexpr double kSamples[] = {1e-9, 0.3, 1, 2.5, 7.9, 8.1, 15.9, 16.1, 19.9, 20.1, 25, 333.3};

TEST(LogGamma, AgreesWithTheCLibrary) {
  for (const double magnitude : kSamples) {
    for (const double x : {magnitude, -magnitude - 0.25, magnitude * 1e6}) {
      EXPECT_NEAR(log_gamma(x), std::lgamma(x), 1e-14 * (1 + std::abs(std::lgamma(x)))) << x;
    }
  }
  EXPECT_EQ(log_gamma(-3), kInfinity);
}

TEST(DigammaAndZeta, HaveTheirKnownValuesAndRecurrences) {
  EXPECT_NEAR(digamma(1), -std::numbers::egamma, 1e-15);
  EXPECT_NEAR(hurwitz_zeta(2, 1), kPi * kPi / 6, 1e-15);
  EXPECT_NEAR(hurwitz_zeta(4, 0.5), std::pow(kPi, 4) / 6, 1e-14);
  for (const double magnitude : kSamples) {
    for (const double x : {magnitude + 0.25, -magnitude - 0.25}) {
      EXPECT_NEAR(digamma(x + 1) - digamma(x), 1 / x, 1e-12) << x;
      for (const double s : {2, 3, 9}) {
        const double zeta = hurwitz_zeta(s, x);
        EXPECT_NEAR(hurwitz_zeta(s, x + 1) + std::pow(x, -s), zeta, 1e-12 * std::abs(zeta)) << s << " " << x;
      }
    }
  }
}

TEST(IncompleteGamma, MatchesClosedFormsAndItsRecurrence) {
  for (const double x : kSamples) {
    EXPECT_NEAR(lower_gamma(0.5, x) / std::erf(std::sqrt(x)), 1, 1e-13) << x;
    EXPECT_NEAR(upper_gamma(2, x) / ((1 + x) * std::exp(-x)), 1, 1e-13) << x;
  }
  for (const double a : {3.5, 15.5, 400.0, 1e5}) {
    for (const double deviations : {-1.5, 0.0, 0.01, 3.0}) {
      const double x = a + deviations * std::sqrt(a);
      const double difference = std::exp(a * std::log(x) - x - std::lgamma(a + 1));
      EXPECT_NEAR(lower_gamma(a, x) - lower_gamma(a + 1, x), difference, 1e-11) << a << " " << x;
    }
  }
  EXPECT_NEAR(upper_gamma(1e30, 1e30), 0.5, 1e-12);
}

TEST(Bessel, MatchesItsIntegral) {
  // The midpoint rule converges geometrically on a periodic function.
  constexpr int kPoints = 400;
  for (const int order : {0, 1}) {
    for (const double x : kSamples) {
      double mean = 0;
      for (int i = 0; i < kPoints; ++i) {
        const double angle = kPi * (i + 0.5) / kPoints;
        mean += std::exp(x * (std::cos(angle) - 1)) * std::cos(order * angle) / kPoints;
      }
      EXPECT_NEAR(scaled_bessel_i(order, x), mean, 2e-14) << order << " " << x;
      EXPECT_EQ(scaled_bessel_i(order, -x), (1 - 2 * order) * scaled_bessel_i(order, x));
    }
  }
}

TEST(Normal, TailsKeepTheirRelativeAccuracy) {
  for (const double x : {8.0, 12.0, 25.0}) EXPECT_NEAR(scaled_erfc(x) / (std::exp(x * x) * std::erfc(x)), 1, 1e-14);
  for (const double p : {1e-300, 1e-20, 0.01, 0.3, 0.5, 0.5 + 1e-12, 0.999}) {
    EXPECT_NEAR(std::erfc(-normal_quantile(p) / std::numbers::sqrt2) / 2 / p, 1, 1e-12) << p;
  }
}

TEST(Operators, TakeIntegersAndGivePyTorchsPoles) {
  const Array x = Array::of<int32_t>({3}, {-1, 0, 1});
  const Array out(ScalarType::kFloat32, {3});
  ASSERT_TRUE(test::call("aten::digamma.out", {x, out}));
  EXPECT_THAT(out.values<float>(), ElementsAre(IsNan(), -kInfinity, FloatEq(-0.57721566F)));
  ASSERT_TRUE(test::call("aten::polygamma.out", {2, x, out}));
  EXPECT_THAT(out.values<float>(), ElementsAre(-kInfinity, -kInfinity, FloatEq(-2.4041138F)));
  ASSERT_TRUE(test::call("aten::special_ndtri.out", {x, out}));
  EXPECT_THAT(out.values<float>(), ElementsAre(IsNan(), -kInfinity, kInfinity));
}

TEST(Special, TrigammaKeepsPyTorchsFinitePoles) {
  const test::Array out(ScalarType::kFloat32, {3});
  ASSERT_TRUE(test::call("aten::polygamma.out", {1, test::Array::of<float>({3}, {-0.5, -2, 1}), out}));
  EXPECT_THAT(out.values<float>(), ElementsAre(FloatEq(8.9348022F), FloatEq(3.2284242e14F), FloatEq(1.6449341F)));
}

}  // namespace
}  // namespace wick::ops::special
