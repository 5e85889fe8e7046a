#include <cmath>
#include <numeric>

#include "test/support/call.h"

namespace wick::test {
namespace {

using enum ScalarType;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

// Two steps. In the second column, byte i of step s is first + 4 s + i.
Array panel(ScalarType dtype, int first) {
  std::vector<int> bytes(size_t{2} * 16 * 4);
  for (int i = 0; i < 8; ++i) bytes[i / 4 * 64 + 4 + i % 4] = first + i;
  return Array::of<int>({1, 2, 16, 4}, bytes).as(dtype);
}

// The second column has 0.5 in the first group and -2 in the second.
Array scales(ScalarType dtype) {
  std::vector<float> values(32);
  values[1] = 0.5, values[17] = -2;
  return Array::of<float>({1, 2, 16}, values).as(dtype);
}

TEST(Panels, HoldBytesFourToAColumn) {
  const Array out(kFloat32, {2, 2, 3});
  ASSERT_TRUE(call("wick_quantized::weight_v1.out", {panel(kInt8, -2), scales(kFloat32), Ints{2, 2, 3}, out}));
  EXPECT_THAT(out.values<float>(), ElementsAre(0, 0, 0, 0, 0, 0, -1, -0.5, 0, 0.5, -4, -6));
}

TEST(Panels, HoldTheLowNibblesFirst) {
  const Array out(kFloat32, {1, 14});
  const auto look_up = [&](int64_t row) {
    return std::vector<Argument>{panel(kUInt8, 0xa4), scales(kBFloat16), Ints{2, 14}, Array::of<int64_t>({1}, {row}),
                                 out};
  };
  ASSERT_TRUE(call("wick_quantized::embedding_v1.out", look_up(1)));
  EXPECT_THAT(out.values<float>(), ElementsAre(-2, -1.5, -1, -0.5, 1, 1, 1, 1, 0, -2, -4, -6, -4, -4));
  EXPECT_THAT(refusal("wick_quantized::embedding_v1.out", look_up(2)), HasSubstr("index 2 is out of range for 2 rows"));
}

TEST(Panels, MustHoldTheShape) {
  for (const Ints& shape : {Ints{17, 8}, Ints{2, 9}, Ints{2, 3, 3}, Ints{2, 0}, Ints{-1, 8}, Ints{}}) {
    const Array out = Array::dynamic(kFloat32, Sizes(shape.size(), 17));
    EXPECT_THAT(refusal("wick_quantized::weight_v1.out", {panel(kInt8, 0), scales(kFloat32), shape, out}),
                HasSubstr("do not hold a weight"));
  }
  EXPECT_THAT(refusal("wick_quantized::weight_v1.out",
                      {panel(kInt8, 0), Array(kFloat32, {1, 3, 16}), Ints{2, 8}, Array(kFloat32, {2, 8})}),
              HasSubstr("8 weights cannot have 3 equal groups"));
}

TEST(Rounding, GivesEachSpanItsOwnSteps) {
  const Array x = Array::of<float>({3, 3}, {-55, 200, 0.6, 0, 510, 5.2, 1, INFINITY, 2});
  const Array out(kFloat32, {3, 3});
  ASSERT_TRUE(call("wick_quantized::round_spans_v1.out", {x, 1, out}));
  const std::vector<float> got = out.values<float>();
  const float want[] = {-55, 200, 1, 0, 510, 6};
  for (size_t i = 0; i < got.size(); ++i)
    EXPECT_TRUE(i < 6 ? std::abs(got[i] - want[i]) < 1e-4 : std::isnan(got[i])) << i;
  EXPECT_THAT(refusal("wick_quantized::round_spans_v1.out", {x, 3, out}), HasSubstr("has no last 3 dimensions"));
}

TEST(Rounding, StartsABlockWithEachRow) {
  std::vector<float> values(size_t{2} * 34, 1.4F);
  values[0] = -127, values[32] = 0.25F * 127;
  const Array out(kFloat32, {2, 34});
  ASSERT_TRUE(call("wick_quantized::round_blocks_v1.out", {Array::of<float>({2, 34}, values), out}));
  const std::vector<float> got = out.values<float>();
  EXPECT_EQ(got[31], 1);
  EXPECT_EQ(got[33], 1.5);
  EXPECT_THAT(std::vector(got.begin() + 34, got.end()), Each(::testing::FloatEq(1.4F)));
}

}  // namespace
}  // namespace wick::test
