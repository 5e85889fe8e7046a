// The untyped driver under every operator that takes any strides: it walks several arrays of one shape together.
#pragma once

#include <cstddef>
#include <span>

#include "kernels/function_ref.h"
#include "kernels/index.h"
#include "kernels/workers.h"

namespace wick {

inline constexpr int kMaxOperands = 5;

// A stretch of `count` elements along one dimension, in each operand.
struct Run {
  Index count;
  std::byte* data[kMaxOperands];
  Index step[kMaxOperands];  // In bytes; 0 where the operand is broadcast.
  int worker;

  template <class T>
  T& at(int operand, Index i) const {
    return *reinterpret_cast<T*>(data[operand] + i * step[operand]);
  }
};

class StridedLoop {
 public:
  explicit StridedLoop(std::span<const Index> shape);

  // Adds the next operand. `sizes` must broadcast to the loop's shape; `strides` count elements.
  StridedLoop& add(const void* data, Index element_size, std::span<const Index> sizes, const Index* strides);

  // Visits the elements in row-major order, on the calling thread.
  void run_in_order(FunctionRef<void(const Run&)> body);

  // Visits the elements in the order that suits the first operand's memory, on several threads if that pays.
  void run(Workers workers, Index element_cost, FunctionRef<void(const Run&)> body);

 private:
  struct Dimension {
    Index size;
    Index step[kMaxOperands];
  };

  void sort_dimensions();
  Index merge_dimensions();
  void visit(Index begin, Index end, int worker, FunctionRef<void(const Run&)> body) const;

  int rank_;
  int operands_ = 0;
  std::byte* data_[kMaxOperands] = {};
  Dimension dimensions_[kMaxRank];  // Innermost first.
};

// Copies `run.count` elements of the given size from operand 1 to operand 0.
void copy_run(const Run& run, Index element_size);

}  // namespace wick
