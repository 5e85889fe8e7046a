// Products and convolutions against their definitions. The operands are small integers, so results are exact.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "test/support/call.h"

namespace wick::test {
namespace {

using enum ScalarType;
using ops::Complex64;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Values = std::vector<double>;

class Draws {
 public:
  Index between(Index low, Index high) { return low + static_cast<Index>(generator_() % (high - low + 1)); }

  // In any dim order.
  Array array(ScalarType dtype, const Sizes& sizes) {
    DimOrder order(sizes.size());
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), generator_);
    return Array::random(kInt8, sizes, generator_()).as(dtype, order);
  }

 private:
  std::mt19937 generator_{1};
};

TEST(Product, MatchesTheDefinitionAcrossBlocksAndTiles) {
  Draws draws;
  for (const Sizes& sizes :
       {Sizes{1, 1, 1}, {5, 0, 3}, {0, 4, 3}, {1, 70, 45}, {37, 33, 1}, {35, 65, 43}, {133, 250, 139}}) {
    const Index m = sizes[0];
    const Index k = sizes[1];
    const Index n = sizes[2];
    const Array a = draws.array(kFloat32, {m, k});
    const Array b = draws.array(kFloat32, {k, n});
    const Array addend = draws.array(kFloat32, {n});
    const Values left = a.values<double>();
    const Values right = b.values<double>();
    const Values added = addend.values<double>();
    Values expected(m * n);
    for (Index at = 0; at < m * n; ++at) {
      for (Index i = 0; i < k; ++i) expected[at] += 3 * left[at / n * k + i] * right[i * n + at % n];
      expected[at] += 2 * added[at % n];
    }
    for (const ScalarType dtype : {kFloat32, kFloat64, kInt32, kComplex64}) {
      const Array out = draws.array(dtype, {m, n});
      ASSERT_TRUE(call("aten::addmm.out", {addend.as(dtype), a.as(dtype, {1, 0}), b.as(dtype), 2, 3, out}));
      EXPECT_EQ(out.values<double>(), expected) << name_of(dtype) << " " << m;
    }
  }
}

TEST(Product, KeepsPyTorchsArithmetic) {
  const Array number(kFloat32, {1, 1});
  const Array two = Array::of<float>({1, 1}, {2});
  ASSERT_TRUE(call("aten::addmm.out", {Array::of<float>({}, {NAN}), two, two, 0, 1, number}));
  EXPECT_THAT(number.values<float>(), ElementsAre(4));

  const Array ones = Array::of<float>({1, 1024}, std::vector<float>(1024, 1)).as(kBFloat16);
  const Array sum(kBFloat16, {1, 1});
  ASSERT_TRUE(call("aten::linear.out", {ones, ones, kNone, sum}));
  EXPECT_THAT(sum.values<float>(), ElementsAre(1024));

  const Array large = Array::of<int64_t>({1, 1}, {(int64_t{1} << 62) + 1});
  const Array wrapped(kInt64, {1, 1});
  ASSERT_TRUE(call("aten::mm.out", {large, large, wrapped}));
  EXPECT_THAT(wrapped.values<int64_t>(), ElementsAre(INT64_MIN + 1));

  const Array z = Array::of<Complex64>({1, 1, 1}, {{1, 2}});
  const Array square(kComplex64, {1, 1, 1});
  ASSERT_TRUE(call("aten::bmm.out", {z, z, square}));
  EXPECT_THAT(square.values<Complex64>(), ElementsAre(Complex64(-3, 4)));
}

TEST(Product, HasEveryForm) {
  const Array a = Array::of<float>({2, 1, 2}, {1, 2, 3, 4});
  const Array b = Array::of<float>({2, 2, 1}, {5, 6, 7, 8});
  const Array matrix = Array::of<float>({2, 2}, {1, 2, 3, 4});
  const Array vector = Array::of<float>({2}, {10, 100});
  const Array one = Array::of<float>({}, {1});
  const auto result = [](const char* name, std::vector<Argument> arguments, const Sizes& bounds) {
    const Array out = Array::dynamic(kFloat32, bounds);
    arguments.emplace_back(out);
    EXPECT_TRUE(call(name, arguments));
    return out.values<float>();
  };
  EXPECT_THAT(result("aten::baddbmm.out", {one, a, b, 1, 2}, {3, 3, 3}), ElementsAre(35, 107));
  EXPECT_THAT(result("aten::addbmm.out", {one, a, b, 0.5, 1}, {3, 3}), ElementsAre(70.5));
  EXPECT_THAT(result("aten::mv.out", {matrix, vector}, {3}), ElementsAre(210, 430));
  EXPECT_THAT(result("aten::addmv.out", {vector, matrix, vector, -1, 1}, {3}), ElementsAre(200, 330));
  EXPECT_THAT(result("aten::linear.out", {a, matrix, vector}, {3, 3, 3}), ElementsAre(15, 111, 21, 125));
  EXPECT_THAT(result("aten::linear.out", {a, vector, kNone}, {3, 3}), ElementsAre(210, 430));
  const Array weight = Array::of<float>({1, 2, 2}, {1, 0, 1, 2});
  EXPECT_THAT(
      result("aten::_trilinear.out", {matrix, weight, matrix, Ints{1, 3}, Ints{0}, Ints{1, 2}, Ints{2, 3}, 1}, {3, 3}),
      ElementsAre(11, 53));

  const Array out(kFloat32, {2, 2});
  EXPECT_THAT(refusal("aten::mm.out", {matrix, Array(kFloat32, {3, 2}), out}),
              HasSubstr("inner sizes differ: [2, 2] and [3, 2]"));
  EXPECT_THAT(refusal("aten::mm.out", {matrix, vector, out}), HasSubstr("ranks 2 and 2"));
  EXPECT_THAT(refusal("aten::mm.out", {matrix, matrix.as(kFloat64), out}), HasSubstr("float32 and float64"));
}

// A random convolution. `wide` is the side that the window slides over: the input, or a transposed one's result.
struct Convolution {
  explicit Convolution(Draws& draws) : groups(draws.between(1, 3)) {
    const Index batch = draws.between(1, 2);
    wide = {batch, groups * draws.between(1, 3)};
    narrow = {batch, groups * draws.between(1, 3)};
    weight = {narrow[1], wide[1] / groups};
    const Index dims = draws.between(1, 3);
    for (Index d = 0; d < dims; ++d) {
      stride.push_back(draws.between(1, 4));
      dilation.push_back(draws.between(1, 3));
      output_padding.push_back(draws.between(0, stride[d] - 1));
      weight.push_back(draws.between(1, dims == 1 ? 13 : 3));
      narrow.push_back(draws.between(1, dims == 1 ? 50 : 4));
      const Index padded = (narrow.back() - 1) * stride[d] + (weight.back() - 1) * dilation[d] + 1 + output_padding[d];
      padding.push_back(draws.between(0, std::min<Index>(4, (padded - 1) / 2)));
      wide.push_back(padded - 2 * padding[d]);
    }
  }

  // Calls `visit` with the row-major positions in wide, weight and narrow that meet in each product.
  template <class Visit>
  void for_each_term(const Visit& visit) const {
    for (Index n = 0; n < wide[0]; ++n) {
      for (Index o = 0; o < narrow[1]; ++o) {
        for (Index c = 0; c < weight[1]; ++c) {
          slide(0, n * wide[1] + o / (narrow[1] / groups) * weight[1] + c, o * weight[1] + c, n * narrow[1] + o, visit);
        }
      }
    }
  }

  template <class Visit>
  void slide(size_t d, Index x, Index w, Index y, const Visit& visit) const {
    if (d == stride.size()) return visit(x, w, y);
    for (Index position = 0; position < narrow[d + 2]; ++position) {
      for (Index tap = 0; tap < weight[d + 2]; ++tap) {
        const Index pixel = position * stride[d] + tap * dilation[d] - padding[d];
        if (pixel < 0 || pixel >= wide[d + 2]) continue;
        slide(d + 1, x * wide[d + 2] + pixel, w * weight[d + 2] + tap, y * narrow[d + 2] + position, visit);
      }
    }
  }

  Index groups;
  Sizes wide, weight, narrow;
  Ints stride, dilation, padding, output_padding;
};

Values sums_per_channel(const Array& array) {
  const Values values = array.values<double>();
  Values sums(array.sizes()[1]);
  const size_t plane = values.size() / array.sizes()[0] / sums.size();
  for (size_t i = 0; i < values.size(); ++i) sums[i / plane % sums.size()] += values[i];
  return sums;
}

TEST(Convolution, MatchesTheDefinitionWithItsTransposeAndGradients) {
  Draws draws;
  for (int round = 0; round < 120; ++round) {
    SCOPED_TRACE(round);
    const Convolution c(draws);
    const bool transposed = round % 2 == 1;
    const ScalarType dtype = round % 3 == 0 ? kFloat64 : kFloat32;
    const Array wide = draws.array(dtype, c.wide);
    const Array weight = draws.array(dtype, c.weight);
    const Array narrow = draws.array(dtype, c.narrow);
    const Values x = wide.values<double>();
    const Values w = weight.values<double>();
    const Values y = narrow.values<double>();
    Values to_wide(x.size());
    Values to_weight(w.size());
    Values to_narrow(y.size());
    c.for_each_term([&](Index i, Index j, Index k) {
      to_wide[i] += w[j] * y[k];
      to_weight[j] += x[i] * y[k];
      to_narrow[k] += x[i] * w[j];
    });

    const Array& input = transposed ? narrow : wide;
    const Array& gradient = transposed ? wide : narrow;
    const Array out = draws.array(dtype, gradient.sizes());
    ASSERT_TRUE(call("aten::convolution.out", {input, weight, kNone, c.stride, c.padding, c.dilation, transposed,
                                               c.output_padding, c.groups, out}));
    EXPECT_EQ(out.values<double>(), transposed ? to_wide : to_narrow);

    const Array for_input = draws.array(dtype, input.sizes());
    const Array for_weight = draws.array(dtype, c.weight);
    const Array for_bias(dtype, {gradient.sizes()[1]});
    ASSERT_TRUE(call("aten::convolution_backward.out",
                     {gradient, input, weight, kNone, c.stride, c.padding, c.dilation, transposed, c.output_padding,
                      c.groups, std::vector<bool>(3, true), for_input, for_weight, for_bias}));
    EXPECT_EQ(for_input.values<double>(), transposed ? to_narrow : to_wide);
    EXPECT_EQ(for_weight.values<double>(), to_weight);
    EXPECT_EQ(for_bias.values<double>(), sums_per_channel(gradient));
  }
}

TEST(Convolution, AddsTheBiasEverywhereAndRefusesBadArguments) {
  const Array x = Array::of<int64_t>({1, 1, 2}, {1, 2});
  const Array weight = Array::of<int64_t>({1, 1, 2}, {3, 4});
  const Array out = Array::dynamic(kInt64, {1, 1, 9});
  const auto run = [&](int64_t stride, int64_t dilation, bool transposed, int64_t groups) {
    return refusal("aten::convolution.out", {x, weight, Array::of<int64_t>({1}, {100}), Ints{stride}, Ints{0},
                                             Ints{dilation}, transposed, Ints{0}, groups, out});
  };
  ASSERT_EQ(run(3, 1, true, 1), "");
  EXPECT_THAT(out.values<int64_t>(), ElementsAre(103, 104, 100, 106, 108));
  EXPECT_THAT(run(0, 1, false, 1), HasSubstr("stride is [0]"));
  EXPECT_THAT(run(1, INT64_MAX, false, 1), HasSubstr("dilation is"));
  EXPECT_THAT(run(1, 2, false, 1), HasSubstr("a window of 3 does not fit"));
  EXPECT_THAT(run(1, 1, false, 0), HasSubstr("0 groups"));
  EXPECT_THAT(run(INT32_MAX, 1, true, 1), HasSubstr("at most [1, 1, 9]"));
}

}  // namespace
}  // namespace wick::test
