#include "kernels/moves/patch_loop.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace wick::moves {

PatchLoop::PatchLoop(std::span<const Index> shape) : rank_(static_cast<int>(shape.size())) {
  for (int d = 0; d < rank_; ++d) dimensions_[d] = {shape[rank_ - 1 - d], {}};
}

void PatchLoop::add(const void* data, Index element_size, std::span<const Index> sizes, const Index* strides) {
  const int rank = static_cast<int>(sizes.size());
  for (int d = 0; d < rank; ++d) {
    dimensions_[rank - 1 - d].step[arrays_] = sizes[d] == 1 ? 0 : strides[d] * element_size;
  }
  data_[arrays_++] = static_cast<std::byte*>(const_cast<void*>(data));
}

// Leaves at least two dimensions, in the order of the first array's memory, of which no neighbours can be joined.
void PatchLoop::merge_dimensions() {
  const auto is_single = [](const Dimension& dimension) { return dimension.size == 1; };
  rank_ = static_cast<int>(std::remove_if(dimensions_, dimensions_ + rank_, is_single) - dimensions_);
  for (int i = 1; i < rank_; ++i) {
    for (int d = i; d > 0 && dimensions_[d].step[0] < dimensions_[d - 1].step[0]; --d) {
      std::swap(dimensions_[d], dimensions_[d - 1]);
    }
  }
  int kept = std::min(rank_, 1);
  for (int d = 1; d < rank_; ++d) {
    Dimension& inner = dimensions_[kept - 1];
    bool joins = true;
    for (int k = 0; joins && k < arrays_; ++k) joins = dimensions_[d].step[k] == inner.step[k] * inner.size;
    if (joins) {
      inner.size *= dimensions_[d].size;
    } else {
      dimensions_[kept++] = dimensions_[d];
    }
  }
  for (rank_ = kept; rank_ < 2; ++rank_) dimensions_[rank_] = {1, {}};
}

// If some array's elements lie closest along another dimension than the columns, makes that the rows.
bool PatchLoop::find_transposition() {
  for (int k = 1; k < arrays_; ++k) {
    int closest = 0;
    for (int d = 1; d < rank_; ++d) {
      const Index step = std::abs(dimensions_[d].step[k]);
      if (step != 0 && step < std::abs(dimensions_[closest].step[k])) closest = d;
    }
    if (closest == 0) continue;
    std::swap(dimensions_[1], dimensions_[closest]);
    return true;
  }
  return false;
}

void PatchLoop::run(Workers workers, Index capacity, Index element_cost, FunctionRef<void(const Patches&)> body) {
  for (int d = 0; d < rank_; ++d) {
    if (dimensions_[d].size == 0) return;
  }
  merge_dimensions();
  columns_ = std::min(dimensions_[0].size, capacity);
  rows_ = dimensions_[1].size;
  if (rank_ == 2 && rows_ * dimensions_[0].size <= capacity) return visit(0, 1, body);

  if (find_transposition()) {
    // About square, and in whole vectors.
    Index side = 16;
    while (side * side < capacity || 2 * side * dimensions_[1].size <= capacity) side *= 2;
    columns_ = std::min(columns_, side);
  }
  rows_ = std::min(dimensions_[1].size, capacity / columns_);
  Index count = divide_up(dimensions_[0].size, columns_) * divide_up(dimensions_[1].size, rows_);
  for (int d = 2; d < rank_; ++d) count *= dimensions_[d].size;
  workers.for_ranges(count, rows_ * columns_ * element_cost,
                     [&](Index begin, Index end, int /*worker*/) { visit(begin, end, body); });
}

void PatchLoop::visit(Index begin, Index end, FunctionRef<void(const Patches&)> body) const {
  const auto extent = [this](int d) { return d == 0 ? columns_ : d == 1 ? rows_ : 1; };
  Patches patches;
  for (int k = 0; k < arrays_; ++k) patches.of[k] = {data_[k], dimensions_[1].step[k], dimensions_[0].step[k]};
  Index position[kMaxRank] = {};
  const auto advance = [&](int d, Index by) {
    position[d] += by;
    for (int k = 0; k < arrays_; ++k) patches.of[k].data += by * dimensions_[d].step[k];
  };
  for (Index rest = begin, d = 0; rest != 0; ++d) {
    const Index count = divide_up(dimensions_[d].size, extent(static_cast<int>(d)));
    advance(static_cast<int>(d), rest % count * extent(static_cast<int>(d)));
    rest /= count;
  }

  for (Index left = end - begin;;) {
    patches.columns = std::min(columns_, dimensions_[0].size - position[0]);
    patches.rows = std::min(rows_, dimensions_[1].size - position[1]);
    body(patches);
    if (--left == 0) return;
    int d = 0;
    for (; position[d] + extent(d) >= dimensions_[d].size; ++d) {
      if (position[d] != 0) advance(d, -position[d]);
    }
    advance(d, extent(d));
  }
}

}  // namespace wick::moves
