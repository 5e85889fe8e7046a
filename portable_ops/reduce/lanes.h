// The driver for operators that work on one whole lane at a time: scans, softmax, sorting, and, with a plane as the
// lane, pooling. The operator sees contiguous arrays of compute types. Strides, casts and threads are handled here.
#pragma once

#include <cstdint>

#include "kernels/function_ref.h"
#include "kernels/strided.h"
#include "portable_ops/reduce/operands.h"
#include "runtime/context.h"
#include "runtime/tensor.h"

namespace wick::ops {

// One lane of each operand, inputs first, in the compute type of the operand's own dtype.
struct LaneSet {
  template <class T>
  T* get(int operand) const {
    return static_cast<T*>(data[operand]);
  }

  void* data[kMaxOperands];
  int worker;
};

// Calls `body` on every lane along `dim`, which counts from 0. The operands' shapes must agree in all other dimensions.
// `element_cost` is the rough number of operations for each element of the longest lane.
Status for_each_lane(Context& ctx, int dim, Operands inputs, Operands outputs, Index element_cost,
                     FunctionRef<void(const LaneSet&)> body);

// The scratch that for_each_lane needs for these operands, which is none for contiguous lanes of a compute type.
// `dim` is as the file gives it.
void reserve_lanes(Needs& needs, int64_t dim, Operands operands);

// The size of a dimension as the file gives it: 1 for rank 0, and also if it is out of range.
Index lane_length(const Tensor& tensor, int64_t dim);

// A row-major tensor as a matrix, each of whose rows holds the last `row_rank` dimensions.
View rows_of(const Tensor& tensor, int64_t row_rank);
void reserve_rows(Needs& needs, int64_t row_rank, Operands operands);

}  // namespace wick::ops
