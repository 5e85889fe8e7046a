// Where a file lays its tensors. It gives static views and state no other mark than their bytes.
#pragma once

#include <iterator>
#include <map>
#include <utility>

#include "runtime/plan.h"

namespace wick::optimizer {

using Place = std::pair<uint32_t, uint64_t>;  // An arena, and an offset in it.

inline bool has_place(const TensorSpec& tensor) { return tensor.storage == Storage::kPlanned && tensor.nbytes != 0; }
inline Place place_of(const TensorSpec& tensor) { return {tensor.arena, tensor.offset}; }

// Tensors that do not overlap.
class DisjointTensors {
 public:
  bool touch(const TensorSpec& tensor) const {
    const auto after = ends_.lower_bound({tensor.arena, tensor.offset + tensor.nbytes});
    if (!has_place(tensor) || after == ends_.begin()) return false;
    const auto& [place, end] = *std::prev(after);
    return place.first == tensor.arena && end > tensor.offset;
  }

  // False if it touches another.
  bool add(const TensorSpec& tensor) {
    if (touch(tensor)) return false;
    if (has_place(tensor)) ends_[place_of(tensor)] = tensor.offset + tensor.nbytes;
    return true;
  }

 private:
  std::map<Place, uint64_t> ends_;
};

}  // namespace wick::optimizer
