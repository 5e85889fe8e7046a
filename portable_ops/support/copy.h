// Walking tensors of any strides, and the two things that most operators do with that: copy and fill.
#pragma once

#include <initializer_list>

#include "kernels/strided.h"
#include "portable_ops/support/convert.h"
#include "runtime/context.h"
#include "runtime/tensor.h"
#include "runtime/value.h"

namespace wick::ops {

// A loop over `shape`, to which every operand must broadcast.
StridedLoop loop_over(Shape shape, std::initializer_list<const Tensor*> operands);

// Operand number `operand` of a run, which came from `tensor`.
inline Lane lane_of(const Run& run, int operand, const Tensor& tensor) {
  return {tensor.dtype(), run.data[operand], run.step[operand]};
}

// Broadcasts and casts `from` into `to`, which keeps its shape. `to` is constant so that it can be a temporary View.
Status copy_into(Context& ctx, const Tensor& to, const Tensor& from);

// Resizes `out` to the shape of `from`, and copies.
Status assign(Context& ctx, Tensor& out, const Tensor& from);

Status fill(Context& ctx, const Tensor& to, Scalar value);

}  // namespace wick::ops
