// The firmware entry points on the host, with the example's model. .ci/checks/firmware runs them on a board.
#include "wick/firmware.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstring>
#include <numeric>
#include <random>
#include <vector>

#include "codes.h"
#include "keywords.h"

namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr ptrdiff_t kHop = 320;

class Firmware : public ::testing::Test {
 protected:
  wick_status load(size_t size = KEYWORDS_ARENA_SIZE) {
    std::memset(arena, 0xA5, sizeof(arena));
    return wick_firmware_load(keywords, sizeof(keywords), arena, size, &model, &error);
  }

  wick_status listen(const wick_firmware_value& input) {
    return wick_firmware_run(model, "listen", &input, 1, &output, 1, &error);
  }

  wick_firmware_value noise(uint32_t seed) {
    std::mt19937 random(seed);
    for (float& sample : samples) sample = std::uniform_real_distribution<float>(-1, 1)(random);
    return {.dtype = WICK_FLOAT32, .rank = 1, .sizes = &kHop, .data = samples};
  }

  std::vector<float> output_values() const {
    const auto* first = static_cast<const float*>(output.data);
    return {first, first + output.sizes[0] * output.sizes[1]};
  }

  std::vector<float> classify() {
    EXPECT_EQ(wick_firmware_run(model, "classify", nullptr, 0, &output, 1, &error), WICK_OK) << error.message;
    return output_values();
  }

  alignas(WICK_FIRMWARE_ALIGNMENT) unsigned char arena[KEYWORDS_ARENA_SIZE + 64] = {};
  float samples[2 * kHop] = {};
  wick_firmware_model* model = nullptr;
  wick_firmware_value output{};
  wick_firmware_error error{};
};

TEST_F(Firmware, EverySmallerArenaIsToldTheExactSize) {
  for (const size_t size : {0, 1, 600, KEYWORDS_ARENA_SIZE / 2, KEYWORDS_ARENA_SIZE - 1}) {
    EXPECT_EQ(load(size), WICK_OUT_OF_MEMORY);
    EXPECT_EQ(error.arena_size, KEYWORDS_ARENA_SIZE);
    EXPECT_THAT(error.message, HasSubstr(std::to_string(KEYWORDS_ARENA_SIZE)));
    EXPECT_EQ(model, nullptr);
    EXPECT_EQ(arena[size], 0xA5);
  }
}

TEST_F(Firmware, MethodsShareStateWhichLoadingResets) {
  ASSERT_EQ(load(), WICK_OK) << error.message;
  const std::vector<float> silence = classify();
  EXPECT_GT(silence[0], 0.5F);
  EXPECT_NEAR(std::reduce(silence.begin(), silence.end()), 1, 1e-5);
  for (uint32_t seed = 0; seed < 20; ++seed) ASSERT_EQ(listen(noise(seed)), WICK_OK) << error.message;
  EXPECT_NE(classify(), silence);
  EXPECT_EQ(arena[KEYWORDS_ARENA_SIZE], 0xA5);
  ASSERT_EQ(load(), WICK_OK);
  EXPECT_EQ(classify(), silence);
}

TEST_F(Firmware, TakesAStridedInput) {
  constexpr ptrdiff_t kStride = 2;
  wick_firmware_value input = noise(0);
  input.strides = &kStride;
  ASSERT_EQ(load(), WICK_OK);
  ASSERT_EQ(listen(input), WICK_OK);
  const std::vector<float> from_strided = output_values();

  for (ptrdiff_t i = 0; i < kHop; ++i) samples[i] = samples[kStride * i];
  input.strides = nullptr;
  ASSERT_EQ(load(), WICK_OK);
  ASSERT_EQ(listen(input), WICK_OK);
  EXPECT_EQ(output_values(), from_strided);
}

TEST_F(Firmware, RefusedCallsNameTheCauseAndChangeNothing) {
  ASSERT_EQ(load(), WICK_OK);
  ASSERT_EQ(listen(noise(0)), WICK_OK);
  const void* const own_output = output.data;
  const std::vector<float> before = classify();
  const auto refusal = [this](auto change) {
    wick_firmware_value input = noise(1);
    change(input);
    EXPECT_EQ(listen(input), WICK_INVALID_INPUT);
    return std::string(error.message);
  };
  static constexpr ptrdiff_t kWrong[] = {319, -1};
  EXPECT_THAT(refusal([](auto& in) { in.dtype = WICK_INT16; }), HasSubstr("expected float32 [320], got int16 [320]"));
  EXPECT_THAT(refusal([](auto& in) { in.dtype = 99; }), HasSubstr("unknown kind or dtype"));
  EXPECT_THAT(refusal([](auto& in) { in.kind = WICK_NONE; }), HasSubstr("expected Tensor, got None"));
  EXPECT_THAT(refusal([](auto& in) { in.rank = 17; }), HasSubstr("invalid rank"));
  EXPECT_THAT(refusal([](auto& in) { in.sizes = kWrong; }), HasSubstr("got float32 [319]"));
  EXPECT_THAT(refusal([](auto& in) { in.sizes = kWrong + 1; }), HasSubstr("invalid size -1"));
  EXPECT_THAT(refusal([](auto& in) { in.data = nullptr; }), HasSubstr("null"));
  EXPECT_THAT(refusal([=](auto& in) { in.data = own_output; }), HasSubstr("an output of this method"));

  EXPECT_EQ(wick_firmware_run(model, "listen", nullptr, 1, nullptr, 0, nullptr), WICK_INVALID_INPUT);
  EXPECT_EQ(wick_firmware_run(model, "classify", nullptr, 0, &output, 2, &error), WICK_INVALID_INPUT);
  EXPECT_EQ(wick_firmware_run(nullptr, "classify", nullptr, 0, nullptr, 0, &error), WICK_INVALID_INPUT);
  EXPECT_EQ(wick_firmware_run(model, "speak", nullptr, 0, nullptr, 0, &error), WICK_NOT_FOUND);
  EXPECT_THAT(error.message, HasSubstr("listen"));
  EXPECT_EQ(classify(), before);
}

TEST_F(Firmware, AnInputMayBeFilledInItsPlace) {
  ASSERT_EQ(load(), WICK_OK);
  ASSERT_EQ(listen(noise(0)), WICK_OK);
  const std::vector<float> from_copy = output_values();

  wick_firmware_value input;
  void* place = nullptr;
  ASSERT_EQ(load(), WICK_OK);
  ASSERT_EQ(wick_firmware_input(model, "listen", 0, &input, &place, &error), WICK_OK) << error.message;
  ASSERT_EQ(input.sizes[0], kHop);
  std::memcpy(place, samples, kHop * sizeof(float));
  ASSERT_EQ(listen(input), WICK_OK) << error.message;
  EXPECT_EQ(output_values(), from_copy);

  constexpr ptrdiff_t kStride = 2;
  input.strides = &kStride;
  EXPECT_EQ(listen(input), WICK_INVALID_INPUT);
  EXPECT_THAT(error.message, HasSubstr("must have the strides [1]"));
  EXPECT_EQ(wick_firmware_input(model, "listen", 1, &input, &place, &error), WICK_INVALID_INPUT);
  EXPECT_THAT(error.message, HasSubstr("no input 1"));
  EXPECT_EQ(wick_firmware_input(model, "speak", 0, &input, &place, &error), WICK_NOT_FOUND);
  EXPECT_EQ(wick_firmware_input(model, "listen", 0, &input, nullptr, nullptr), WICK_INVALID_INPUT);
}

TEST_F(Firmware, AnOutputOutlastsAnotherMethodThatSharesTheActivations) {
  static_assert(CODES_ARENA_SIZE <= sizeof(arena));
  ASSERT_EQ(wick_firmware_load(codes, sizeof(codes), arena, CODES_ARENA_SIZE, &model, &error), WICK_OK)
      << error.message;
  wick_firmware_value image, wave, spectrum;
  void* pixels = nullptr;
  void* place = nullptr;
  ASSERT_EQ(wick_firmware_input(model, "forward", 0, &image, &pixels, &error), WICK_OK);
  std::iota(static_cast<int8_t*>(pixels), static_cast<int8_t*>(pixels) + 96, -48);
  ASSERT_EQ(wick_firmware_run(model, "forward", &image, 1, &output, 1, &error), WICK_OK) << error.message;

  ASSERT_EQ(wick_firmware_input(model, "spectrum", 0, &wave, &place, &error), WICK_OK);
  for (int i = 0; i < 8; ++i) static_cast<float*>(place)[i] = i % 2 == 0 ? 3 : 1;
  ASSERT_EQ(wick_firmware_run(model, "spectrum", &wave, 1, &spectrum, 1, &error), WICK_OK) << error.message;
  const auto* magnitudes = static_cast<const float*>(spectrum.data);
  EXPECT_THAT(std::vector(magnitudes, magnitudes + 5), ElementsAre(16, 0, 0, 0, 8));
  const auto* classes = static_cast<const int8_t*>(output.data);
  EXPECT_THAT(std::vector<int>(classes, classes + 6), ElementsAre(-128, -37, -116, -13, -91, -127));
}

TEST_F(Firmware, RefusesBadFilesAndMemory) {
  const size_t size = KEYWORDS_ARENA_SIZE;
  EXPECT_EQ(wick_firmware_load(keywords, sizeof(keywords) / 2, arena, size, &model, &error), WICK_INVALID_FILE);
  EXPECT_THAT(error.message, HasSubstr("truncated"));
  EXPECT_EQ(wick_firmware_load(nullptr, 100, arena, size, &model, &error), WICK_INVALID_FILE);
  EXPECT_EQ(wick_firmware_load(keywords, sizeof(keywords), arena + 4, size, &model, &error), WICK_INVALID_INPUT);
  EXPECT_EQ(wick_firmware_load(keywords, sizeof(keywords), arena, size, nullptr, &error), WICK_INVALID_INPUT);
  const wick_firmware_file program{keywords, sizeof(keywords)};
  EXPECT_EQ(wick_firmware_load_with_data(keywords, sizeof(keywords), &program, 1, arena, size, &model, &error),
            WICK_INVALID_FILE);
  EXPECT_THAT(error.message, HasSubstr("not a .ptd file"));
}

}  // namespace
