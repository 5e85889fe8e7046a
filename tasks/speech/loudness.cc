#include "tasks/speech/loudness.h"

#include <algorithm>
#include <cmath>

namespace wick::tasks {
namespace {

constexpr size_t kFrame = kSpeechRate / 10;
constexpr float kSilence = 1e-4F;  // -80 dB
// Ratios of levels.
constexpr float kStandsOut = 2, kJump = 1.5F, kNearlyAsLoud = 0.2F, kQuiet = 0.1F, kFaint = 0.03F;

// Without the mean, since a microphone's offset is no sound.
float deviation(std::span<const float> samples) {
  double sum = 0, squares = 0;
  for (const double sample : samples) {
    sum += sample;
    squares += sample * sample;
  }
  const auto count = static_cast<double>(samples.size());
  return static_cast<float>(std::sqrt(std::max(squares - sum * sum / count, 0.0) / count));
}

// By the differences between neighbours, which leave out the rumble that makes a level wander.
float treble(std::span<const float> samples) {
  double squares = 0;
  for (size_t i = 1; i < samples.size(); ++i) squares += (samples[i] - samples[i - 1]) * (samples[i] - samples[i - 1]);
  return static_cast<float>(std::sqrt(squares));
}

}  // namespace

Loudness::Loudness(std::span<const float> samples) {
  float previous = 0;
  for (size_t at = 0; at + kFrame <= samples.size(); at += kFrame) {
    levels_.push_back(deviation(samples.subspan(at, kFrame)));
    const float present = treble(samples.subspan(at, kFrame));
    if (at > 0 && std::max(present, previous) > kJump * std::min(present, previous)) ++jumps_;
    previous = present;
  }
  if (levels_.empty()) return;
  std::vector<float> sorted = levels_;
  std::sort(sorted.begin(), sorted.end());
  peak_ = sorted.back();
  background_ = sorted[sorted.size() / 10];
}

bool Loudness::is_silent() const { return peak_ < kSilence; }

size_t Loudness::onset() const {
  const float bar = std::max(kSilence, std::min(kStandsOut * background_, kFaint * peak_));
  return (std::find_if(levels_.begin(), levels_.end(), [&](float level) { return level >= bar; }) - levels_.begin()) *
         kFrame;
}

size_t Loudness::loud_length(size_t start) const {
  const float bar = std::max(kStandsOut * background_, kNearlyAsLoud * peak_);
  const auto from = levels_.begin() + std::min(start / kFrame, levels_.size());
  return std::count_if(from, levels_.end(), [&](float level) { return level >= bar; }) * kFrame;
}

size_t Loudness::quietest(size_t start) const {
  // Of equals, the last.
  const auto lowest = std::min_element(levels_.rbegin(), levels_.rend() - start / kFrame);
  return (levels_.rend() - lowest) * kFrame - kFrame / 2;
}

size_t Loudness::pause_end(size_t length) const {
  float peak = 0;
  size_t quiet = 0;
  for (size_t i = 0; i < levels_.size(); ++i) {
    peak = std::max(peak, levels_[i]);
    quiet = peak >= kSilence && levels_[i] < kQuiet * peak ? quiet + kFrame : 0;
    if (quiet >= length) return (i + 1) * kFrame;
  }
  return 0;
}

}  // namespace wick::tasks
