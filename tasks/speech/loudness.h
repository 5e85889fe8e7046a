// How loud a stretch of audio is over time, which shows where there can be no speech.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace wick::tasks {

inline constexpr size_t kSpeechRate = 16'000;

// Positions and lengths count samples at kSpeechRate.
class Loudness {
 public:
  explicit Loudness(std::span<const float> samples);

  // Nothing is louder than the last bits of a 16-bit recording.
  bool is_silent() const;
  // As hiss, hum and wind are. Speech jumps with its syllables.
  bool is_steady() const { return jumps_ < 2; }

  // Where the first sound starts that stands out from the background at all.
  size_t onset() const;
  // How much of the audio from `start` on is nearly as loud as the loudest.
  size_t loud_length(size_t start) const;
  // The middle of the quietest moment from `start` on.
  size_t quietest(size_t start) const;
  // Where the first sound has been followed by `length` of quiet, or else 0. Later audio does not change that place.
  size_t pause_end(size_t length) const;

 private:
  std::vector<float> levels_;  // The deviation of each tenth of a second.
  float peak_ = 0;
  float background_ = 0;
  int jumps_ = 0;
};

}  // namespace wick::tasks
