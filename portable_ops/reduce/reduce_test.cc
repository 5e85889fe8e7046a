#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

#include "test/support/call.h"

namespace wick::test {
namespace {

using enum ScalarType;
using ::testing::ElementsAre;
using ::testing::FloatEq;
using ::testing::FloatNear;
using ::testing::HasSubstr;
using ::testing::IsNan;
using ::testing::Pointwise;

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
constexpr float kInfinity = std::numeric_limits<float>::infinity();

// The sizes lie on both sides of the drivers' block and batch lengths. Small integers make every result exact.
TEST(Drivers, AgreeWithPlainLoopsInAnyLayoutAndDtype) {
  std::mt19937 random(1);
  const auto pick = [&](const auto& choices) { return choices[random() % std::size(choices)]; };
  for (int round = 0; round < 60; ++round) {
    Sizes sizes = {pick(Sizes{1, 2, 3}), pick(Sizes{1, 2, 9, 20}), pick(Sizes{2, 7, 300, 600})};
    std::shuffle(sizes.begin(), sizes.end(), random);
    DimOrder order = {0, 1, 2};
    std::shuffle(order.begin(), order.end(), random);
    const Array x = Array::random(kInt32, sizes, round).as(pick(std::vector{kFloat32, kFloat16, kInt8, kInt64}), order);
    const Ints elements = x.values<int64_t>();
    const auto dim = static_cast<int64_t>(random() % 3);
    const Index step = dim == 0 ? sizes[1] * sizes[2] : dim == 1 ? sizes[2] : 1;

    Ints sums(elements.size() / sizes[dim]), largest(sums.size(), -1), places(sums.size()), running;
    for (Index i = 0; i < std::ssize(elements); ++i) {
      const Index lane = i / step / sizes[dim] * step + i % step;
      running.push_back(sums[lane] += elements[i]);
      if (elements[i] > largest[lane]) places[lane] = i / step % sizes[dim];
      largest[lane] = std::max(largest[lane], elements[i]);
    }

    SCOPED_TRACE(round);
    std::shuffle(order.begin(), order.end(), random);
    const Array scanned(kFloat32, sizes, order);
    sizes[dim] = 1;
    const Array total(kInt32, sizes, order), values(x.tensor().dtype(), sizes), indices(kInt64, sizes, order);
    ASSERT_TRUE(call("aten::sum.IntList_out", {x, Ints{dim}, true, kInt32, total}));
    ASSERT_TRUE(call("aten::max.dim_max", {x, dim - 3, true, values, indices}));
    ASSERT_TRUE(call("aten::cumsum.out", {x, dim, kFloat32, scanned}));
    EXPECT_EQ(total.values<int64_t>(), sums);
    EXPECT_EQ(values.values<int64_t>(), largest);
    EXPECT_EQ(indices.values<int64_t>(), places);
    EXPECT_EQ(scanned.values<int64_t>(), running);
  }
}

TEST(Sum, KeepsItsPrecisionOverManyElements) {
  const Array out(kFloat32, {});
  ASSERT_TRUE(call("aten::mean.dtype_out", {Array::of({100000}, std::vector(100000, 0.1F)), kNone, out}));
  EXPECT_THAT(out.values<float>(), ElementsAre(0.1F));
}

TEST(Sum, CastsBeforeAddingAndWraps) {
  const Array out(kInt64, {});
  ASSERT_TRUE(call("aten::sum.out", {Array::of<float>({3}, {0.9F, 0.9F, 1.9F}), kInt64, out}));
  EXPECT_THAT(out.values<int64_t>(), ElementsAre(1));
  ASSERT_TRUE(call("aten::sum.out", {Array::of<int64_t>({2}, {INT64_MAX, 2}), kNone, out}));
  EXPECT_THAT(out.values<int64_t>(), ElementsAre(INT64_MIN + 1));
}

TEST(Reductions, OfNothingGiveTheIdentityOrAreRefused) {
  const Array x(kFloat32, {2, 0}), out(kFloat32, {2}), truth(kBool, {2});
  ASSERT_TRUE(call("aten::prod.int_out", {x, 1, false, kNone, out}));
  EXPECT_THAT(out.values<float>(), ElementsAre(1, 1));
  ASSERT_TRUE(call("aten::mean.out", {x, Ints{1}, false, kNone, out}));
  EXPECT_THAT(out.values<float>(), ElementsAre(IsNan(), IsNan()));
  ASSERT_TRUE(call("aten::all.out", {x, 1, false, truth}));
  EXPECT_THAT(truth.values<int64_t>(), ElementsAre(1, 1));
  EXPECT_THAT(refusal("aten::amax.out", {x, Ints{1}, false, out}), HasSubstr("[2, 0] has no largest element"));
  EXPECT_THAT(refusal("aten::amax.out", {x, Ints{0, -2}, false, out}), HasSubstr("occurs twice"));
}

TEST(Any, OverNoDimensionsOnlyCasts) {
  const Array out(kBool, {3});
  ASSERT_TRUE(call("aten::any.dims_out", {Array::of<float>({3}, {0.5, 0, kNan}), Ints{}, false, out}));
  EXPECT_THAT(out.values<int64_t>(), ElementsAre(1, 0, 1));
}

TEST(Extremes, PreferTheFirstNanInRowMajorOrder) {
  const Array x = Array::of<float>({2, 2}, {1, kNan, kNan, 2}).as(kFloat32, {1, 0});
  const Array index(kInt64, {}), value(kFloat32, {});
  ASSERT_TRUE(call("aten::argmin.out", {x, kNone, false, index}));
  EXPECT_THAT(index.values<int64_t>(), ElementsAre(1));
  ASSERT_TRUE(call("aten::max.unary_out", {x, value}));
  EXPECT_THAT(value.values<float>(), ElementsAre(IsNan()));
}

TEST(Variance, SurvivesALargeMean) {
  const Array variance(kFloat64, {}), mean(kFloat64, {});
  const Array x = Array::of<double>({3}, {1e12 + 1, 1e12 + 2, 1e12 + 6});
  ASSERT_TRUE(call("aten::var_mean.correction_out", {x, kNone, kNone, false, variance, mean}));
  EXPECT_THAT(variance.values<double>(), ElementsAre(7));
  EXPECT_THAT(mean.values<double>(), ElementsAre(1e12 + 3));
}

TEST(Scans, FollowPyTorchOnTiesAndSpecialValues) {
  const Array values(kFloat32, {5}), indices(kInt32, {5});
  ASSERT_TRUE(call("aten::cummax.out", {Array::of<float>({5}, {2, 1, 2, kNan, 3}), 0, values, indices}));
  EXPECT_THAT(indices.values<int64_t>(), ElementsAre(0, 0, 2, 3, 3));
  const Array x = Array::of<float>({5}, {-kInfinity, -kInfinity, 1000, 1000, kInfinity});
  ASSERT_TRUE(call("aten::logcumsumexp.out", {x, 0, values}));
  EXPECT_THAT(values.values<float>(), ElementsAre(-kInfinity, -kInfinity, 1000, FloatEq(1000.6931F), kInfinity));
  ASSERT_TRUE(call("aten::cumsum.out", {Array::of<float>({5}, {-0.F, -0.F, 1, 2, 3}), 0, kFloat32, values}));
  EXPECT_FALSE(std::signbit(values.values<float>()[0]));
}

TEST(Distances, TakeEveryKindOfNorm) {
  const Array x = Array::of<float>({3, 2}, {0, 0, 3, 4, 3, 0}), pairs(kFloat32, {3}), table(kFloat32, {3, 1});
  const std::pair<double, std::vector<float>> cases[] = {
      {0, {2, 1, 1}}, {1, {7, 3, 4}}, {2, {5, 3, 4}}, {3, {std::cbrt(91.0F), 3, 4}}, {kInfinity, {4, 3, 4}}};
  for (const auto& [p, expected] : cases) {
    ASSERT_TRUE(call("aten::_pdist_forward.out", {x, p, pairs}));
    EXPECT_THAT(pairs.values<float>(), Pointwise(FloatNear(1e-5F), expected));
    ASSERT_TRUE(call("aten::_cdist_forward.out", {x, Array::of<float>({1, 2}, {0, 0}), p, kNone, table}));
    EXPECT_THAT(table.values<float>(), ElementsAre(0, FloatEq(expected[0]), FloatEq(expected[1])));
  }
  const Array out(kFloat32, {});
  ASSERT_TRUE(call("aten::dist.out", {x, Array::of<float>({}, {1}), 1, out}));
  EXPECT_THAT(out.values<float>(), ElementsAre(10));
}

}  // namespace
}  // namespace wick::test
