#include <numeric>
#include <random>

#include "test/support/call.h"

namespace wick::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using enum ScalarType;

Array counting(const Sizes& sizes) {
  Ints values(View(kInt64, nullptr, sizes).numel());
  std::iota(values.begin(), values.end(), 0);
  return Array::of(sizes, values);
}

// The result of an operator with one int64 output, which must have exactly these sizes.
Ints result(std::string_view name, std::vector<Argument> arguments, const Sizes& sizes, const DimOrder& order = {}) {
  const Array out(kInt64, sizes, order);
  arguments.emplace_back(out);
  EXPECT_TRUE(call(name, arguments)) << name;
  return out.values<int64_t>();
}

std::string refused(std::string_view name, std::vector<Argument> arguments) {
  arguments.emplace_back(Array::dynamic(kInt64, {9, 9}));
  return refusal(name, arguments);
}

TEST(ViewCopy, SlicesAsPythonDoes) {
  const Array x = counting({6});
  EXPECT_THAT(result("aten::slice_copy.Tensor_out", {x, 0, -5, INT64_MAX, 2}, {3}), ElementsAre(1, 3, 5));
  EXPECT_THAT(result("aten::slice_copy.Tensor_out", {x, -1, INT64_MIN, kNone, INT64_MAX}, {1}), ElementsAre(0));
  EXPECT_THAT(result("aten::slice_copy.Tensor_out", {x, 0, 4, 2, 1}, {0}), IsEmpty());
  EXPECT_THAT(result("aten::narrow_copy.out", {x, 0, -2, 2}, {2}), ElementsAre(4, 5));
  EXPECT_THAT(result("aten::unfold_copy.out", {x, 0, 2, 3}, {2, 2}), ElementsAre(0, 1, 3, 4));
}

TEST(ViewCopy, FollowsLogicalOrderInAnyDimOrder) {
  const Array x = counting({2, 3}).as(kInt64, {1, 0});
  EXPECT_THAT(result("aten::view_copy.out", {x, Ints{-1, 2}}, {3, 2}, {1, 0}), ElementsAre(0, 1, 2, 3, 4, 5));
  EXPECT_THAT(result("aten::permute_copy.out", {x, Ints{-1, 0}}, {3, 2}), ElementsAre(0, 3, 1, 4, 2, 5));
  EXPECT_THAT(result("aten::select_copy.int_out", {x, 1, -1}, {2}), ElementsAre(2, 5));
  EXPECT_THAT(result("aten::diagonal_copy.out", {x, -1, 1, 0}, {2}), ElementsAre(1, 5));
  EXPECT_THAT(result("aten::expand_copy.out", {counting({2, 1}), Ints{1, -1, 2}, false}, {1, 2, 2}),
              ElementsAre(0, 0, 1, 1));
}

TEST(ViewCopy, SplitsAndJoinsComplexNumbers) {
  const Array parts = counting({2, 2}).as(kFloat32, {1, 0});
  const Array numbers(kComplex64, {2});
  ASSERT_TRUE(call("aten::view_as_complex_copy.out", {parts, numbers}));
  EXPECT_THAT(numbers.values<ops::Complex64>(), ElementsAre(ops::Complex64(0, 1), ops::Complex64(2, 3)));
  EXPECT_THAT(result("aten::view_as_real_copy.out", {numbers}, {2, 2}), ElementsAre(0, 1, 2, 3));
}

TEST(ViewCopy, RefusesViewsThatLeaveTheTensor) {
  const Array x = counting({2, 3});
  EXPECT_THAT(refused("aten::select_copy.int_out", {x, 1, 3}), HasSubstr("index 3 is out of range"));
  EXPECT_THAT(refused("aten::narrow_copy.out", {x, 1, 1, INT64_MAX}), HasSubstr("do not fit"));
  EXPECT_THAT(refused("aten::permute_copy.out", {x, Ints{1, -1}}), HasSubstr("twice"));
  EXPECT_THAT(refused("aten::view_copy.out", {x, Ints{4, -1}}), HasSubstr("cannot reshape [2, 3] to [4, -1]"));
  EXPECT_THAT(refused("aten::as_strided_copy.out", {x, Ints{2, 2}, Ints{3, 1}, 2}), HasSubstr("beyond 6 elements"));
  EXPECT_THAT(refused("aten::as_strided_copy.out", {x, Ints{3, 3}, Ints{INT64_MAX, 1}, 0}), HasSubstr("beyond"));
}

TEST(ViewScatter, ReplacesOnlyThePart) {
  const Array x = counting({2, 3});
  const Array pair = Array::of<int64_t>({2}, {8, 9});
  EXPECT_THAT(result("aten::select_scatter.out", {x, pair, 1, 1}, {2, 3}), ElementsAre(0, 8, 2, 3, 9, 5));
  EXPECT_THAT(result("aten::as_strided_scatter.out", {x, pair, Ints{2}, Ints{4}, 1}, {2, 3}, {1, 0}),
              ElementsAre(0, 8, 2, 3, 4, 9));
  EXPECT_THAT(refused("aten::slice_scatter.out", {x, pair, 1, 0, 2, 1}), HasSubstr("src has shape [2]"));
}

TEST(Join, CastsAndSkipsPlaceholders) {
  const Arrays pieces = {counting({0}), counting({2, 1}).as(kInt8), counting({2, 2})};
  EXPECT_THAT(result("aten::cat.out", {pieces, -1}, {2, 3}), ElementsAre(0, 0, 1, 1, 2, 3));
  EXPECT_THAT(refused("aten::cat.out", {pieces, 0}), HasSubstr("[2, 1] and [2, 2]"));
  EXPECT_THAT(result("aten::stack.out", {Arrays{counting({2}), counting({2})}, 1}, {2, 2}), ElementsAre(0, 0, 1, 1));

  const Arrays out = {Array(kInt64, {3}), Array(kInt64, {2})};
  ASSERT_TRUE(call("aten::split_copy.Tensor_out", {counting({5}), 3, 0, out}));
  EXPECT_THAT(out[1]->values<int64_t>(), ElementsAre(3, 4));
  EXPECT_THAT(refusal("aten::split_with_sizes_copy.out", {counting({5}), Ints{3, 3}, 0, out}), HasSubstr("add up"));
}

TEST(Pad, MatchesTheDefinitionForEveryPaddingAndCrop) {
  constexpr int64_t kSize = 4;
  const Array x = counting({1, kSize});
  for (int64_t before = -6; before < kSize; ++before) {
    for (int64_t after = std::max<int64_t>(-6, -kSize - before); after < kSize; ++after) {
      Ints reflected, replicated, constant;
      for (int64_t at = -before; at < kSize + after; ++at) {
        replicated.push_back(std::clamp<int64_t>(at, 0, kSize - 1));
        reflected.push_back(2 * replicated.back() - at);
        constant.push_back(replicated.back() == at ? at : -7);
      }
      const Ints padding = {before, after};
      const Sizes sizes = {1, std::ssize(constant)};
      EXPECT_EQ(result("aten::reflection_pad1d.out", {x, padding}, sizes), reflected);
      EXPECT_EQ(result("aten::replication_pad1d.out", {x, padding}, sizes), replicated);
      EXPECT_EQ(result("aten::constant_pad_nd.out", {x, padding, -7}, sizes), constant);
    }
  }
  EXPECT_THAT(refused("aten::reflection_pad1d.out", {x, Ints{kSize, 0}}), HasSubstr("too small for a padding of 4"));
}

TEST(Rearrange, MatchesTheDefinitionsOnRandomMatrices) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    const auto draw = [&](int64_t low, int64_t high) { return std::uniform_int_distribution(low, high)(random); };
    const int64_t rows = draw(1, 5), columns = draw(1, 5), a = draw(-7, 7), b = draw(-7, 7), copies = draw(0, 5);
    const DimOrder order = trial % 2 == 0 ? DimOrder{} : DimOrder{1, 0};
    const Array x = counting({rows, columns}).as(kInt64, order);
    const auto check = [&](std::string_view name, const std::vector<Argument>& arguments, Sizes sizes, auto element) {
      Ints expected;
      for (Index i = 0; i < sizes[0] * sizes[1]; ++i) expected.push_back(element(i / sizes[1], i % sizes[1]));
      EXPECT_EQ(result(name, arguments, sizes, order), expected) << name << " in trial " << trial;
    };
    const auto at = [&](int64_t i, int64_t j) { return (i + 7 * rows) % rows * columns + (j + 7 * columns) % columns; };
    check("aten::tril.out", {x, a}, x.sizes(), [&](Index i, Index j) { return j - i <= a ? at(i, j) : 0; });
    check("aten::triu.out", {x, a}, x.sizes(), [&](Index i, Index j) { return j - i >= a ? at(i, j) : 0; });
    check("aten::flip.out", {x, Ints{-1}}, x.sizes(), [&](Index i, Index j) { return at(i, -1 - j); });
    check("aten::roll.out", {x, Ints{a, b}, Ints{0, 1}}, x.sizes(), [&](Index i, Index j) { return at(i - a, j - b); });
    check("aten::repeat.out", {x, Ints{3, copies}}, {3 * rows, copies * columns}, at);
  }
}

TEST(Rearrange, ShufflesPixelsAndRepeatsPositions) {
  const Ints shuffled = result("aten::pixel_shuffle.out", {counting({4, 1, 2}), 2}, {1, 2, 4});
  EXPECT_THAT(shuffled, ElementsAre(0, 2, 1, 3, 4, 6, 5, 7));
  EXPECT_EQ(result("aten::pixel_unshuffle.out", {Array::of({1, 2, 4}, shuffled), 2}, {4, 1, 2}),
            counting({8}).values<int64_t>());
  EXPECT_THAT(result("aten::repeat_interleave.Tensor_out", {counting({3}), kNone}, {3}), ElementsAre(1, 2, 2));
}

TEST(CopyInPlace, GivesWhatAScanCarriesTheShapeOfItsFirstValue) {
  for (const Index batch : {3, 1}) {
    const Array first = Array::random(kFloat32, {batch, 4}, 1);
    const Array carried = Array::dynamic(kFloat32, {8, 4});
    ASSERT_TRUE(call("aten::copy_", {carried, first, false}));
    EXPECT_EQ(carried.values<float>(), first.values<float>());
  }
}

}  // namespace
}  // namespace wick::test
