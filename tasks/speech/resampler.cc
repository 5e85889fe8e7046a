#include "tasks/speech/resampler.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "tasks/base/failure.h"
#include "tasks/base/vectors.h"

namespace wick::tasks {
namespace {

constexpr uint32_t kLowestRate = 1000, kHighestRate = 768'000;
// A Kaiser window for 80 dB, whose transition is the top tenth below the Nyquist frequency.
constexpr double kBeta = 7.857, kCutoff = 0.95, kTapsAtLowerRate = 102;
// Rates whose exact offsets are too many get fewer, and interpolate between them.
constexpr size_t kMostWeights = 1 << 17;

double bessel_i0(double x) {
  double sum = 1, term = 1;
  for (int k = 1; term > 1e-9 * sum; ++k) sum += term *= x * x / (4.0 * k * k);
  return sum;
}

}  // namespace

Resampler::Resampler(uint32_t from_rate, uint32_t to_rate) {
  for (const uint32_t rate : {from_rate, to_rate}) {
    if (rate < kLowestRate || rate > kHighestRate) {
      fail(WICK_UNSUPPORTED, "the sample rate is ", rate, " Hz, but must be from ", kLowestRate, " to ", kHighestRate);
    }
  }
  step_ = from_rate / std::gcd(from_rate, to_rate);
  steps_per_input_ = to_rate / std::gcd(from_rate, to_rate);
  if (from_rate == to_rate) return;

  const double narrowing = std::min(1.0, static_cast<double>(to_rate) / from_rate), cutoff = kCutoff * narrowing;
  taps_ = static_cast<size_t>(std::ceil(kTapsAtLowerRate / narrowing / kDotMultiple)) * kDotMultiple;
  phases_ = std::min<size_t>(steps_per_input_, kMostWeights / taps_);
  const double reach = static_cast<double>(taps_) / 2, peak = bessel_i0(kBeta);
  for (size_t phase = 0; phase <= phases_; ++phase) {
    for (size_t tap = 0; tap < taps_; ++tap) {
      const double x = static_cast<double>(tap) + 1 - reach - static_cast<double>(phase) / static_cast<double>(phases_);
      const double window = bessel_i0(kBeta * std::sqrt(std::max(1 - x * x / (reach * reach), 0.0))) / peak;
      const double sinc = x == 0 ? cutoff : std::sin(std::numbers::pi * cutoff * x) / (std::numbers::pi * x);
      filters_.push_back(static_cast<float>(sinc * window));
    }
  }
  restart();
}

void Resampler::restart() {
  window_.assign(taps_ / 2 - 1, 0);
  position_ = 0;
}

void Resampler::push(std::span<const float> input, std::vector<float>& output) {
  std::vector<float>& samples = taps_ == 0 ? output : window_;
  samples.insert(samples.end(), input.begin(), input.end());
  if (taps_ == 0) return;
  for (; position_ / steps_per_input_ + taps_ <= window_.size(); position_ += step_) {
    const float* const inputs = &window_[position_ / steps_per_input_];
    const uint64_t offset = position_ % steps_per_input_ * phases_;
    const float* const filter = &filters_[offset / steps_per_input_ * taps_];
    float sample = dot(inputs, filter, taps_);
    if (const uint64_t beyond = offset % steps_per_input_; beyond != 0) {
      sample = std::lerp(sample, dot(inputs, filter + taps_, taps_), static_cast<float>(beyond) / steps_per_input_);
    }
    output.push_back(sample);
  }
  window_.erase(window_.begin(), window_.begin() + position_ / steps_per_input_);
  position_ %= steps_per_input_;
}

void Resampler::finish(std::vector<float>& output) {
  if (taps_ == 0) return;
  push(std::vector<float>(taps_ / 2), output);
  restart();
}

}  // namespace wick::tasks
