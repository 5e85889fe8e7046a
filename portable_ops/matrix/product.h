// The driver of matrix products and convolutions. It cuts the result into blocks for the threads, and brings the
// operands' blocks into scratch in the compute type, so that dtypes and strides never reach the inner loop.
#pragma once

#include <initializer_list>

#include "kernels/function_ref.h"
#include "kernels/matrix/multiply_add.h"
#include "portable_ops/matrix/blocks.h"
#include "runtime/context.h"
#include "runtime/value.h"

namespace wick::ops {

inline constexpr DtypeSet kProductDtypes = kCommonNumbers - kBools;

// Fills a block of the right operand, which need not exist anywhere as a whole.
using BlockLoader = FunctionRef<void(const Block&)>;

// out = alpha * left × right + beta * out. If beta is 0, `out` is not read.
struct Scaling {
  Scalar alpha = 1;
  Scalar beta = 0;
};

// Reserves enough for any number of products of at most these sizes.
void prepare_product(Needs& needs, ScalarType dtype, ProductSizes bounds);

// The caller has checked that the sizes fit together. The arithmetic is in the compute type of `out`.
Status multiply(Context ctx, const Matrices& out, const Matrices& left, BlockLoader right, Scaling scaling = {});
Status multiply(Context& ctx, const Matrices& out, const Matrices& left, const Matrices& right, Scaling scaling = {});

// Products do not promote. Nulls after the first are skipped.
Status check_same_dtype(Context& ctx, std::initializer_list<const Tensor*> operands);

// The product of the sizes from `first_dim` on: 1 if the tensor has no such dimension, as prepare must allow for.
Index size_from(const Tensor& tensor, int first_dim);

// Counted from the end, where 1 is the last. It too gives 1 for a missing dimension.
inline Index size_from_end(const Tensor& tensor, int back) {
  return tensor.rank() >= back ? tensor.size(tensor.rank() - back) : 1;
}

}  // namespace wick::ops
