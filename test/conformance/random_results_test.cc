// Operators whose results are random or unspecified have no case, so this checks their shapes and distributions.
#include <algorithm>
#include <cmath>

#include "test/support/call.h"

namespace wick::test {
namespace {

constexpr Index kCount = 20'000;

struct Distribution {
  const char* name;
  std::vector<Argument> arguments;
  double mean;
  double variance;
};

TEST(RandomResults, HaveTheirMeanAndVariance) {
  const Array quarters = Array::of<float>({kCount}, std::vector<float>(kCount, 0.25F));
  const Array zeros = Array::of<float>({kCount}, std::vector<float>(kCount));
  const Distribution distributions[] = {
      {"aten::bernoulli.out", {quarters, kNone}, 0.25, 0.25 * 0.75},
      {"aten::bernoulli.Tensor_out", {zeros, quarters, kNone}, 0.25, 0.25 * 0.75},
      {"aten::bernoulli.float_out", {zeros, 0.9, kNone}, 0.9, 0.9 * 0.1},
      {"aten::log_normal.out", {zeros, 0.0, 0.25, kNone}, 1.0317, 0.06865},
      {"aten::normal.out", {zeros, 3.0, 2.0, kNone}, 3, 4},
      {"aten::normal.Tensor_float_out", {quarters, 2.0, kNone}, 0.25, 4},
      {"aten::normal.float_Tensor_out", {3.0, quarters, kNone}, 3, 0.0625},
      {"aten::normal.float_float_out", {3.0, 2.0, Ints{kCount}, kNone}, 3, 4},
      {"aten::rand_like.out", {zeros, kNone}, 0.5, 1.0 / 12},
      {"aten::randint.out", {4, Ints{kCount}}, 1.5, 1.25},
      {"aten::randint_like.out", {zeros, 4, kNone}, 1.5, 1.25},
      {"aten::randint_like.low_dtype_out", {zeros, -6, -2, kNone}, -4.5, 1.25},
      {"aten::randn_like.out", {zeros, kNone}, 0, 1},
  };
  for (Distribution distribution : distributions) {
    const Array out = Array::dynamic(ScalarType::kFloat32, {2 * kCount});
    distribution.arguments.emplace_back(out);
    ASSERT_TRUE(call(distribution.name, distribution.arguments)) << distribution.name;
    ASSERT_EQ(out.sizes(), Sizes{kCount}) << distribution.name;
    double mean = 0;
    double variance = 0;
    for (const double value : out.values<double>()) {
      mean += value / kCount;
      variance += std::pow(value - distribution.mean, 2) / kCount;
    }
    EXPECT_NEAR(mean, distribution.mean, 5 * std::sqrt(distribution.variance / kCount)) << distribution.name;
    EXPECT_NEAR(variance, distribution.variance, 0.1 * distribution.variance) << distribution.name;
  }
}

// It has neither a mean nor a variance.
TEST(RandomResults, CauchyHasItsQuartiles) {
  const Array out(ScalarType::kFloat32, {kCount});
  ASSERT_TRUE(call("aten::cauchy.out", {Array(ScalarType::kFloat32, {kCount}), 5.0, 2.0, kNone, out}));
  std::vector<double> values = out.values<double>();
  std::sort(values.begin(), values.end());
  EXPECT_NEAR(values[kCount / 4], 3, 0.2);
  EXPECT_NEAR(values[3 * kCount / 4], 7, 0.2);
}

TEST(UnspecifiedResults, HaveTheirShape) {
  const auto shape_from = [](const char* name, const Argument& first, const Argument& second) {
    const Array out = Array::dynamic(ScalarType::kFloat32, {4, 4});
    EXPECT_TRUE(call(name, {first, second, out})) << name;
    return out.sizes();
  };
  EXPECT_EQ(shape_from("aten::empty_like.out", Array(ScalarType::kFloat32, {2, 3}), kNone), (Sizes{2, 3}));
  EXPECT_EQ(shape_from("aten::empty_permuted.out", Ints{2, 3}, Ints{0, 1}), (Sizes{2, 3}));
  EXPECT_EQ(shape_from("aten::empty_strided.out", Ints{2, 3}, Ints{3, 1}), (Sizes{2, 3}));
}

}  // namespace
}  // namespace wick::test
