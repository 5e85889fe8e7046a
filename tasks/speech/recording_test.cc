// Long recordings, on a listener that hears each burst of a tone as a phrase, and Whisper's own rules, on the sample.
#include "tasks/speech/recording.h"

#include <cmath>
#include <random>

#include "tasks/test/support.h"

namespace wick::tasks {
namespace {

constexpr size_t kSecond = kSpeechRate;

struct Burst {
  size_t start, end;
};

// A burst's height is its name.
std::vector<float> audio_of(const std::vector<Burst>& bursts, size_t length) {
  std::vector<float> samples(length);
  for (size_t i = 0; i < bursts.size(); ++i) {
    for (size_t at = bursts[i].start; at < bursts[i].end; ++at)
      samples[at] = (at % 2 == 0 ? 1 : -1) * (500.0F + i) / 1000;
  }
  return samples;
}

Hearing hear_bursts(std::span<const float> samples, const std::string& language) {
  EXPECT_LE(samples.size(), kWindowSamples);
  Hearing hearing{.language = language.empty() ? "en" : language};
  for (size_t at = 0; at < samples.size(); ++at) {
    if (samples[at] == 0) continue;
    Phrase phrase{.start = at, .text = std::to_string(std::lround(std::abs(samples[at]) * 1000) - 500)};
    while (at < samples.size() && samples[at] != 0) ++at;
    if (at < samples.size()) phrase.end = at;
    hearing.phrases.push_back(phrase);
  }
  return hearing;
}

std::vector<Segment> taken(Recording& recording) {
  std::vector<Segment> segments;
  while (std::optional<Segment> segment = recording.take()) segments.push_back(*segment);
  return segments;
}

TEST(Recording, GivesEachPhraseOnceAndAtItsTime) {
  std::mt19937 random(19);
  for (int round = 0; round < 6; ++round) {
    std::vector<Burst> bursts;
    size_t length = 0;
    while (length < 150 * kSecond) {
      length += kSecond / 4 + random() % ((random() % 8 == 0 ? 45 : 2) * kSecond);
      bursts.push_back({length, length + kSecond / 2 + random() % (12 * kSecond)});
      length = bursts.back().end;
    }
    const std::vector<float> samples = audio_of(bursts, length);
    Recording recording(hear_bursts, "", round % 2 == 0 ? 0 : 0.5F);
    for (size_t at = 0, size = 0; at < length; at += size) {
      size = std::min<size_t>(random() % (round < 3 ? kSecond : length), length - at);
      recording.feed({std::span(samples).subspan(at, size), kSpeechRate, 1});
    }
    recording.flush();
    const std::vector<Segment> segments = taken(recording);
    ASSERT_EQ(segments.size(), bursts.size());
    for (size_t i = 0; i < bursts.size(); ++i) {
      EXPECT_EQ(segments[i].text, std::to_string(i));
      EXPECT_DOUBLE_EQ(segments[i].start * kSecond, bursts[i].start);
      EXPECT_DOUBLE_EQ(segments[i].end * kSecond, bursts[i].end);
    }
  }
}

TEST(Recording, APauseGivesTextWithoutWaitingForAWindow) {
  const std::vector<float> samples = audio_of({{kSecond, 2 * kSecond}}, 3 * kSecond);
  for (const float pause : {0.0F, 0.6F, 1.5F}) {
    Recording recording(hear_bursts, "", pause);
    recording.feed({samples, kSpeechRate, 1});
    EXPECT_EQ(taken(recording).size(), pause == 0.6F ? 1 : 0);
  }
}

TEST(Recording, SilenceAndSteadyNoiseGiveNoText) {
  int calls = 0;
  const auto doubtful = [&](std::span<const float>, const std::string&) {
    ++calls;
    return Hearing{.phrases = {{0, kSecond, "you"}}, .no_speech = 0.9F, .confidence = -0.5F};
  };
  Recording recording(doubtful, "", 0);
  recording.feed({std::vector<float>(70 * kSecond, 0.01F), kSpeechRate, 1});  // A microphone's offset.
  recording.flush();
  EXPECT_EQ(calls, 0);
  recording.feed({audio_of({{0, 5 * kSecond}}, 5 * kSecond), kSpeechRate, 1});
  recording.flush();
  EXPECT_EQ(calls, 1);
  EXPECT_TRUE(taken(recording).empty());
}

TEST(Loudness, TellsSyllablesFromRumble) {
  std::mt19937 random(19);
  std::vector<float> rumble(5 * kSecond), syllables(5 * kSecond);
  for (size_t i = 1; i < rumble.size(); ++i) {
    const float hiss = std::normal_distribution<float>(0, 1e-3F)(random);
    rumble[i] = 0.999F * rumble[i - 1] + hiss;
    syllables[i] = hiss * (i / (kSecond / 4) % 2 == 0 ? 1 : 3);
  }
  EXPECT_TRUE(Loudness(rumble).is_steady());
  EXPECT_FALSE(Loudness(syllables).is_steady());
}

TEST(Recording, RefusesWhatIsNoAudio) {
  Recording recording(hear_bursts, "", 0);
  const float samples[] = {0, NAN};
  EXPECT_TRUE(fails(WICK_INVALID_INPUT, "not a number", [&] { recording.feed({samples, kSpeechRate, 1}); }));
  EXPECT_TRUE(fails(WICK_UNSUPPORTED, "0 channels", [&] { recording.feed({{}, kSpeechRate, 0}); }));
  EXPECT_TRUE(fails(WICK_UNSUPPORTED, "0 Hz", [&] { recording.feed({{}, 0, 1}); }));
}

TEST(Subtitles, HaveEachFormatsTimesAndEscapes) {
  const Segment segment{59.9996, 3725.04, "a <b>\n\n& c"};
  EXPECT_EQ(srt_cue(segment, 7), "7\n00:01:00,000 --> 01:02:05,040\na <b>  & c\n\n");
  EXPECT_EQ(vtt_cue(segment), "00:01:00.000 --> 01:02:05.040\na &lt;b&gt;  &amp; c\n\n");
}

TEST(Whisper, WritesWhatTransformersDoes) {
  const std::string model = test_file("samples/whisper.pte"), wav = test_file("samples/tone.wav");
  ModelFile file(source_of(model), {}, nullptr);
  File audio(source_of(wav));
  const AudioDecoder decode = open_audio(audio);
  const Hearing hearing = Whisper(file).hear(decode().samples, "");
  EXPECT_EQ(hearing.language, expected("whisper")["language"].text());
  size_t count = 0;
  expected("whisper")["phrases"].for_each_item([&](Json phrase) {
    EXPECT_EQ(hearing.phrases.at(count).start, phrase.item(0).number() * kSecond / 50);
    EXPECT_EQ(hearing.phrases.at(count++).text, phrase.item(1).text());
  });
  EXPECT_EQ(hearing.phrases.size(), count);
}

}  // namespace
}  // namespace wick::tasks
