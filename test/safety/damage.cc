#include "test/safety/damage.h"

#include <algorithm>
#include <cstring>
#include <random>

namespace wick::fuzz {
namespace {

using Random = std::mt19937;

// Indices, sizes and enumerations are small numbers in aligned words, and offsets are seldom as small.
size_t pick_word(std::span<const char> bytes, Random& random) {
  constexpr int kTries = 4;
  size_t at = 0;
  for (int i = 0; i < kTries; ++i) {
    uint32_t word = 0;
    at = random() % (bytes.size() / sizeof(word)) * sizeof(word);
    std::memcpy(&word, &bytes[at], sizeof(word));
    if (word < 64 && (word % 4 != 0 || i > 1)) break;
  }
  return at;
}

void change(std::span<char> bytes, Random& random) {
  static constexpr uint32_t kEdges[] = {0,       1,         16,         17,         255,        0x7fff,
                                        0x10000, 0x1000000, 0x7fffffff, 0x80000000, 0xfffffffe, 0xffffffff};
  char& byte = bytes[random() % bytes.size()];
  const auto set_word = [&](uint32_t word) { std::memcpy(&bytes[pick_word(bytes, random)], &word, sizeof(word)); };
  switch (random() % (bytes.size() >= sizeof(uint32_t) ? 7 : 4)) {
    case 0:
      byte = static_cast<char>(random());
      break;
    case 1:
      byte = static_cast<char>(byte ^ (1 << random() % 8));
      break;
    case 2:
      byte = static_cast<char>(byte + (random() % 2 == 0 ? 1 : -1));
      break;
    case 3:
      byte = static_cast<char>(random() % 4);
      break;
    case 4:
      set_word(kEdges[random() % std::size(kEdges)]);
      break;
    default:
      set_word(random() % 16);
  }
}

}  // namespace

void damage(const Target& target, std::span<char> input, uint32_t seed) {
  const std::string_view focus = target.focus({input.data(), input.size()});
  if (focus.empty()) return;
  Random random(seed);
  const std::span<char> bytes = input.subspan(focus.data() - input.data(), focus.size());
  for (size_t changes = random() % 2 == 0 ? 1 : 1 + random() % 4; changes > 0; --changes) change(bytes, random);
}

}  // namespace wick::fuzz
