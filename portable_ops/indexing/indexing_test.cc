#include <numeric>

#include "test/support/call.h"

namespace wick::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using enum ScalarType;

Array list(const Ints& values, ScalarType dtype = kInt64) { return Array::of({std::ssize(values)}, values).as(dtype); }
Array matrix(Index rows, const Ints& values) { return Array::of({rows, std::ssize(values) / rows}, values); }

Array counting(const Sizes& sizes) {
  Ints values(View(kInt64, nullptr, sizes).numel());
  std::iota(values.begin(), values.end(), 0);
  return Array::of(sizes, values);
}

// Runs an operator whose output has the dtype of its first argument and exactly these sizes.
Ints result(std::string_view name, std::vector<Argument> arguments, const Sizes& sizes) {
  const Array out(std::get<Array>(arguments[0]).tensor().dtype(), sizes);
  arguments.emplace_back(out);
  EXPECT_TRUE(call(name, arguments)) << name;
  return out.values<int64_t>();
}

TEST(Index, PlacesTheIndexedDimensionsAsNumPyDoes) {
  const Array x = counting({2, 2, 3}).as(kInt16, {2, 0, 1});
  const auto index = [&](const Arrays& indices, const Sizes& sizes) {
    return result("aten::index.Tensor_out", {x, indices}, sizes);
  };
  EXPECT_THAT(index({kNone, kNone, list({-1}, kInt32)}, {2, 2, 1}), ElementsAre(2, 5, 8, 11));
  EXPECT_THAT(index({kNone, list({1}), list({0, -1})}, {2, 2}), ElementsAre(3, 5, 9, 11));
  EXPECT_THAT(index({list({1, 0}), kNone, list({0, 2})}, {2, 2}), ElementsAre(6, 9, 2, 5));
  EXPECT_THAT(index({kNone, matrix(2, {0, 1, 0, 1, 0, 0}).as(kBool, {1, 0})}, {2, 2}), ElementsAre(1, 3, 7, 9));
  EXPECT_THAT(index({list({0, 1}, kBool), matrix(2, {1, 0}), list({1, 0, 1}, kBool)}, {2, 2}),
              ElementsAre(9, 11, 6, 8));
}

TEST(IndexPut, LeavesTheTensorAloneWhenItRefuses) {
  const Array cache = counting({3});
  EXPECT_EQ(refusal("aten::index_put_", {cache, Arrays{list({0, -4})}, list({7, 7}), false}),
            "index -4 is out of range for dimension 0 of size 3");
  EXPECT_THAT(refusal("aten::index_put_", {cache, Arrays{list({0, 1})}, list({7, 7, 7}), false}),
              HasSubstr("[3] does not broadcast to [2]"));
  EXPECT_THAT(refusal("aten::index_put_", {cache, Arrays{cache}, list({7}), false}), HasSubstr("shares memory"));
  EXPECT_THAT(cache.values<int64_t>(), ElementsAre(0, 1, 2));
  ASSERT_TRUE(call("aten::index_put_", {cache, Arrays{list({-1, 2})}, list({7, 8}), false}));
  EXPECT_THAT(cache.values<int64_t>(), ElementsAre(0, 1, 8));
}

TEST(IndexSelect, FindsABadIndexAnywhereInALongList) {
  for (const ScalarType dtype : {kInt32, kInt64}) {
    for (const int64_t bad : {-1, 5, INT32_MIN, INT32_MAX}) {
      for (const int at : {0, 63, 64, 130}) {
        Ints indices(131, 4);
        indices[at] = bad;
        EXPECT_THAT(refusal("aten::index_select.out", {counting({5}), 0, list(indices, dtype), Array(kInt64, {131})}),
                    HasSubstr("index " + std::to_string(bad) + " is"));
      }
    }
  }
}

TEST(Selection, AgreesWithPlainLoopsOnSeveralThreads) {
  constexpr Index kRows = 40, kSize = 10, kCount = 2000;
  const Array indices = Array::random(kInt32, {kCount}, 1);
  const Array values = Array::random(kInt64, {kRows, kCount}, 2);
  const Ints positions = indices.values<int64_t>(), addends = values.values<int64_t>();
  Ints read, last = counting({kRows, kSize}).values<int64_t>(), sums = last;
  for (Index i = 0; i < kRows * kCount; ++i) {
    read.push_back(i / kCount * kSize + positions[i % kCount]);
    last[read.back()] = addends[i];
    sums[read.back()] += addends[i];
  }
  for (const ScalarType dtype : {kFloat32, kInt16, kComplex128}) {
    const Array x = counting({kRows, kSize}).as(dtype);
    EXPECT_EQ(result("aten::index_select.out", {x, -1, indices}, {kRows, kCount}), read);
    EXPECT_EQ(result("aten::index_put.out", {x, Arrays{kNone, indices}, values.as(dtype), false}, x.sizes()), last);
    EXPECT_EQ(result("aten::index_put.out", {x, Arrays{kNone, indices}, values.as(dtype), true}, x.sizes()), sums);
  }
}

TEST(Gather, ReadsElementsAndRows) {
  const Array x = counting({3, 2});
  EXPECT_THAT(result("aten::gather.out", {x, 0, matrix(1, {2, 1}), false}, {1, 2}), ElementsAre(4, 3));
  EXPECT_THAT(result("aten::embedding.out", {x, matrix(2, {2, 0}), -1, false, false}, {2, 1, 2}),
              ElementsAre(4, 5, 0, 1));
  EXPECT_THAT(refusal("aten::gather.out", {x, 0, matrix(1, {0, 0, 0}), false, x}),
              HasSubstr("[1, 3] do not fit [3, 2]"));
}

TEST(Scatter, ReducesWithAndWithoutSelf) {
  for (const ScalarType dtype : {kInt8, kInt64}) {
    const auto reduced = [&](const std::string& reduction, bool include_self) {
      const Array self = list({2, 9, 4}, dtype), src = list({-3, -4, 1, 99}, dtype);
      return result("aten::scatter_reduce.two_out", {self, 0, list({0, 0, 2}), src, reduction, include_self}, {3});
    };
    EXPECT_THAT(reduced("sum", true), ElementsAre(-5, 9, 5));
    EXPECT_THAT(reduced("prod", false), ElementsAre(12, 9, 1));
    EXPECT_THAT(reduced("amax", false), ElementsAre(-3, 9, 1));
    EXPECT_THAT(reduced("amin", true), ElementsAre(-4, 9, 1));
    EXPECT_THAT(reduced("mean", false), ElementsAre(-4, 9, 1));
    EXPECT_THAT(reduced("mean", true), ElementsAre(-2, 9, 2));
  }
  const Array x = counting({2, 2}).as(kFloat16, {1, 0});
  EXPECT_THAT(result("aten::scatter.value_out", {x, 1, matrix(2, {1, 0}), 7}, {2, 2}), ElementsAre(0, 7, 7, 3));
  EXPECT_THAT(result("aten::put.out", {x, list({1, -3}), list({5, 5}, kFloat16), true}, {2, 2}),
              ElementsAre(0, 11, 2, 3));
}

TEST(Masks, WorkInRowMajorOrder) {
  const Array x = counting({2, 3}).as(kInt64, {1, 0});
  const Array mask = list({1, 0, 1}, kBool);
  EXPECT_THAT(result("aten::masked_select.out", {x, mask}, {4}), ElementsAre(0, 2, 3, 5));
  EXPECT_THAT(result("aten::masked_scatter.out", {x, mask, list({9, 8, 7, 6, 5})}, {2, 3}),
              ElementsAre(9, 1, 8, 7, 4, 6));
  EXPECT_THAT(refusal("aten::masked_scatter.out", {x, mask, list({9}), Array(kInt64, {2, 3})}), HasSubstr("picks 4"));

  const Array positions = Array::dynamic(kInt64, {4, 2}, {1, 0});
  ASSERT_TRUE(call("aten::nonzero.out", {Array::of<float>({2, 2}, {-0.0F, NAN, 0.5F, 0}), positions}));
  EXPECT_THAT(positions.values<int64_t>(), ElementsAre(0, 1, 1, 0));
  EXPECT_THAT(result("aten::nonzero_static.out", {list({0, 3}), 2, -1}, {2, 1}), ElementsAre(1, -1));
}

TEST(Embedding, ShrinksEachListedRowOnce) {
  const Array out(kFloat32, {3, 2});
  ASSERT_TRUE(
      call("aten::embedding_renorm.out", {matrix(3, {6, 8, 0, 1, 9, 9}).as(kFloat32), list({0, 1, 0}), 5.0, 2.0, out}));
  EXPECT_THAT(out.values<float>(), ::testing::Pointwise(::testing::FloatEq(), {3, 4, 0, 1, 9, 9}));
}

TEST(EmbeddingBag, SkipsPaddingAndZeroesEmptyBags) {
  const auto pooled = [](int mode) {
    const Array out(kFloat16, {3, 2});
    EXPECT_TRUE(call("aten::_embedding_bag.out",
                     {counting({4, 2}).as(kFloat16), list({0, 2, 3, 1}), list({0, 3, 3}, kInt32), false, mode, false,
                      kNone, false, 3, out, Array(kInt64, {0}), Array(kInt64, {3}), Array(kInt64, {3})}));
    return out.values<float>();
  };
  EXPECT_THAT(pooled(0), ElementsAre(4, 6, 0, 0, 2, 3));
  EXPECT_THAT(pooled(1), ElementsAre(2, 3, 0, 0, 2, 3));
  EXPECT_THAT(pooled(2), ElementsAre(4, 5, 0, 0, 2, 3));
}

}  // namespace
}  // namespace wick::test
