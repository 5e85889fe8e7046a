// Sorting and selecting, compiled once for all dtypes: each element becomes an unsigned key of the same order.
#pragma once

#include <cstdint>
#include <span>

#include "portable_ops/support/convert.h"

namespace wick::ops {

struct Entry {
  uint64_t key;
  int64_t index;  // Where the element came from.
};

using Entries = std::span<Entry>;

// Sets each entry's key from the element at its index. Both zeros get one key, and all NaNs the highest.
void load_keys(Entries entries, Lane elements);

// One entry for each element from `first` on, in their order. With `descending`, larger elements get lower keys.
void load_entries(Entries entries, Lane elements, bool descending = false, Index first = 0);

// For a key that is not descending.
inline bool is_nan_key(uint64_t key, ScalarType dtype) { return key == ~uint64_t{0} && kFloats.has(dtype); }

// Where PyTorch promises no order among equal elements, these take the same steps as it does. The indices then agree
// with its own, given the same C++ library.
void sort_entries(Entries entries);
// Loads entries, with the `count` lowest at the front.
void load_lowest(Entries entries, Lane elements, bool descending, Index count, bool sorted);
// These two give an entry that sorting could put at `rank`, by the steps of torch.nanmedian and torch.kthvalue.
Entry introselect(Entries entries, Index rank);
Entry quickselect(Entries entries, Index rank);

// These order equal keys by index.
void sort_stably(Entries entries);
Entry select_stably(Entries entries, Index rank);

}  // namespace wick::ops
