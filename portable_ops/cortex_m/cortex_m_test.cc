// Values worked out from CMSIS-NN's conventions. The exporter's tests compare whole models with the backend's
// reference.
#include "test/support/call.h"

namespace wick::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using enum ScalarType;

constexpr int64_t kHalf = 1 << 30;  // As a multiplier. With a shift of 1 it changes nothing.
const DimOrder kChannelsLast{0, 2, 3, 1};

Array codes(const Sizes& sizes, const std::vector<int8_t>& values) { return Array::of<int8_t>(sizes, values); }
Array numbers(const std::vector<int32_t>& values) { return Array::of<int32_t>({std::ssize(values)}, values); }
Array scratch() { return {kUInt8, {0}}; }

// Runs an operator on images in both its forms. Sizes and values have their channels last.
std::vector<int> on_images(const char* name, const char* nhwc_name, const Array& x, std::vector<Argument> arguments,
                           const Sizes& sizes) {
  const Array out(kInt8, sizes);
  arguments.insert(arguments.begin(), x);
  arguments.emplace_back(out);
  EXPECT_TRUE(call(nhwc_name, arguments));

  const auto channels_first = [](const Sizes& s) { return Array(kInt8, {s[0], s[3], s[1], s[2]}, kChannelsLast); };
  const Array other_x = channels_first(x.sizes());
  const Array other_out = channels_first(sizes);
  std::copy_n(x.tensor().data(), x.tensor().numel(), other_x.tensor().data());
  arguments.front() = other_x;
  arguments.back() = other_out;
  EXPECT_TRUE(call(name, arguments));
  EXPECT_TRUE(std::equal(out.tensor().data(), out.tensor().data() + out.tensor().numel(), other_out.tensor().data()));
  return out.values<int>();
}

TEST(CortexM, ScalingRoundsTwice) {
  // A quarter of 5 is 1.25, but halving gives 3, and halving that 2. Halves go up at first, and then away from zero.
  const Array out(kInt8, {6, 1});
  ASSERT_TRUE(call("cortex_m::quantized_linear.out", {codes({6, 1}, {5, -5, 6, -6, -7, 4}), codes({1, 1}, {1}), kNone,
                                                      kNone, 0, 0, 0, Ints{kHalf}, Ints{-1}, 127, -128, out}));
  EXPECT_THAT(out.values<int>(), ElementsAre(2, -1, 2, -2, -2, 1));
}

TEST(CortexM, ProductsTakeOffsetsOnBothSides) {
  const Array x = codes({1, 2}, {1, 2});
  const Array weight = codes({2, 2}, {1, 0, -3, 4});
  const Array out(kInt8, {1, 2});
  ASSERT_TRUE(call("cortex_m::quantized_linear.out",
                   {x, weight, numbers({10, 0}), kNone, 2, 1, -5, Ints{kHalf}, Ints{1}, 12, -128, out}));
  EXPECT_THAT(out.values<int>(), ElementsAre(12, 9));
  ASSERT_TRUE(call("cortex_m::quantized_linear.out",
                   {x, weight, numbers({10, 0}), numbers({1, 2}), 2, 0, 0, Ints{kHalf}, Ints{1}, 127, -128, out}));
  EXPECT_THAT(out.values<int>(), ElementsAre(2, 7));
  const Array batch(kInt8, {2, 1, 1});
  ASSERT_TRUE(
      call("cortex_m::quantized_batch_matmul.out",
           {codes({2, 1, 2}, {1, 2, 3, 4}), 1, codes({2, 1, 2}, {1, 0, -3, 4}), -1, 0, kHalf, 1, scratch(), batch}));
  EXPECT_THAT(batch.values<int>(), ElementsAre(-3, -1));
}

TEST(CortexM, Convolutions) {
  const Array x = codes({1, 1, 2, 2}, {1, 2, 3, 4});
  const Ints ones{1, 1};
  const Array halves = numbers({kHalf, kHalf});
  const Array shifts = numbers({1, 2});
  EXPECT_THAT(on_images("cortex_m::quantized_conv2d.out", "cortex_m::quantized_conv2d_nhwc.out", x,
                        {codes({2, 1, 2, 2}, {1, 1, 1, 1, 1, 0, 0, -1}), numbers({0, 10}), ones, Ints{0, 0, 0, 1}, ones,
                         1, 3, halves, shifts, -128, 127, scratch()},
                        {1, 1, 2, 2}),
              ElementsAre(17, 17, 12, 31));
  EXPECT_THAT(on_images("cortex_m::quantized_depthwise_conv2d.out", "cortex_m::quantized_depthwise_conv2d_nhwc.out", x,
                        {codes({1, 1, 2, 2}, {1, 2, 3, -1}), kNone, ones, Ints{0, 0}, ones, 1, 0, 0, halves, shifts,
                         -128, 127, scratch()},
                        {1, 1, 1, 2}),
              ElementsAre(10, 0));
  EXPECT_THAT(on_images("cortex_m::quantized_depthwise_conv2d.out", "cortex_m::quantized_depthwise_conv2d_nhwc.out",
                        codes({1, 1, 2, 1}, {1, 3}),
                        {codes({1, 1, 2, 2}, {1, 2, 3, -1}), kNone, ones, Ints{0, 0}, ones, 2, 0, 0, halves, shifts,
                         -128, 127, scratch()},
                        {1, 1, 1, 2}),
              ElementsAre(10, -2));
  EXPECT_THAT(on_images("cortex_m::quantized_transpose_conv2d.out", "cortex_m::quantized_transpose_conv2d_nhwc.out", x,
                        {codes({1, 1, 3, 2}, {1, 0, 0, 1, 1, 1}), kNone, Ints{1, 2}, Ints{0, 1}, Ints{0, 1}, ones, 0, 0,
                         numbers({kHalf}), numbers({1}), -128, 127, scratch(), scratch()},
                        {1, 1, 4, 1}),
              ElementsAre(2, 6, 4, 7));
  EXPECT_THAT(refusal("cortex_m::quantized_max_pool2d.out", {Array(kInt8, {1, 2, 2, 2}), ones, ones, Ints{0, 0}, ones,
                                                             false, 0, 0, -128, 127, Array(kInt8, {1, 2, 2, 2})}),
              HasSubstr("must have its channels last"));
}

TEST(CortexM, PoolsCountOnlyWhatIsWithinTheImage) {
  const Array x = codes({1, 1, 3, 2}, {1, -1, 2, -2, 9, -9});
  const Ints kernel{1, 2};
  EXPECT_THAT(on_images("cortex_m::quantized_avg_pool2d.out", "cortex_m::quantized_avg_pool2d_nhwc.out", x,
                        {kernel, kernel, Ints{0, 0}, true, 0, kHalf, 0, scratch()}, {1, 1, 2, 2}),
              ElementsAre(2, -2, 9, -9));
  EXPECT_THAT(on_images("cortex_m::quantized_max_pool2d.out", "cortex_m::quantized_max_pool2d_nhwc.out", x,
                        {kernel, kernel, Ints{0, 1}, Ints{1, 1}, false, 0, 0, -128, 5}, {1, 1, 2, 2}),
              ElementsAre(1, -1, 5, -2));
}

TEST(CortexM, Maps) {
  const Array a = codes({3}, {-4, 10, 100});
  const Array b = codes({3}, {2, 0, 50});
  const Array out(kInt8, {3});
  const auto result = [&](const std::string& name, std::vector<Argument> arguments) {
    arguments.emplace_back(out);
    EXPECT_TRUE(call(name, arguments));
    return out.values<int>();
  };
  EXPECT_THAT(result("cortex_m::quantized_add.out", {a, 0, kHalf, 0, b, 2, kHalf, -1, 1, kHalf, -18, -128, 120}),
              ElementsAre(-3, 10, 120));
  EXPECT_THAT(result("cortex_m::quantized_mul.out", {a, 0, b, 1, 3, kHalf, 0}), ElementsAre(1, -2, 127));
  EXPECT_THAT(result("cortex_m::quantized_div.out", {a, 0, b, 0, 1, 10.0}), ElementsAre(-19, 1, 21));
  EXPECT_THAT(result("cortex_m::minimum.out", {a, b}), ElementsAre(-4, 0, 50));
  EXPECT_THAT(result("cortex_m::maximum.out", {a, codes({}, {7})}), ElementsAre(7, 10, 100));
  // The scale is ln 2.
  EXPECT_THAT(result("cortex_m::softmax.out", {codes({3}, {5, 5, 6}), -1, 0, -128, 1488522236, 26, 0}),
              ElementsAre(-64, -64, 0));
  EXPECT_THAT(result("cortex_m::pad.out", {codes({1}, {9}), Ints{0, 0, 0, 2}, Ints{0, 0, 0, 0}, -1}),
              ElementsAre(-1, -1, 9));
  EXPECT_THAT(
      result("cortex_m::quantize_per_tensor.out", {Array::of<float>({3}, {0.25, 0.75, 99}), 0.5, 1, -128, 127, kInt8}),
      ElementsAre(1, 3, 127));
  std::vector<int8_t> table(256);
  table[138] = 42;
  EXPECT_THAT(result("cortex_m::quantized_activation.out", {a, codes({256}, table)}), ElementsAre(0, 42, 0));

  const Array floats(kFloat32, {3});
  ASSERT_TRUE(call("cortex_m::dequantize_per_tensor.out", {a, 0.5, 2, -128, 127, kInt8, floats}));
  EXPECT_THAT(floats.values<float>(), ElementsAre(-3, 4, 49));
}

TEST(CortexM, MovesFollowTheOrderOfMemory) {
  const Array out(kInt8, {3, 2});
  ASSERT_TRUE(call("cortex_m::transpose.out", {codes({2, 3}, {1, 2, 3, 4, 5, 6}), Ints{1, 0}, out}));
  EXPECT_THAT(out.values<int>(), ElementsAre(1, 4, 2, 5, 3, 6));
  const Array padded(kInt8, {1, 2, 2, 2}, kChannelsLast);
  ASSERT_TRUE(call("cortex_m::pad.out", {codes({1, 2, 1, 2}, {1, 2, 3, 4}).as(kInt8, kChannelsLast), Ints{0, 1, 0, 0},
                                         Ints{0, 0, 0, 0}, 7, padded}));
  EXPECT_THAT(padded.values<int>(), ElementsAre(7, 7, 1, 2, 7, 7, 3, 4));
}

}  // namespace
}  // namespace wick::test
