#include <cmath>

#include "test/support/call.h"

namespace wick::test {
namespace {

using enum ScalarType;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::string op(const char* name) { return std::string("quantized_decomposed::") + name; }

TEST(Quantize, RoundsHalvesToEvenAndSaturates) {
  const Array x = Array::of<float>({6}, {0.25, 0.75, -1.25, 1e10, -INFINITY, 0});
  const Array codes(kInt8, {6});
  ASSERT_TRUE(call(op("quantize_per_tensor.out"), {x, 0.5, 1, -100, 127, kInt8, codes}));
  EXPECT_THAT(codes.values<int8_t>(), ElementsAre(1, 3, -1, 127, -100, 1));
  const Array back(kFloat16, {6});
  ASSERT_TRUE(call(op("dequantize_per_tensor.out"), {codes, 0.5, 1, -100, 127, kInt8, kFloat16, back}));
  EXPECT_THAT(back.values<float>(), ElementsAre(0, 1, -1, 63, -50.5, 0));

  const Array wide(kInt32, {6});
  ASSERT_TRUE(call(op("quantize_per_tensor.out"), {x, 1.0, 0, INT32_MIN, INT32_MAX, kInt32, wide}));
  EXPECT_THAT(wide.values<int32_t>(), ElementsAre(0, 1, -1, INT32_MAX, INT32_MIN, 0));
  EXPECT_THAT(refusal(op("quantize_per_tensor.out"), {x, 1.0, 0, 0, 255, kInt8, codes}),
              HasSubstr("int8 cannot hold the codes from 0 to 255"));

  const Array sum(kInt8, {6});
  ASSERT_TRUE(call(op("add.out"), {codes, 0.5, 1, -128, 127, codes, 1.0, 0, -128, 127, 1.0, 2, -128, 127, sum}));
  EXPECT_THAT(sum.values<int8_t>(), ElementsAre(3, 6, 0, 127, -128, 3));
}

TEST(Quantize, FollowsChannelsInAnyDimOrder) {
  const Array x = Array::of<float>({2, 2}, {1, 2, 3, 4}).as(kFloat32, {1, 0});
  const Array scales = Array::of<double>({2}, {0.5, 0.25});
  const Array zero_points = Array::of<int64_t>({2}, {10, 20});
  const Array codes(kUInt8, {2, 2});
  ASSERT_TRUE(call(op("quantize_per_channel.out"), {x, scales, zero_points, -1, 0, 255, kUInt8, codes}));
  EXPECT_THAT(codes.values<uint8_t>(), ElementsAre(12, 28, 16, 36));
  const Array back(kFloat32, {2, 2});
  ASSERT_TRUE(call(op("dequantize_per_channel.out"), {codes, scales, kNone, 0, 0, 255, kUInt8, kNone, back}));
  EXPECT_THAT(back.values<float>(), ElementsAre(6, 14, 4, 9));
  EXPECT_THAT(
      refusal(op("dequantize_per_channel.out"), {codes, Array(kFloat32, {3}), kNone, 0, 0, 255, kUInt8, kNone, back}),
      HasSubstr("are [3], but 2 are needed"));
}

TEST(Quantize, ChosenParametersLoseAtMostHalfAStep) {
  const Array x = Array::random(kFloat32, {3, 700}, 1);
  const Array codes(kInt8, {3, 700});
  const Array back(kFloat32, {3, 700});
  const auto expect_close = [&] {
    EXPECT_THAT(back.values<float>(), ::testing::Pointwise(::testing::FloatNear(1.01F / 255), x.values<float>()));
  };
  const Array scale(kFloat64, {1});
  const Array zero_point(kInt64, {1});
  ASSERT_TRUE(call(op("choose_qparams.Tensor_out"), {x, -128, 127, 1e-7, kInt8, scale, zero_point}));
  ASSERT_TRUE(call(op("quantize_per_tensor.Tensor_out"), {x, scale, zero_point, -128, 127, kInt8, codes}));
  ASSERT_TRUE(call(op("dequantize_per_tensor.Tensor_out"), {codes, scale, zero_point, -128, 127, kInt8, kNone, back}));
  expect_close();

  const Array scales(kFloat64, {3, 1});
  const Array zero_points(kInt64, {3, 1});
  ASSERT_TRUE(
      call(op("choose_qparams_per_token_asymmetric.out"), {x.as(kFloat32, {1, 0}), kInt8, scales, zero_points}));
  ASSERT_TRUE(call(op("quantize_per_token.out"), {x, scales, zero_points, -128, 127, kInt8, codes}));
  ASSERT_TRUE(call(op("dequantize_per_token.out"), {codes, scales, zero_points, -128, 127, kInt8, kFloat32, back}));
  expect_close();
}

TEST(QuantizedWeights, EmbeddingsUnpackTheirRows) {
  const Array table = Array::of<uint8_t>({2, 2}, {0, 0, 0x1b, 0xf0});
  const Array scales = Array::of<float>({2, 2}, {1, 1, 1, 10});
  const Array zero_points = Array::of<float>({2, 2}, {0, 0, 0, 1});
  const Array second = Array::of<int32_t>({1}, {1});
  const Array out = Array::dynamic(kFloat32, {1, 8});
  ASSERT_TRUE(call(op("embedding_byte.out"), {table, scales, zero_points, 0, 255, second, out}));
  EXPECT_THAT(out.values<float>(), ElementsAre(27, 2390));
  ASSERT_TRUE(call(op("embedding_4bit.out"), {table, scales, zero_points, -8, 7, second, out}));
  EXPECT_THAT(out.values<float>(), ElementsAre(-7, 3, 60, -90));
  ASSERT_TRUE(call(op("embedding_2bit.dtype_out"), {table, scales, kNone, -2, 1, second, kFloat32, out}));
  EXPECT_THAT(out.values<float>(), ElementsAre(1, 0, -1, -2, -20, -20, 10, 10));
  EXPECT_THAT(refusal(op("embedding_byte.out"), {table, scales, kNone, 0, 255, Array::of<int64_t>({1}, {2}), out}),
              HasSubstr("index 2 is out of range for 2 rows"));
}

TEST(QuantizedWeights, ProductsScaleRowsAndGroups) {
  const Array weight = Array::of<int8_t>({2, 3}, {1, 2, 3, -4, 5, 6});
  const Array out = Array::dynamic(kFloat32, {1, 3});
  ASSERT_TRUE(call(op("mixed_mm.out"),
                   {Array::of<float>({1, 2}, {1, 10}), weight, Array::of<float>({2}, {2, 0.5}), kNone, out}));
  EXPECT_THAT(out.values<float>(), ElementsAre(-18, 29, 36));
  ASSERT_TRUE(call(op("mixed_linear.out"), {Array::of<float>({1, 3}, {1, 10, 100}), weight,
                                            Array::of<float>({2, 2}, {1, 2, 3, 4}), kNone, kNone, out}));
  EXPECT_THAT(out.values<float>(), ElementsAre(621, 2538));
}

}  // namespace
}  // namespace wick::test
