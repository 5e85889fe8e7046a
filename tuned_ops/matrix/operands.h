// What the tuned products share: tensors as matrices, and scratch.
#pragma once

#include <initializer_list>

#include "kernels/gemm/gemm.h"
#include "runtime/operator.h"

namespace wick::tuned {

// Nulls are skipped.
bool all_float32(std::initializer_list<const Tensor*> tensors);

// Counted from the end, where 1 is the last. As in broadcasting, a missing dimension has size 1, and size 1 stride 0.
Index size_from_end(const Tensor& tensor, int back);
Index stride_from_end(const Tensor& tensor, int back);

// The last two dimensions, which repeat where they have size 1.
Matrix broadcast_matrix(const Tensor& tensor);
// The last two dimensions. Where one has size 1, it counts as contiguous.
Matrix matrix_of(const Tensor& tensor);

void reserve_product(Needs& needs, Index depth, Index columns);
// Computes `count` products of the same sizes on all threads. `adjust` turns a copy of `first` into the one asked for.
Status multiply_all(Context& ctx, const Gemm& first, Index count, FunctionRef<void(Index, Gemm&)> adjust);

}  // namespace wick::tuned
