#include "portable_ops/sort/entries.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <concepts>
#include <utility>

namespace wick::ops {
namespace {

constexpr uint64_t kTopBit = uint64_t{1} << 63;

struct ByKey {
  bool operator()(const Entry& a, const Entry& b) const { return a.key < b.key; }
};

uint64_t key_of(uint64_t x) { return x; }
uint64_t key_of(int64_t x) { return static_cast<uint64_t>(x) ^ kTopBit; }

// Floats are stored as sign and magnitude, and magnitudes are ordered as their bits are.
template <std::floating_point T>
uint64_t key_of(T x) {
  if (std::isnan(x)) return ~uint64_t{0};
  const uint64_t magnitude = std::bit_cast<std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>>(std::abs(x));
  const uint64_t sign = std::signbit(x) ? ~uint64_t{0} : 0;  // A branch on it would be mispredicted.
  return kTopBit + ((magnitude ^ sign) - sign);
}

template <class T>
void load_keys_as(Entries entries, Lane elements) {
  const auto element_of = [elements](const Entry& entry) { return elements.from(static_cast<Index>(entry.index)); };
  if (elements.dtype != dtype_of<T>()) {
    for (Entry& entry : entries) entry.key = key_of(read<T>(element_of(entry)));
    return;
  }
  for (Entry& entry : entries) entry.key = key_of(*reinterpret_cast<const T*>(element_of(entry).data));
}

void order(Entry& low, Entry& high) {
  if (high.key < low.key) std::swap(low, high);
}

// Hoare's partition around the median of the first, middle and last of at least three entries. The pivot ends up at
// `last_low`, and the entries from `first_high` on are not below it.
void partition(Entry* first, Entry* last, Entry*& last_low, Entry*& first_high) {
  std::swap(first[1], first[(last - first) / 2]);
  order(first[1], *last);
  order(*first, *last);
  order(first[1], *first);
  last_low = last;
  first_high = first + 1;
  while (true) {
    while ((++first_high)->key < first->key) continue;
    while ((--last_low)->key > first->key) continue;
    if (last_low < first_high) break;
    std::swap(*first_high, *last_low);
  }
  std::swap(*first, *last_low);
}

}  // namespace

void load_keys(Entries entries, Lane elements) {
  switch (compute_type(elements.dtype)) {
    case ScalarType::kFloat32:
      return load_keys_as<float>(entries, elements);
    case ScalarType::kFloat64:
      return load_keys_as<double>(entries, elements);
    case ScalarType::kUInt64:
      return load_keys_as<uint64_t>(entries, elements);
    default:
      return load_keys_as<int64_t>(entries, elements);
  }
}

void load_entries(Entries entries, Lane elements, bool descending) {
  constexpr Index kCachedEntries = 1024;
  for (Index first = 0; first < std::ssize(entries); first += kCachedEntries) {
    const Entries part = entries.subspan(first, std::min<Index>(kCachedEntries, std::ssize(entries) - first));
    for (Index i = 0; i < std::ssize(part); ++i) part[i].index = first + i;
    load_keys(part, elements);
    if (!descending) continue;
    for (Entry& entry : part) entry.key = ~entry.key;
  }
}

void sort_entries(Entries entries) { std::sort(entries.begin(), entries.end(), ByKey()); }

void select_lowest(Entries entries, Index count, bool sorted) {
  constexpr Index kHeapPaysBelowOneIn = 64;
  if (count == 0) return;
  if (count <= std::ssize(entries) / kHeapPaysBelowOneIn) {
    return std::partial_sort(entries.begin(), entries.begin() + count, entries.end(), ByKey());
  }
  introselect(entries, count - 1);
  if (sorted) sort_entries(entries.first(count - 1));
}

Entry introselect(Entries entries, Index rank) {
  std::nth_element(entries.begin(), entries.begin() + rank, entries.end(), ByKey());
  return entries[rank];
}

Entry quickselect(Entries entries, Index rank) {
  Entry* const wanted = &entries[rank];
  Entry* first = &entries.front();
  Entry* last = &entries.back();
  for (int rounds_left = 4 * static_cast<int>(std::bit_width(entries.size())); last - first > 1; --rounds_left) {
    // Only input that is made to defeat the pivots gets here, and it must not take quadratic time.
    if (rounds_left == 0) return introselect({first, last + 1}, wanted - first);
    Entry* last_low = nullptr;
    Entry* first_high = nullptr;
    partition(first, last, last_low, first_high);
    if (wanted < last_low) {
      last = last_low - 1;
    } else if (wanted >= first_high) {
      first = first_high;
    } else {
      return *wanted;
    }
  }
  order(*first, *last);
  return *wanted;
}

// Each run of equal keys is sorted again, with its indices standing in as keys.
void sort_stably(Entries entries) {
  sort_entries(entries);
  for (size_t begin = 0, end = 0; begin < entries.size(); begin = end) {
    const uint64_t key = entries[begin].key;
    while (end < entries.size() && entries[end].key == key) ++end;
    if (end - begin == 1) continue;
    const Entries ties = entries.subspan(begin, end - begin);
    for (Entry& entry : ties) entry.key = static_cast<uint64_t>(entry.index);
    sort_entries(ties);
    for (Entry& entry : ties) entry.key = key;
  }
}

Entry select_stably(Entries entries, Index rank) {
  const uint64_t key = introselect(entries, rank).key;
  size_t ties = 0;
  for (const Entry entry : entries) {
    if (entry.key < key) --rank;
    if (entry.key == key) entries[ties++] = {static_cast<uint64_t>(entry.index), entry.index};
  }
  return {key, introselect(entries.first(ties), rank).index};
}

}  // namespace wick::ops
