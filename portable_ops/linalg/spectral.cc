// Eigenvalues of Hermitian matrices, singular values, and the pseudo-inverse that comes of them.
#include <cmath>
#include <limits>
#include <optional>
#include <string_view>

#include "kernels/linalg/jacobi.h"
#include "portable_ops/linalg/stack.h"
#include "portable_ops/support/promotion.h"
#include "runtime/operator.h"

namespace wick::ops {
namespace {

using linalg::Matrix;

Status check_finite(Context& ctx, const Stack& a) {
  for (const double part : std::span(a.data<double>(), a.nbytes() / sizeof(double))) {
    WICK_CHECK(ctx, std::isfinite(part), "a matrix that holds {} cannot be decomposed", part);
  }
  return Status::kOk;
}

void mirror(Context& ctx, Stack& a, bool upper) {
  for_each_matrix(ctx, a, [&](auto matrix, Index) { linalg::make_hermitian(matrix.transposed(upper)); });
}

struct Svd {
  // Destroys `a`. Vectors are computed if `u` and `vh` have been made.
  Status compute(Context& ctx, Stack& a) {
    WICK_TRY(check_finite(ctx, a));
    Stack spare;
    WICK_TRY(values.make(ctx, ScalarType::kFloat64, batch_with(a, diagonal_of(a))));
    WICK_TRY(spare.make(ctx, a.dtype(), values.sizes()));
    for_each_matrix(ctx, a, [&]<class T>(Matrix<T> matrix, Index i) {
      linalg::decompose_singular(matrix, values.vector<double>(i), u.matrix<T>(i), vh.matrix<T>(i), spare.vector<T>(i));
    });
    return Status::kOk;
  }

  Stack u;
  Stack values;
  Stack vh;
};

void reserve_svd(Needs& needs, const Tensor& a, const Tensor& u, const Tensor& vh) {
  reserve_stacks(needs, {&a, &u, &vh});
  needs.scratch<double>(count_diagonal_elements(a));
  needs.scratch<Complex128>(count_diagonal_elements(a));
}

// A tolerance for each matrix of `a`.
Status load_tolerances(Context& ctx, const Tensor& a, const Tensor* given, double otherwise, Stack& tolerances) {
  WICK_TRY(tolerances.make(ctx, ScalarType::kFloat64, batch_of(a)));
  if (given == nullptr) return fill(ctx, tolerances, otherwise);
  WICK_TRY(check_dtype(ctx, "a tolerance", *given, kReals));
  View broadcast(*given);
  while (broadcast.rank() > tolerances.rank() && broadcast.size(0) == 1) broadcast.remove(0);
  return copy_into(ctx, tolerances, broadcast);
}

// inverse = V diag(1 / values) Uᴴ, over the values above `cutoff`.
template <class T>
void invert(Matrix<T> u, const double* values, Matrix<T> vh, double cutoff, Matrix<T> inverse) {
  Index rank = 0;
  while (rank < u.columns && values[rank] > cutoff) ++rank;
  vh.update([&](Index k, Index, T value) { return k < rank ? value / values[k] : value; });
  inverse.update([&](Index i, Index j, const T&) {
    T sum = 0;
    for (Index k = 0; k < rank; ++k) sum += vh(k, i) * u(j, k);
    return linalg::conjugate(sum);
  });
}

void prepare_eigh(Needs& needs, const Tensor& a, std::string_view, bool, const Tensor& values, const Tensor& vectors) {
  reserve_stacks(needs, {&a, &values, &vectors});
}

void prepare_svd(Needs& needs, const Tensor& a, bool, bool, std::optional<std::string_view>, const Tensor& u,
                 const Tensor&, const Tensor& vh) {
  reserve_svd(needs, a, u, vh);
}

void prepare_pinv(Needs& needs, const Tensor& a) {
  reserve_svd(needs, a, a, a);
  needs.scratch<double>(count_matrices(a));
  needs.scratch<double>(count_matrices(a));
}

}  // namespace

Status linalg_eigh(Context& ctx, const Tensor& a, std::string_view triangle, bool wants_vectors, Tensor& values_out,
                   Tensor& vectors_out) {
  WICK_TRY(check_square(ctx, a));
  const bool upper = triangle == "U" || triangle == "u";
  WICK_CHECK(ctx, upper || triangle == "L" || triangle == "l", "UPLO must be L or U, but is {}", triangle);
  Stack matrices;
  Stack values;
  Stack vectors;
  WICK_TRY(matrices.load(ctx, a));
  mirror(ctx, matrices, upper);
  WICK_TRY(check_finite(ctx, matrices));
  WICK_TRY(values.make_for(ctx, values_out, ScalarType::kFloat64, batch_with(a, rows_of(a))));
  if (wants_vectors) WICK_TRY(vectors.make_for(ctx, vectors_out, matrices.dtype(), a.sizes()));
  for_each_matrix(ctx, matrices, [&]<class T>(Matrix<T> matrix, Index i) {
    linalg::decompose_hermitian(matrix, values.vector<double>(i), vectors.matrix<T>(i));
  });
  if (wants_vectors) WICK_TRY(copy_into(ctx, vectors_out, vectors));
  return copy_into(ctx, values_out, values);
}
WICK_OP(linalg_eigh, "aten::_linalg_eigh.eigenvalues", prepare_eigh);

Status linalg_svd(Context& ctx, const Tensor& a, bool full, bool wants_vectors, std::optional<std::string_view> driver,
                  Tensor& u, Tensor& values, Tensor& vh) {
  WICK_TRY(check_matrices(ctx, a));
  WICK_CHECK(ctx, !driver, "driver {} is for CUDA only", *driver);
  Stack matrices;
  Svd svd;
  WICK_TRY(matrices.load(ctx, a));
  if (wants_vectors) {
    WICK_TRY(svd.u.make_for(ctx, u, matrices.dtype(), batch_with(a, rows_of(a), full ? rows_of(a) : diagonal_of(a))));
    WICK_TRY(svd.vh.make_for(ctx, vh, matrices.dtype(),
                             batch_with(a, full ? columns_of(a) : diagonal_of(a), columns_of(a))));
  }
  WICK_TRY(svd.compute(ctx, matrices));
  if (wants_vectors) {
    WICK_TRY(copy_into(ctx, u, svd.u));
    WICK_TRY(copy_into(ctx, vh, svd.vh));
  }
  return assign(ctx, values, svd.values);
}
WICK_OP(linalg_svd, "aten::_linalg_svd.U", prepare_svd);

Status linalg_pinv(Context& ctx, const Tensor& a, const Tensor* atol, const Tensor* rtol, bool hermitian, Tensor& out) {
  WICK_TRY(hermitian ? check_square(ctx, a) : check_matrices(ctx, a));
  WICK_TRY(out.resize(batch_with(a, columns_of(a), rows_of(a)), ctx.error));
  if (a.numel() == 0) return Status::kOk;
  const double epsilon = to_real(a.dtype()) == ScalarType::kFloat32 ? std::numeric_limits<float>::epsilon()
                                                                    : std::numeric_limits<double>::epsilon();
  Stack absolute;
  Stack relative;
  WICK_TRY(load_tolerances(ctx, a, atol, 0, absolute));
  WICK_TRY(load_tolerances(ctx, a, rtol, epsilon * static_cast<double>(std::max(rows_of(a), columns_of(a))), relative));

  Stack matrices;
  Svd svd;
  WICK_TRY(matrices.load(ctx, a));
  if (hermitian) mirror(ctx, matrices, false);
  WICK_TRY(svd.u.make(ctx, matrices.dtype(), batch_with(a, rows_of(a), diagonal_of(a))));
  WICK_TRY(svd.vh.make(ctx, matrices.dtype(), batch_with(a, diagonal_of(a), columns_of(a))));
  WICK_TRY(svd.compute(ctx, matrices));
  for_each_matrix(ctx, matrices, [&]<class T>(Matrix<T> matrix, Index i) {
    const double* const values = svd.values.vector<double>(i);
    double cutoff = absolute.data<double>()[i];
    // A positive atol switches the default rtol off.
    if (rtol != nullptr || cutoff <= 0) cutoff = std::max(cutoff, relative.data<double>()[i] * values[0]);
    invert(svd.u.matrix<T>(i), values, svd.vh.matrix<T>(i), cutoff, matrix.transposed());
  });
  return copy_into(ctx, out, matrices.transpose(a.rank() - 2, a.rank() - 1));
}
WICK_OP(linalg_pinv, "aten::linalg_pinv.atol_rtol_tensor_out", prepare_pinv);

}  // namespace wick::ops
