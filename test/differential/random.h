// Random choices that a seed repeats, whichever standard library is used.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <vector>

namespace wick::differential {

class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) { state_ = next(); }

  // In [-1, 1).
  double signed_unit() { return static_cast<double>(next() >> 11) * 0x1p-52 - 1; }
  // Bell-shaped, with a variance of 1.
  double bell() { return signed_unit() + signed_unit() + signed_unit(); }
  bool chance(double probability) { return signed_unit() < 2 * probability - 1; }
  // Both ends count. An empty range gives `least`.
  int between(int64_t least, int64_t most) {
    return static_cast<int>(most <= least ? least : least + static_cast<int64_t>(next() % (most - least + 1)));
  }
  int below(int64_t limit) { return between(0, limit - 1); }

  template <class T>
  T one_of(std::initializer_list<T> options) {
    return options.begin()[below(std::ssize(options))];
  }
  template <class T>
  T one_of(const std::vector<T>& options) {
    return options[below(std::ssize(options))];
  }

 private:
  // SplitMix64.
  uint64_t next() {
    uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  uint64_t state_;
};

}  // namespace wick::differential
