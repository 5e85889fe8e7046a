// What all linear algebra operators do around their kernels: check operands, copy them into scratch in double
// precision, and walk through a batch.
#pragma once

#include <cstdint>
#include <initializer_list>

#include "kernels/linalg/matrix.h"
#include "portable_ops/support/copy.h"
#include "portable_ops/support/shapes.h"
#include "runtime/context.h"

namespace wick::ops {

inline constexpr DtypeSet kLinalgDtypes =
    ScalarType::kFloat32 | ScalarType::kFloat64 | ScalarType::kComplex64 | ScalarType::kComplex128;

constexpr ScalarType working_type(ScalarType dtype) {
  return kComplexes.has(dtype) ? ScalarType::kComplex128 : ScalarType::kFloat64;
}

// These take a tensor of rank 2 or more.
inline Index rows_of(const Tensor& a) { return a.size(a.rank() - 2); }
inline Index columns_of(const Tensor& a) { return a.size(a.rank() - 1); }
inline Index diagonal_of(const Tensor& a) { return std::min(rows_of(a), columns_of(a)); }
inline Shape batch_of(const Tensor& a) { return a.sizes().first(a.rank() - 2); }
inline Dims batch_with(const Tensor& a, Index length) { return Dims(batch_of(a)).push_back(length); }
inline Dims batch_with(const Tensor& a, Index rows, Index columns) { return batch_with(a, rows).push_back(columns); }

// A row-major tensor in scratch: a batch of matrices, vectors or numbers. One that was never made has empty items.
class Stack : public View {
 public:
  Status make(Context& ctx, ScalarType dtype, Shape shape);
  // Makes one for a result, and resizes `out`, which it is later assigned to.
  Status make_for(Context& ctx, Tensor& out, ScalarType dtype, Shape shape);
  // Makes a copy of `tensor` in its working type.
  Status load(Context& ctx, const Tensor& tensor);

  template <class T>
  linalg::Matrix<T> matrix(Index i) {
    if (rank() < 2) return {};
    return {data<T>() + i * rows_of(*this) * columns_of(*this), rows_of(*this), columns_of(*this)};
  }
  template <class T>
  T* vector(Index i) {
    return rank() < 1 ? nullptr : data<T>() + i * size(rank() - 1);
  }
};

// For prepare: room for Stacks with the sizes of these tensors, in the working type of the first.
void reserve_stacks(Needs& needs, std::initializer_list<const Tensor*> tensors);
// Also for prepare, so `a` may have any rank.
int64_t count_matrices(const Tensor& a);
int64_t count_diagonal_elements(const Tensor& a);

Status check_matrices(Context& ctx, const Tensor& a, DtypeSet dtypes = kLinalgDtypes);
Status check_square(Context& ctx, const Tensor& a, DtypeSet dtypes = kLinalgDtypes);

// Starts on A X = B, or X A = B if not `left`: `x` becomes B, broadcast against A, and `out` is resized to match.
Status start_solving(Context& ctx, const Tensor& a, const Tensor& b, bool left, Tensor& out, Stack& x);

// The number of the matrix in `a` that broadcasts to matrix `i` in `x`.
Index broadcast_source(const Tensor& a, const Tensor& x, Index i);

// Refuses the first matrix whose LAPACK status is not 0. `problem` is followed by that status.
Status check_statuses(Context& ctx, const Stack& statuses, const char* problem);

// Calls `body(i)` for each matrix of `a`, on several threads.
void for_each_index(Context& ctx, const Tensor& a, FunctionRef<void(Index)> body);

// Calls `body(matrix, i)` with each linalg::Matrix of `a`.
template <class Body>
void for_each_matrix(Context& ctx, Stack& a, const Body& body) {
  for_each_index(ctx, a, [&](Index i) {
    if (a.dtype() == ScalarType::kFloat64) {
      body(a.matrix<double>(i), i);
    } else if constexpr (kBuiltDtypes.has(ScalarType::kComplex128)) {
      body(a.matrix<Complex128>(i), i);
    }
  });
}

}  // namespace wick::ops
