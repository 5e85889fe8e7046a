#include "tasks/speech/recording.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tasks/base/failure.h"

namespace wick::tasks {
namespace {

constexpr size_t kSecond = kSpeechRate;
constexpr uint32_t kMostChannels = 255;
constexpr float kLoudestSample = 1e6;  // Far past full scale, but its square is still finite.

// Whisper writes "you" or "Thank you." for silence and noise, and only the first token shows its doubt.
bool is_speech(const Hearing& hearing, const Loudness& loudness) {
  constexpr float kLeastConfidence = -1;
  if (loudness.is_steady()) return hearing.no_speech <= kDoubtsSpeech / 2;
  return hearing.no_speech <= kDoubtsSpeech || hearing.confidence >= kLeastConfidence;
}

}  // namespace

Recording::Recording(Hear hear, std::string language, float pause_seconds)
    : hear_(std::move(hear)), language_(std::move(language)) {
  if (!(pause_seconds >= 0 && pause_seconds <= 30)) fail(WICK_INVALID_INPUT, "the pause must be from 0 to 30 seconds");
  pause_ = std::lround(pause_seconds * kSecond);
}

void Recording::feed(const AudioBlock& block) {
  if (block.channels < 1 || block.channels > kMostChannels) {
    fail(WICK_UNSUPPORTED, "the audio has ", block.channels, " channels, but must have from 1 to ", kMostChannels);
  }
  if (!std::all_of(block.samples.begin(), block.samples.end(), [](float x) { return std::abs(x) <= kLoudestSample; })) {
    fail(WICK_INVALID_INPUT, "a sample is not a number, or far outside -1 to 1");
  }
  if (block.rate != rate_ || !resampler_) {
    Resampler next(block.rate, kSpeechRate);
    if (resampler_) resampler_->finish(pending_);
    resampler_ = std::move(next);
    rate_ = block.rate;
  }
  const size_t second = size_t{block.rate} * block.channels;
  for (size_t at = 0; at < block.samples.size(); at += second) {
    convert({block.samples.subspan(at, std::min(second, block.samples.size() - at)), block.rate, block.channels});
    transcribe_what_is_ready();
  }
}

void Recording::convert(const AudioBlock& block) {
  std::vector<float> mono(block.samples.size() / block.channels);
  for (size_t frame = 0; frame < mono.size(); ++frame) {
    const std::span<const float> channels = block.samples.subspan(frame * block.channels, block.channels);
    mono[frame] = std::accumulate(channels.begin(), channels.end(), 0.0F) / static_cast<float>(block.channels);
  }
  resampler_->push(mono, pending_);
}

void Recording::transcribe_what_is_ready() {
  while (pause_ > 0 || pending_.size() > kWindowSamples) {
    const Loudness loudness({pending_.data(), std::min(pending_.size(), kWindowSamples)});
    if (const size_t end = pause_ > 0 ? loudness.pause_end(pause_) : 0; end > 0) {
      transcribe(end, true);
    } else if (pending_.size() > kWindowSamples) {
      transcribe(loudness.quietest(kWindowSamples - kSecond), false);  // So as not to cut a word.
    } else {
      return;
    }
  }
}

void Recording::flush() {
  if (resampler_) resampler_->finish(pending_);
  transcribe_what_is_ready();
  while (!pending_.empty()) transcribe(pending_.size(), true);
}

void Recording::transcribe(size_t length, bool is_complete) {
  const std::span<const float> window(pending_.data(), length);
  const Loudness loudness(window);
  if (loudness.is_silent()) return drop(length);
  // Whisper's first timestamp is within one second.
  if (const size_t onset = loudness.onset(); onset > kSecond) return drop(onset - kSecond / 2);

  const Hearing hearing = hear_(window, language_);
  if (!is_speech(hearing, loudness)) return drop(length);
  language_ = hearing.language;
  drop(add_segments(hearing, loudness, length, is_complete));
}

// Gives how much of the window they account for. The rest is heard again, with what follows it.
size_t Recording::add_segments(const Hearing& hearing, const Loudness& loudness, size_t length, bool is_complete) {
  const auto seconds = [&](size_t position) { return static_cast<double>(dropped_ + position) / kSecond; };
  size_t done = 0;
  for (const Phrase& phrase : hearing.phrases) {
    if (phrase.start >= length) break;  // Heard in the padding.
    if (!phrase.end && !is_complete && done >= kSecond) return done;
    done = std::min(phrase.end.value_or(length), length);
    if (!phrase.text.empty())
      segments_.push_back({seconds(phrase.start), seconds(done), phrase.text, hearing.language});
  }
  // The model sometimes stops early without saying so.
  const size_t loud = loudness.loud_length(done);
  const bool goes_on = loud >= kSecond || (hearing.expects_more && (!is_complete || loud >= kSecond / 4));
  return goes_on && done >= kSecond ? done : length;
}

void Recording::drop(size_t length) {
  pending_.erase(pending_.begin(), pending_.begin() + length);
  dropped_ += length;
}

std::optional<Segment> Recording::take() {
  if (segments_.empty()) return std::nullopt;
  Segment segment = std::move(segments_.front());
  segments_.pop_front();
  return segment;
}

}  // namespace wick::tasks
