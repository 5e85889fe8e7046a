// Files, and the resampler.
#include <cmath>
#include <numbers>
#include <random>

#include "tasks/speech/audio_file.h"
#include "tasks/speech/resampler.h"
#include "tasks/test/support.h"

namespace wick::tasks {
namespace {

constexpr uint32_t kRate = 16'000;

std::vector<float> tone(double hertz, uint32_t rate, size_t count, double height = 1) {
  std::vector<float> samples(count);
  for (size_t i = 0; i < count; ++i) samples[i] = height * std::sin(2 * std::numbers::pi * hertz * i / rate);
  return samples;
}

std::vector<float> resampled(std::span<const float> input, uint32_t rate) {
  Resampler resampler(rate, kRate);
  std::vector<float> output;
  resampler.push(input, output);
  resampler.finish(output);
  return output;
}

// Away from the ends, where a tone that starts at once has other frequencies.
double largest_difference(const std::vector<float>& a, const std::vector<float>& b) {
  double largest = 0;
  for (size_t i = a.size() / 4; i < a.size() * 3 / 4; ++i) largest = std::max<double>(largest, std::abs(a[i] - b[i]));
  return largest;
}

class EachRate : public testing::TestWithParam<uint32_t> {};
INSTANTIATE_TEST_SUITE_P(Resampler, EachRate,
                         testing::Values(1000, 8000, 11'025, 15'999, 22'050, 44'100, 44'101, 48'000, 192'000, 767'999));

// Against the exact tone, so that gain, delay and images all count.
TEST_P(EachRate, KeepsThePassband) {
  const uint32_t rate = GetParam();
  for (const double share : {0.01, 0.3, 0.6, 0.8, 0.88, 0.9}) {
    const double hertz = share * std::min(rate, kRate) / 2;
    const std::vector<float> output = resampled(tone(hertz, rate, std::max(rate / 16, 1000U)), rate);
    EXPECT_LT(largest_difference(output, tone(hertz, kRate, output.size())), std::pow(10, 0.01 / 20) - 1) << hertz;
  }
}

TEST_P(EachRate, RemovesWhatWouldAlias) {
  const uint32_t rate = GetParam();
  for (double hertz = kRate / 2.0 + 1; hertz < rate / 2.0; hertz *= hertz < 8500 ? 1.004 : 1.3) {
    const std::vector<float> output = resampled(tone(hertz, rate, rate / 16), rate);
    EXPECT_LT(largest_difference(output, std::vector<float>(output.size())), std::pow(10, -75.0 / 20)) << hertz;
  }
}

TEST_P(EachRate, GivesTheSameInPieces) {
  const uint32_t rate = GetParam();
  const std::vector<float> input = tone(300, rate, 9001);
  std::mt19937 random(rate);
  Resampler resampler(rate, kRate);
  std::vector<float> output;
  for (size_t at = 0, size = 0; at < input.size(); at += size) {
    size = std::min<size_t>(random() % 200, input.size() - at);
    resampler.push(std::span(input).subspan(at, size), output);
  }
  resampler.finish(output);
  EXPECT_EQ(output, resampled(input, rate));
  EXPECT_EQ(output.size(), (input.size() * kRate + rate - 1) / rate);
}

// The first channel, at kRate.
std::vector<float> decoded(const std::string& bytes) {
  File file(source_of(bytes));
  const AudioDecoder decode = open_audio(file);
  std::vector<float> samples;
  uint32_t rate = kRate;
  for (AudioBlock block = decode(); !block.samples.empty(); block = decode()) {
    for (size_t at = 0; at < block.samples.size(); at += block.channels) samples.push_back(block.samples[at]);
    rate = block.rate;
  }
  return resampled(samples, rate);
}

TEST(AudioFile, ReadsEachKind) {
  for (const std::string kind : {"wav", "aiff", "flac", "ogg", "opus"}) {
    const std::vector<float> samples = decoded(test_file("samples/tone." + kind));
    ASSERT_EQ(samples.size(), 4800) << kind;
    EXPECT_LT(largest_difference(samples, tone(440, kRate, 4800, 0.5)), 0.04) << kind;
  }
  // Its encoder adds a delay.
  const std::vector<float> mp3 = decoded(test_file("samples/tone.mp3"));
  EXPECT_NEAR(mp3.size(), 4800, 1200);
  EXPECT_NEAR(largest_difference(mp3, std::vector<float>(mp3.size())), 0.5, 0.04);
}

TEST(AudioFile, ReportsOggPagesThatAreOutOfOrder) {
  const std::string whole = test_file("samples/tone.ogg"), start = whole.substr(0, whole.rfind("OggS"));
  EXPECT_TRUE(fails(WICK_INVALID_FILE, "Vorbis stream is damaged", [&] { decoded(start + whole); }));
}

TEST(AudioFile, SkipsTags) {
  const std::string tag = std::string("ID3\4\0\0\0\0\1\0", 10) + repeated("\xFF\xFB", 64);
  for (const std::string kind : {"mp3", "flac"}) {
    EXPECT_EQ(decoded(tag + test_file("samples/tone." + kind)), decoded(test_file("samples/tone." + kind)));
  }
}

TEST(AudioFile, ReadsAWavWhoseLengthWasNotKnown) {
  const std::string whole = test_file("samples/tone.wav");
  for (const std::string& length : {std::string("\xFF\xFF\xFF\xFF"), std::string("\0\xF0\xFF\x7F", 4)}) {
    EXPECT_EQ(decoded(std::string(whole).replace(4, 4, length).replace(40, 4, length)), decoded(whole));
  }
  EXPECT_TRUE(fails(WICK_INVALID_FILE, "no samples", [&] { decoded(std::string(whole).replace(40, 4, 4, '\0')); }));
}

TEST(AudioFile, NamesWhatIsWrong) {
  const auto decoding = [](const std::string& bytes) { return [=] { decoded(bytes); }; };
  EXPECT_TRUE(fails(WICK_INVALID_FILE, "empty", decoding("")));
  EXPECT_TRUE(fails(WICK_UNSUPPORTED, "M4A", decoding("....ftypM4A ")));
  EXPECT_TRUE(fails(WICK_UNSUPPORTED, "not WAV", decoding("Some text")));
  EXPECT_TRUE(fails(WICK_INVALID_FILE, "WAV header", decoding(test_file("samples/tone.wav").substr(0, 30))));
  EXPECT_TRUE(fails(WICK_INVALID_FILE, "Opus", decoding(test_file("samples/tone.opus").substr(0, 60))));
  EXPECT_TRUE(fails(WICK_UNSUPPORTED, "1 Hz", decoding(test_file("samples/tone.wav").replace(24, 2, "\1\0", 2))));
}

}  // namespace
}  // namespace wick::tasks
