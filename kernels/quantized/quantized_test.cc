#include <gtest/gtest.h>

#include <random>
#include <vector>

#include "kernels/quantized/random_layers.h"
#include "kernels/simd/every_level.h"

namespace wick::quantized {
namespace {

WICK_SIMD_SUITE(Quantized);

std::vector<int8_t> random_codes(std::mt19937& random, size_t count) {
  std::vector<int8_t> codes(count + 16);
  for (int8_t& code : codes) code = static_cast<int8_t>(random());
  return codes;
}

TEST_P(Quantized, EachLineOfTheTableAgreesWithPlainLoops) {
  for (const Kernel& kernel : all_kernels()) {
    if ((kernel.needs & ~processor_features()) != 0) continue;
    for (uint32_t seed = 0; seed < 120; ++seed) {
      ASSERT_TRUE(agrees_on_random_layer(Method::kTiles, &kernel, seed))
          << kernel.name << ", line " << &kernel - all_kernels().data() << ", seed " << seed;
    }
  }
}

TEST_P(Quantized, DepthwiseLayersAgreeWithPlainLoops) {
  for (uint32_t seed = 0; seed < 300; ++seed)
    ASSERT_TRUE(agrees_on_random_layer(Method::kDepthwise, nullptr, seed)) << seed;
}

TEST_P(Quantized, WinogradIsExact) {
  for (uint32_t seed = 0; seed < 80; ++seed)
    ASSERT_TRUE(agrees_on_random_layer(Method::kWinograd, nullptr, seed)) << seed;
}

TEST_P(Quantized, EveryProcessorHasALineForEachKindOfCodes) {
  EXPECT_NE(find_kernel(Activations::kCodes, Format::kInt8ByEights, 0), nullptr);
  for (const Format format : {Format::kInt8, Format::kInt4}) {
    EXPECT_NE(find_kernel(Activations::kBlocks, format, 0), nullptr);
    EXPECT_NE(find_kernel(Activations::kFloats, format, 0), nullptr);
  }
  EXPECT_EQ(find_kernel(Activations::kFloats, Format::kBFloat16, 0), nullptr);
}

TEST_P(Quantized, SumsAreThoseOfFirmware) {
  std::mt19937 random(1);
  const auto code = [&] { return int32_t{static_cast<int8_t>(random())}; };
  for (Index count = 1; count < 200; ++count) {
    const std::vector<int8_t> a = random_codes(random, count);
    const std::vector<int8_t> b = random_codes(random, count);
    const int8::Sum sum{code(),
                        static_cast<int16_t>(random()),
                        code(),
                        static_cast<int16_t>(random()),
                        1 + static_cast<int32_t>(count % 23),
                        {code(), -120, 125}};
    std::vector<int8_t> got(count + 1, 7);
    std::vector<int8_t> want = got;
    add_codes(sum, a.data(), b.data(), got.data(), count);
    int8::plain::add(count, sum, a.data(), b.data(), want.data());
    ASSERT_EQ(got, want) << count;
  }
}

TEST_P(Quantized, EachCodeFindsItsEntry) {
  std::mt19937 random(3);
  const std::vector<int8_t> table = random_codes(random, 256);
  std::vector<int8_t> codes(256 + 37);
  for (size_t i = 0; i < codes.size(); ++i) codes[i] = static_cast<int8_t>(i - 128);
  look_up_codes(table.data(), codes.data(), codes.data(), std::ssize(codes));
  for (size_t i = 0; i < codes.size(); ++i) ASSERT_EQ(codes[i], table[i % 256]) << i;
}

TEST_P(Quantized, EncodingRoundsTiesToEvenAndSaturates) {
  const std::vector<float> x = {0.25F, 0.75F, -1.25F, 1e30F, -INFINITY, 61.F, -62.F};
  std::vector<int8_t> codes(x.size());
  encode(x.data(), 2, {3, -120, 127}, codes.data(), std::ssize(x));
  EXPECT_EQ(codes, (std::vector<int8_t>{3, 5, 1, 127, -120, 125, -120}));
}

TEST_P(Quantized, WhatIsNotFiniteSpoilsOnlyItsOwnBlock) {
  for (const float bad : {NAN, INFINITY, -INFINITY}) {
    std::vector<float> x(40, -2.54F);
    x[37] = bad;
    int8_t codes[64];
    RoundedBlock blocks[2];
    round_blocks(x.data(), 40, codes, blocks);
    EXPECT_FLOAT_EQ(blocks[0].scale, 0.02F);
    EXPECT_EQ(blocks[0].offset, 8 * 32 * 127);
    EXPECT_TRUE(std::isnan(blocks[1].scale));
    EXPECT_TRUE(std::isnan(interval_of(x.data(), 40).high));
    EXPECT_EQ(interval_of(x.data(), 37).high, 0);
  }
}

TEST_P(Quantized, PanelsDecodeToCodesTimesScales) {
  std::mt19937 random(2);
  for (const Format format : {Format::kInt8, Format::kInt4}) {
    const std::vector<int8_t> bytes = random_codes(random, size_t{80} * 96);
    std::vector<float> scales(size_t{80} * 3);
    for (float& scale : scales) scale = static_cast<float>(random() % 100);
    const Weights weights{format,
                          96,
                          reinterpret_cast<const std::byte*>(bytes.data()),
                          {reinterpret_cast<const std::byte*>(scales.data()), false, 3}};
    const Block block{13, 70, 0, 75};
    std::vector<float> panels(packed_floats(block.rows, block.columns));
    decode_panels(weights, block, panels.data());
    for (Index column = 0; column < block.columns; ++column) {
      std::vector<float> want(block.rows);
      weights.decode(column, block.first_row, block.rows, want.data());
      const Index width = panel_width();
      for (Index row = 0; row < block.rows; ++row)
        ASSERT_EQ(panels[(column / width * block.rows + row) * width + column % width], want[row]);
    }
  }
}

}  // namespace
}  // namespace wick::quantized
