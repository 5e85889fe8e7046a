#include "kernels/strided.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

namespace wick {
namespace {

template <Index kSize>
void copy_elements(Run run) {
  for (Index i = 0; i < run.count; ++i)
    std::memcpy(run.data[0] + i * run.step[0], run.data[1] + i * run.step[1], kSize);
}

}  // namespace

StridedLoop::StridedLoop(std::span<const Index> shape) : rank_(static_cast<int>(shape.size())) {
  for (int d = 0; d < rank_; ++d) dimensions_[d] = {shape[rank_ - 1 - d], {}};
}

StridedLoop& StridedLoop::add(const void* data, Index element_size, std::span<const Index> sizes,
                              const Index* strides) {
  const int rank = static_cast<int>(sizes.size());
  for (int d = 0; d < rank; ++d) {
    dimensions_[rank - 1 - d].step[operands_] = sizes[d] == 1 ? 0 : strides[d] * element_size;
  }
  data_[operands_++] = static_cast<std::byte*>(const_cast<void*>(data));
  return *this;
}

void StridedLoop::run_in_order(FunctionRef<void(const Run&)> body) { visit(0, merge_dimensions(), 0, body); }

void StridedLoop::run(Workers workers, Index element_cost, FunctionRef<void(const Run&)> body) {
  sort_dimensions();
  workers.for_ranges(merge_dimensions(), element_cost,
                     [&](Index begin, Index end, int worker) { visit(begin, end, worker, body); });
}

void StridedLoop::sort_dimensions() {
  for (int i = 1; i < rank_; ++i) {
    for (int d = i; d > 0 && std::abs(dimensions_[d].step[0]) < std::abs(dimensions_[d - 1].step[0]); --d) {
      std::swap(dimensions_[d], dimensions_[d - 1]);
    }
  }
}

// Drops dimensions of size 1 and joins neighbours that every operand walks evenly. Returns the number of elements.
Index StridedLoop::merge_dimensions() {
  Index elements = 1;
  int kept = 0;
  for (int d = 0; d < rank_; ++d) {
    if (dimensions_[d].size == 0) return 0;
  }
  for (int d = 0; d < rank_; ++d) {
    const Dimension& outer = dimensions_[d];
    if (outer.size == 1) continue;
    elements *= outer.size;
    bool joins = kept > 0;
    for (int k = 0; joins && k < operands_; ++k) {
      joins = outer.step[k] == dimensions_[kept - 1].step[k] * dimensions_[kept - 1].size;
    }
    if (joins) {
      dimensions_[kept - 1].size *= outer.size;
    } else {
      dimensions_[kept++] = outer;
    }
  }
  if (kept == 0) dimensions_[kept++] = {1, {}};
  rank_ = kept;
  return elements;
}

void StridedLoop::visit(Index begin, Index end, int worker, FunctionRef<void(const Run&)> body) const {
  if (begin >= end) return;
  Index position[kMaxRank];
  Index offset[kMaxOperands] = {};
  const auto advance = [&](int d, Index by) {
    position[d] += by;
    for (int k = 0; k < operands_; ++k) offset[k] += by * dimensions_[d].step[k];
  };
  Index rest = begin;
  for (int d = 0; d < rank_; ++d) {
    position[d] = 0;
    if (rest == 0) continue;
    advance(d, rest % dimensions_[d].size);
    rest /= dimensions_[d].size;
  }

  Run run{.worker = worker};
  std::copy_n(dimensions_[0].step, kMaxOperands, run.step);
  for (Index left = end - begin;;) {
    run.count = std::min(left, dimensions_[0].size - position[0]);
    for (int k = 0; k < operands_; ++k) run.data[k] = data_[k] + offset[k];
    body(run);
    left -= run.count;
    if (left == 0) return;
    int d = 0;
    do {
      if (position[d] != 0) advance(d, -position[d]);
      ++d;
    } while (position[d] + 1 == dimensions_[d].size);
    advance(d, 1);
  }
}

void copy_run(const Run& run, Index element_size) {
  if (run.step[0] == element_size && run.step[1] == element_size) {
    // A file for firmware plans a permutation that moves nothing over its input.
    if (run.data[0] != run.data[1])
      std::memmove(run.data[0], run.data[1], static_cast<size_t>(run.count * element_size));
    return;
  }
  switch (element_size) {
    case 1:
      return copy_elements<1>(run);
    case 2:
      return copy_elements<2>(run);
    case 4:
      return copy_elements<4>(run);
    case 8:
      return copy_elements<8>(run);
    default:
      return copy_elements<16>(run);
  }
}

}  // namespace wick
