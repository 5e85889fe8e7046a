// For operators of your own. One function and one line declare one; docs/custom-operators.md walks through the rest.
//
//   wick::Status twice(wick::Context& ctx, const wick::Tensor& x, wick::Tensor& out) {
//     WICK_CHECK(ctx, x.dtype() == wick::ScalarType::kFloat32 && out.dtype() == x.dtype(), "x is {}", x.dtype());
//     WICK_TRY(out.resize(x.sizes(), ctx.error));
//     for (wick::Index i = 0; i < x.numel(); ++i) out.data<float>()[i] = 2 * x.data<float>()[i];
//     return wick::Status::kOk;
//   }
//   WICK_DENSE_OP(twice, "mine::twice.out");
//
// Only these names are stable, as source code. Whatever else the headers below declare may change in any release.
//
//   WICK_DENSE_OP, WICK_CHECK, WICK_TRY
//   Status::kOk, Index, Shape, ScalarType
//   Tensor      dtype, rank, sizes, size, numel, data, resize
//   Scalar      is_double, to
//   IntList     size, operator[], begin, end
//   DoubleList, BoolList
//   Context     error (to pass to resize), scratch, workers.for_ranges
//   Needs       scratch
#pragma once

#include "portable_ops/support/dense.h"

// Operators declared with these get tensors in any dim order, and one that overlooked the strides would be wrong only
// for some files. WICK_DENSE_OP always gives row-major tensors.
#undef WICK_OP
#undef WICK_OP_AS

// Such an operator may do more than write its outputs, so it runs at each call, in its turn.
#undef WICK_DENSE_OP_AS
#define WICK_DENSE_OP_AS(id, name, ...) \
  WICK_OP_RECORD(id) = ::wick::impure(::wick::ops::DenseOperator<__VA_ARGS__>::named(name))
