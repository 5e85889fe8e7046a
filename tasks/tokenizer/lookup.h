// The two ways in which tokenizers look things up. Both are flat arrays, since a vocabulary is built at each start.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <random>
#include <string_view>
#include <vector>

namespace wick::tasks {

using Token = int32_t;
inline constexpr Token kNoToken = -1;

// A hash table of indices, whose keys the user keeps. Its hashes are random, so that no file can be made to collide.
class IndexTable {
 public:
  static constexpr int32_t kEmpty = -1;

  explicit IndexTable(size_t capacity = 0)
      : slots_(std::bit_ceil(2 * capacity + 1), kEmpty), factor_(random_odd_number()) {}

  uint64_t hash(uint64_t key) const {
    key *= factor_;
    return (key ^ key >> 32) * factor_;
  }
  uint64_t hash(std::string_view key) const {
    uint64_t state = factor_;
    for (const uint8_t byte : key) state = (state ^ state >> 32 ^ byte) * factor_;
    return hash(state);
  }

  // The slot of the index that `is_key` accepts, or else an empty one.
  template <class IsKey>
  size_t find(uint64_t hash, const IsKey& is_key) const {
    size_t slot = (hash >> 32) & (slots_.size() - 1);
    while (slots_[slot] != kEmpty && !is_key(slots_[slot])) slot = (slot + 1) & (slots_.size() - 1);
    return slot;
  }
  int32_t operator[](size_t slot) const { return slots_[slot]; }
  int32_t& operator[](size_t slot) { return slots_[slot]; }

 private:
  static uint64_t random_odd_number() {
    std::random_device device;
    return uint64_t{device()} << 32 | device() | 1;
  }

  std::vector<int32_t> slots_;
  uint64_t factor_;
};

// Finds the keys that a text starts with. It borrows them.
class PrefixSet {
 public:
  struct Entry {
    std::string_view key;
    int32_t value;
  };

  // Of equal keys, the last counts.
  explicit PrefixSet(std::vector<Entry> entries = {}) : entries_(std::move(entries)) {
    std::stable_sort(entries_.begin(), entries_.end(), [](const Entry& a, const Entry& b) { return a.key < b.key; });
  }

  // From the shortest to the longest, but not an empty one. Gives whether a longer key starts with the whole text.
  template <class Visit>
  bool for_each_prefix(std::string_view text, const Visit& visit) const {
    auto low = entries_.begin(), high = entries_.end();
    for (size_t depth = 0; depth < text.size() && low != high; ++depth) {
      const auto byte_of = [&](const Entry& entry) {
        return depth < entry.key.size() ? uint8_t(entry.key[depth]) : -1;
      };
      const int byte = static_cast<uint8_t>(text[depth]);
      low = std::partition_point(low, high, [&](const Entry& entry) { return byte_of(entry) < byte; });
      high = std::partition_point(low, high, [&](const Entry& entry) { return byte_of(entry) == byte; });
      const auto longer = std::partition_point(low, high, [&](const Entry& e) { return e.key.size() == depth + 1; });
      if (longer != low) visit(longer[-1]);
      low = longer;
    }
    return low != high;
  }

  const Entry* longest_prefix(std::string_view text) const {
    const Entry* longest = nullptr;
    for_each_prefix(text, [&](const Entry& entry) { longest = &entry; });
    return longest;
  }

 private:
  std::vector<Entry> entries_;
};

}  // namespace wick::tasks
