// Walks several strided arrays of one shape together, in rectangles that fit the cache. Unlike StridedLoop it hands out
// many short rows at once, and squares where one array is the transpose of another.
#pragma once

#include <cstddef>
#include <span>

#include "kernels/function_ref.h"
#include "kernels/index.h"
#include "kernels/workers.h"

namespace wick::moves {

inline constexpr int kMaxArrays = 12;

// Where a rectangle of elements lies. Steps are in bytes, and 0 repeats an element.
struct Patch {
  Patch() = default;
  Patch(const void* data, Index row_step, Index column_step)
      : data(static_cast<std::byte*>(const_cast<void*>(data))), row_step(row_step), column_step(column_step) {}

  Patch transposed() const { return {data, column_step, row_step}; }

  std::byte* data;
  Index row_step;
  Index column_step;
};

// The same rectangle in each array.
struct Patches {
  Index rows;
  Index columns;
  Patch of[kMaxArrays];
};

class PatchLoop {
 public:
  explicit PatchLoop(std::span<const Index> shape);

  // Adds the next array. `sizes` must broadcast to the loop's shape; `strides` count elements.
  void add(const void* data, Index element_size, std::span<const Index> sizes, const Index* strides);

  // Call this once. Columns run along the first array's memory, and a rectangle has at most `capacity` elements.
  void run(Workers workers, Index capacity, Index element_cost, FunctionRef<void(const Patches&)> body);

 private:
  struct Dimension {
    Index size;
    Index step[kMaxArrays];
  };

  void merge_dimensions();
  bool find_transposition();
  void visit(Index begin, Index end, FunctionRef<void(const Patches&)> body) const;

  int rank_;
  int arrays_ = 0;
  std::byte* data_[kMaxArrays];
  Dimension dimensions_[kMaxRank];  // Innermost first: columns, rows and the rest.
  Index rows_ = 0;                  // Of a whole rectangle.
  Index columns_ = 0;
};

}  // namespace wick::moves
