#include <algorithm>
#include <cmath>
#include <numeric>

#include "test/support/call.h"

namespace wick::test {
namespace {

using ::testing::AllOf;
using ::testing::AnyOf;
using ::testing::DoubleNear;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Ge;
using ::testing::HasSubstr;
using ::testing::Lt;
using ::testing::Pointwise;
using ::testing::UnorderedElementsAre;
using enum ScalarType;
using Reals = std::vector<double>;

template <class T = double>
std::vector<T> created(std::string_view name, std::vector<Argument> arguments, ScalarType dtype = ops::dtype_of<T>()) {
  const Array out = Array::dynamic(dtype, {10000});
  arguments.emplace_back(out);
  EXPECT_TRUE(call(name, arguments)) << name;
  return out.values<T>();
}

double moment(const Reals& values, int power) {
  double sum = 0;
  for (const double value : values) sum += std::pow(value, power);
  return sum / static_cast<double>(values.size());
}

TEST(Constant, FillsInAnyDtype) {
  EXPECT_THAT(created<int64_t>("aten::full.out", {Ints{2}, INT64_MAX}), ElementsAre(INT64_MAX, INT64_MAX));
  EXPECT_THAT(created("aten::ones.out", {Ints{2}}, kBFloat16), ElementsAre(1, 1));
  EXPECT_THAT(created("aten::empty.out", {Ints{2}, kNone}, kComplex64), ElementsAre(0, 0));
  EXPECT_THAT(refusal("aten::zeros.out", {Ints{-1}, Array::dynamic(kInt8, {4})}), HasSubstr("[-1]"));
}

TEST(Arange, IsExactForIntegers) {
  EXPECT_THAT(created<int64_t>("aten::arange.start_out", {INT64_MIN, INT64_MAX, INT64_MAX}),
              ElementsAre(INT64_MIN, -1, INT64_MAX - 1));
  EXPECT_THAT(created<int64_t>("aten::arange.start_out", {5, 0, -2}), ElementsAre(5, 3, 1));
  EXPECT_THAT(created("aten::arange.start_out", {0, 1.1, 0.5}, kFloat16), ElementsAre(0, 0.5, 1));
  EXPECT_THAT(refusal("aten::arange.start_out", {0, 3, 0, Array(kInt64, {3})}), HasSubstr("steps of 0"));
}

TEST(Range, IncludesItsEndAndListsFrequencies) {
  EXPECT_THAT(created("aten::range.out", {1, 5, 2}), ElementsAre(1, 3, 5));
  EXPECT_THAT(created("aten::range.out", {1, 4, 2}), ElementsAre(1, 3));
  EXPECT_THAT(created("aten::fft_fftfreq.out", {4, 0.25}), ElementsAre(0, 1, -2, -1));
  EXPECT_THAT(created("aten::fft_rfftfreq.out", {4, 0.25}), ElementsAre(0, 1, 2));
}

TEST(TriangleIndices, ListEveryPositionInOrder) {
  for (int64_t shape = 0; shape < 16; ++shape) {
    const int64_t rows = shape / 4, columns = shape % 4;
    for (int64_t offset = -5; offset <= 5; ++offset) {
      for (const bool upper : {false, true}) {
        Ints expected;
        for (const bool second : {false, true}) {
          for (int64_t i = 0; i < rows * columns; ++i) {
            const int64_t above = i % columns - i / columns;
            if (upper ? above >= offset : above <= offset) expected.push_back(second ? i % columns : i / columns);
          }
        }
        const Array out = Array::dynamic(kInt32, {2, 9}, {1, 0});
        ASSERT_TRUE(call(upper ? "aten::triu_indices.out" : "aten::tril_indices.out", {rows, columns, offset, out}));
        EXPECT_EQ(out.values<int64_t>(), expected) << rows << " by " << columns << " from " << offset;
      }
    }
  }
}

TEST(Windows, HaveTheirKnownValues) {
  const auto near = [](const Reals& values) { return Pointwise(DoubleNear(1e-7), values); };
  EXPECT_THAT(created("aten::hann_window.out", {4}), near({0, 0.5, 1, 0.5}));
  EXPECT_THAT(created("aten::hann_window.out", {1}), near({1}));
  EXPECT_THAT(created("aten::hamming_window.periodic_out", {3, false}), near({0.08, 1, 0.08}));
  EXPECT_THAT(created("aten::blackman_window.out", {4}), near({0, 0.34, 1, 0.34}));
  EXPECT_THAT(created("aten::bartlett_window.periodic_out", {4, false}), near({0, 2. / 3, 2. / 3, 0}));
  EXPECT_THAT(created("aten::kaiser_window.beta_out", {2, true, 1.0}), near({1 / 1.26606588, 1}));
}

TEST(Random, HasTheRightRangesAndMoments) {
  const Ints many = {10000};
  const Reals unit = created("aten::rand.out", {many}, kBFloat16);
  EXPECT_THAT(unit, Each(AllOf(Ge(0), Lt(1))));
  EXPECT_NEAR(moment(unit, 1), 0.5, 0.02);
  EXPECT_THAT(created("aten::uniform.out", {Array(kFloat16, {10000}), 100.0, 101.0, kNone}, kFloat16),
              Each(AllOf(Ge(100), Lt(101))));

  const Reals normal = created("aten::randn.out", {many});
  EXPECT_NEAR(moment(normal, 1), 0, 0.05);
  EXPECT_NEAR(moment(normal, 2), 1, 0.05);
  EXPECT_NEAR(moment(normal, 4), 3, 0.3);

  const Reals integers = created("aten::randint.low_out", {-1, 2, many}, kInt8);
  EXPECT_THAT(integers, Each(AnyOf(-1, 0, 1)));
  EXPECT_NEAR(moment(integers, 2), 2. / 3, 0.02);
  EXPECT_THAT(created<int64_t>("aten::randperm.out", {5}), UnorderedElementsAre(0, 1, 2, 3, 4));
}

TEST(Random, DrawsFromEachDistribution) {
  const auto all = [](double value) { return Array::of({10000}, Reals(10000, value)); };
  const auto expect_moments = [](const Reals& values, double mean, double variance) {
    EXPECT_NEAR(moment(values, 1), mean, 0.04 * std::sqrt(variance));
    EXPECT_NEAR(moment(values, 2) - std::pow(moment(values, 1), 2), variance, 0.15 * variance);
  };
  expect_moments(created("aten::exponential.out", {all(0), 2.0, kNone}), 0.5, 0.25);
  expect_moments(created("aten::geometric.out", {all(0), 0.25, kNone}), 4, 12);
  expect_moments(created("aten::normal.Tensor_Tensor_out", {all(5), all(3), kNone}), 5, 9);
  for (const double mean : {0.4, 7.0, 1e6}) {
    expect_moments(created("aten::poisson.out", {all(mean), kNone}), mean, mean);
    expect_moments(created("aten::_standard_gamma.out", {all(mean), kNone}), mean, mean);
  }
}

TEST(Multinomial, FollowsTheWeights) {
  const Array weights = Array::of<float>({5}, {0, 1, 0, 3, 0});
  const Reals samples = created("aten::multinomial.out", {weights, 10000, true, kNone}, kInt64);
  EXPECT_THAT(samples, Each(AnyOf(1, 3)));
  EXPECT_NEAR(moment(samples, 1), 2.5, 0.04);
  EXPECT_THAT(created<int64_t>("aten::multinomial.out", {weights, 2, false, kNone}), UnorderedElementsAre(1, 3));
  EXPECT_THAT(refusal("aten::multinomial.out", {Array::of<float>({1}, {NAN}), 1, false, kNone, Array(kInt64, {1})}),
              HasSubstr("a weight must be"));
}

TEST(Dropout, ScalesWhatItKeeps) {
  const Array out(kFloat32, {4000});
  const Array mask(kBool, {4000});
  ASSERT_TRUE(call("aten::native_dropout.out", {Array::of({4000}, std::vector(4000, 3.0F)), 0.25, true, out, mask}));
  Reals kept = mask.values<double>();
  EXPECT_NEAR(moment(kept, 1), 0.75, 0.03);
  for (double& value : kept) value *= 4;
  EXPECT_EQ(out.values<double>(), kept);
  EXPECT_THAT(refusal("aten::native_dropout.out", {out, 1.5, true, out, mask}), HasSubstr("but is 1.5"));
}

}  // namespace
}  // namespace wick::test
