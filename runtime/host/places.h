// Where a file lays its tensors. It gives static views and state no other mark than their bytes.
#pragma once

#include <algorithm>
#include <iterator>
#include <map>
#include <utility>

#include "runtime/plan.h"

namespace wick {

using Place = std::pair<uint32_t, uint64_t>;  // An arena, and an offset in it.

inline bool has_place(const TensorSpec& tensor) { return tensor.storage == Storage::kPlanned && tensor.nbytes != 0; }
inline Place place_of(const TensorSpec& tensor) { return {tensor.arena, tensor.offset}; }

// The union of some tensors' bytes, in any arenas.
class ByteSet {
 public:
  bool covers(const TensorSpec& tensor) const {
    const auto after = ends_.upper_bound(place_of(tensor));
    if (after == ends_.begin()) return false;
    const auto& [start, end] = *std::prev(after);
    return start.first == tensor.arena && end >= tensor.offset + tensor.nbytes;
  }

  bool touches(const TensorSpec& tensor) const {
    const auto after = ends_.lower_bound({tensor.arena, tensor.offset + tensor.nbytes});
    if (!has_place(tensor) || after == ends_.begin()) return false;
    const auto& [start, end] = *std::prev(after);
    return start.first == tensor.arena && end > tensor.offset;
  }

  void add(const TensorSpec& tensor) {
    if (!has_place(tensor)) return;
    uint64_t start = tensor.offset;
    uint64_t end = start + tensor.nbytes;
    auto next = ends_.upper_bound({tensor.arena, end});
    while (next != ends_.begin()) {
      const auto touching = std::prev(next);
      if (touching->first.first != tensor.arena || touching->second < start) break;
      start = std::min(start, touching->first.second);
      end = std::max(end, touching->second);
      next = ends_.erase(touching);
    }
    ends_[{tensor.arena, start}] = end;
  }

 private:
  std::map<Place, uint64_t> ends_;  // By start.
};

}  // namespace wick
