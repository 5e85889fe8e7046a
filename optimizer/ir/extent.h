// What is known at load about the size of one dimension.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "kernels/index.h"

namespace wick::optimizer {

// The file gives only upper bounds, and does not say which axes of a dynamic tensor vary. An Extent is no number, so
// that a bound cannot be read as a size by mistake.
class Extent {
 public:
  static Extent fixed(Index size) { return {size, 0}; }
  // Extents with the same symbol have the same size in every call.
  static Extent varying(Index bound, uint32_t symbol) { return {bound, symbol}; }

  Index bound() const { return bound_; }
  std::optional<Index> size() const { return symbol_ == 0 ? std::optional(bound_) : std::nullopt; }
  bool is(Index size) const { return symbol_ == 0 && bound_ == size; }
  Extent with_bound(Index bound) const { return {bound, symbol_}; }

  // Whether they are sure to be equal. Equal bounds alone do not make them so.
  bool operator==(const Extent& other) const {
    return symbol_ == other.symbol_ && (symbol_ != 0 || bound_ == other.bound_);
  }

 private:
  Extent(Index bound, uint32_t symbol) : bound_(bound), symbol_(symbol) {}

  Index bound_;
  uint32_t symbol_;
};

using Extents = std::vector<Extent>;
using Sizes = std::vector<Index>;
using Ints = std::vector<int64_t>;

// items[order[0]], items[order[1]] and so on.
template <class Items>
Items arranged(const Items& items, const Ints& order) {
  Items result;
  result.reserve(order.size());
  for (const int64_t at : order) result.push_back(items[at]);
  return result;
}

Ints ascending(int count);
Ints inverse_of(const Ints& permutation);

}  // namespace wick::optimizer
