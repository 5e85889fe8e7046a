// Changes the sample rate of audio that arrives in pieces, with a windowed sinc.
//
// Up to 90% of the lower rate's Nyquist frequency, the gain is within 0.01 dB of 1. From that frequency on, and so for
// all that would alias, it is below -75 dB. The result has no delay, and does not depend on the sizes of the pieces.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace wick::tasks {

class Resampler {
 public:
  // Fails if a rate is outside 1 kHz to 768 kHz.
  Resampler(uint32_t from_rate, uint32_t to_rate);

  // Both append to `output`. After finish(), it starts afresh.
  void push(std::span<const float> input, std::vector<float>& output);
  void finish(std::vector<float>& output);

 private:
  void restart();

  // An output lies step_ / steps_per_input_ inputs after the last.
  uint64_t step_, steps_per_input_;
  size_t taps_ = 0;
  size_t phases_ = 0;
  std::vector<float> filters_;  // For phases_ + 1 even offsets from one input to the next.

  std::vector<float> window_;  // The inputs that are still needed.
  uint64_t position_ = 0;      // Of the next output's first tap in window_, in steps.
};

}  // namespace wick::tasks
