#include <cmath>
#include <limits>

#include "test/support/call.h"

namespace wick::test {
namespace {

using enum ScalarType;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Floats = std::vector<float>;

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
constexpr float kInfinity = std::numeric_limits<float>::infinity();

void expect_near(const Array& array, const Floats& expected) {
  EXPECT_THAT(array.values<float>(), ::testing::Pointwise(::testing::NanSensitiveFloatNear(1e-5F), expected));
}

Array image(Index height, Index width, const Floats& pixels) { return Array::of({1, 1, height, width}, pixels); }

TEST(Softmax, HandlesLargeAndMaskedLogitsAlongAnOuterDimension) {
  const Array x = Array::of<float>({2, 4}, {1000, 0, -kInfinity, 1, 1000, -kInfinity, -kInfinity, kNan});
  const Array out(kFloat32, {2, 4});
  ASSERT_TRUE(call("aten::_softmax.out", {x, 0, false, out}));
  expect_near(out, {0.5, 1, kNan, kNan, 0.5, 0, kNan, kNan});
  ASSERT_TRUE(call("aten::_log_softmax.out", {x.as(kFloat16), 0, true, out}));
  expect_near(out, {-std::log(2.0F), 0, kNan, kNan, -std::log(2.0F), -kInfinity, kNan, kNan});
}

TEST(Norms, ScaleAndShiftStandardizedValues) {
  const Array x = Array::of<float>({2, 2}, {1, 5, 10, 2}), out(kFloat32, {2, 2}, {1, 0});
  const Array weight = Array::of<float>({2}, {2, 3}), bias = Array::of<float>({2}, {10, 20});
  const Array mean(kFloat32, {2, 1}), rstd(kFloat32, {2, 1});
  ASSERT_TRUE(call("aten::native_layer_norm.out", {x, Ints{2}, weight.as(kBFloat16), bias, 0.0, out, mean, rstd}));
  expect_near(out, {8, 23, 12, 17});
  expect_near(mean, {3, 6});
  ASSERT_TRUE(call("aten::native_group_norm.out", {x, weight, kNone, 2, 2, 1, 1, 0.0, out, mean, rstd}));
  expect_near(out, {-2, 3, 2, -3});
  expect_near(rstd, {0.5, 0.25});
  EXPECT_THAT(refusal("aten::native_group_norm.out", {x, kNone, kNone, 2, 2, 1, 3, 0.0, out, mean, rstd}),
              HasSubstr("2 channels do not make 3 equal groups"));
}

TEST(BatchNorm, TracksTheUnbiasedVarianceOnlyInTraining) {
  const Array x = Array::of<float>({2, 1}, {1, 5}), out(kFloat32, {2, 1});
  const Array mean = Array::of<float>({1}, {1}), variance = Array::of<float>({1}, {24});
  for (const bool training : {true, false}) {
    ASSERT_TRUE(
        call("aten::_native_batch_norm_legit.out", {x, kNone, kNone, mean, variance, training, 0.5, 0.0, out,
                                                    Array::dynamic(kFloat32, {1}), Array::dynamic(kFloat32, {1})}));
    expect_near(out, training ? Floats{-1, 1} : Floats{-0.25, 0.75});
    expect_near(mean, {2});
    expect_near(variance, {16});
  }
}

TEST(MaxPool, SendsGradientsBackToItsWinners) {
  const Array x = image(1, 5, {1, 4, 2, 4, kNan}), out(kFloat32, {1, 1, 1, 5}), indices(kInt64, {1, 1, 1, 5});
  const Ints kernel{1, 3}, padding{0, 1}, one{1};
  ASSERT_TRUE(call("aten::max_pool2d_with_indices.out", {x, kernel, one, padding, one, false, out, indices}));
  expect_near(out, {4, 4, 4, kNan, kNan});
  EXPECT_THAT(indices.values<int64_t>(), ElementsAre(1, 1, 1, 4, 4));
  const auto backward = [&](const Array& winners) {
    return refusal("aten::max_pool2d_with_indices_backward.grad_input",
                   {image(1, 5, {1, 2, 3, 4, 5}), x, kernel, one, padding, one, false, winners, out});
  };
  ASSERT_EQ(backward(indices), "");
  expect_near(out, {0, 6, 0, 0, 9});
  EXPECT_THAT(backward(image(1, 5, {0, 0, 5, 0, 0}).as(kInt32)), HasSubstr("index 5 is out of range for size 5"));
}

TEST(AvgPool, DividesByWhatTheWindowCovers) {
  const Array x = image(1, 4, {3, 6, 9, 12}), out(kFloat32, {1, 1, 1, 3});
  for (const bool count_padding : {true, false}) {
    ASSERT_TRUE(call("aten::avg_pool2d.out", {x, Ints{1, 3}, Ints{2}, Ints{0, 1}, true, count_padding, kNone, out}));
    expect_near(out, count_padding ? Floats{3, 9, 6} : Floats{4.5, 9, 12});
  }
  ASSERT_TRUE(call("aten::_adaptive_avg_pool3d.out", {x, Ints{1, 1, 3}, out}));
  expect_near(out, {4.5, 7.5, 10.5});
  EXPECT_THAT(refusal("aten::avg_pool2d.out", {x, Ints{2}, Ints{}, Ints{0}, false, true, kNone, out}),
              HasSubstr("size [2] does not fit"));
}

TEST(Upsample, PlacesPixelsAsPyTorchDoes) {
  const Array x = image(1, 2, {0, 12}), out(kFloat32, {1, 1, 1, 4});
  ASSERT_TRUE(call("aten::upsample_nearest2d.vec_out", {x, kNone, std::vector{1.0, 2.0}, out}));
  expect_near(out, {0, 0, 12, 12});
  for (const bool align_corners : {true, false}) {
    ASSERT_TRUE(call("aten::upsample_bilinear2d.vec_out", {x, Ints{1, 4}, align_corners, kNone, out}));
    expect_near(out, align_corners ? Floats{0, 4, 8, 12} : Floats{0, 3, 9, 12});
  }
  const Array small(kUInt8, {1, 1, 1, 2}), bytes = image(1, 4, {0, 7, 14, 255}).as(kUInt8);
  ASSERT_TRUE(call("aten::_upsample_bilinear2d_aa.out", {bytes, Ints{1, 2}, false, kNone, kNone, small}));
  expect_near(small, {5, 116});
}

TEST(Upsample, KeepsAFlatImageFlatAtEverySize) {
  for (const char* name : {"aten::_upsample_bilinear2d_aa.out", "aten::_upsample_bicubic2d_aa.out"}) {
    for (int64_t from = 1; from < 40; from += 6) {
      for (int64_t to = 1; to < 40; to += 1 + to / 2) {
        const Array x = image(from, 7, Floats(from * 7, 1)), out = Array::dynamic(kFloat32, {1, 1, 40, 40});
        ASSERT_TRUE(call(name, {x, Ints{to, to}, to % 2 == 0, kNone, kNone, out}));
        expect_near(out, Floats(to * to, 1));
      }
    }
  }
}

TEST(GridSampler, PadsInThreeWays) {
  const Array x = image(1, 3, {2, 4, 8}), out(kFloat32, {1, 1, 1, 3});
  const Array grid = Array::of<float>({1, 1, 3, 2}, {0.5, 0, 1.5, 0, -3, 0});
  const Floats expected[] = {{6, 4, 0}, {6, 8, 2}, {6, 6, 8}};
  for (int64_t padding = 0; padding < 3; ++padding) {
    ASSERT_TRUE(call("aten::grid_sampler_2d.out", {x, grid, 0, padding, true, out}));
    expect_near(out, expected[padding]);
  }
  EXPECT_THAT(refusal("aten::grid_sampler_2d.out", {x, grid, 3, 0, true, out}), HasSubstr("interpolation mode 3"));
}

TEST(GridSampler, FollowsPyTorchAtPointsThatAreNotFinite) {
  const Array x = image(3, 3, {1, 2, 3, 4, 5, 6, 7, 8, 9}), out(kFloat32, {1, 1, 1, 3});
  const Array grid = Array::of<float>({1, 1, 3, 2}, {kNan, 5, 0, -kInfinity, 1e30F, 0});
  const Floats expected[3][2] = {
      {{kNan, kNan, 0}, {7, 2, 6}}, {{0, 0, 0}, {7, 2, 6}}, {{kNan, kNan, 0}, {kNan, kNan, 6}}};
  for (int64_t interpolation = 0; interpolation < 3; ++interpolation) {
    for (int64_t padding = 0; padding < 2; ++padding) {
      ASSERT_TRUE(call("aten::grid_sampler_2d.out", {x, grid, interpolation, padding, false, out}));
      expect_near(out, expected[interpolation][padding]);
    }
  }
}

}  // namespace
}  // namespace wick::test
