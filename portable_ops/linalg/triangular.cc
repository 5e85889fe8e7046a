// Triangular systems, and the Cholesky factorization with its solutions and inverses.
#include "kernels/linalg/triangular.h"

#include "portable_ops/linalg/stack.h"
#include "runtime/operator.h"

namespace wick::ops {
namespace {

using linalg::Matrix;

// Calls `solve(a, b)` on each pair of matrices, and stores what it leaves in b.
template <class Solve>
Status solve_each(Context& ctx, const Tensor& a, const Tensor& b, bool left, Tensor& out, const Solve& solve) {
  Stack coefficients;
  Stack x;
  WICK_TRY(start_solving(ctx, a, b, left, out, x));
  WICK_TRY(coefficients.load(ctx, a));
  for_each_matrix(ctx, x, [&]<class T>(Matrix<T> matrix, Index i) {
    solve(coefficients.matrix<T>(broadcast_source(a, x, i)), matrix.transposed(!left));
  });
  return copy_into(ctx, out, x);
}

Status solve_triangles(Context& ctx, const Tensor& a, linalg::Triangle triangle, const Tensor& b, bool left,
                       Tensor& out) {
  return solve_each(ctx, a, b, left, out,
                    [&](auto coefficients, auto x) { linalg::solve_triangular(coefficients, triangle, x); });
}

void prepare_solve_triangular(Needs& needs, const Tensor& a, const Tensor&, bool, bool, bool, const Tensor& out) {
  reserve_stacks(needs, {&a, &out});
}

void prepare_triangular_solve(Needs& needs, const Tensor&, const Tensor& a, bool, bool, bool, const Tensor& out) {
  reserve_stacks(needs, {&a, &out});
}

void prepare_cholesky(Needs& needs, const Tensor& a) {
  reserve_stacks(needs, {&a});
  needs.scratch<int32_t>(count_matrices(a));
}

void prepare_cholesky_solve(Needs& needs, const Tensor&, const Tensor& factor, bool, const Tensor& out) {
  reserve_stacks(needs, {&factor, &out});
}

void prepare_cholesky_inverse(Needs& needs, const Tensor& factor) {
  prepare_cholesky(needs, factor);
  reserve_stacks(needs, {&factor});
}

}  // namespace

Status linalg_solve_triangular(Context& ctx, const Tensor& a, const Tensor& b, bool upper, bool left,
                               bool unit_diagonal, Tensor& out) {
  return solve_triangles(ctx, a, {upper, unit_diagonal, !left}, b, left, out);
}
WICK_OP(linalg_solve_triangular, "aten::linalg_solve_triangular.out", prepare_solve_triangular);

Status triangular_solve(Context& ctx, const Tensor& b, const Tensor& a, bool upper, bool transposed, bool unit_diagonal,
                        Tensor& out, Tensor& a_copy) {
  WICK_TRY(solve_triangles(ctx, a, {upper, unit_diagonal, transposed}, b, true, out));
  WICK_TRY(a_copy.resize(batch_with(out, rows_of(a), rows_of(a)), ctx.error));
  return copy_into(ctx, a_copy, a);
}
WICK_OP(triangular_solve, "aten::triangular_solve.X", prepare_triangular_solve);

Status linalg_cholesky_ex(Context& ctx, const Tensor& a, bool upper, bool check_errors, Tensor& out, Tensor& info) {
  WICK_TRY(check_square(ctx, a));
  Stack factors;
  Stack statuses;
  WICK_TRY(factors.load(ctx, a));
  WICK_TRY(statuses.make(ctx, ScalarType::kInt32, batch_of(a)));
  for_each_matrix(ctx, factors, [&](auto matrix, Index i) {
    statuses.data<int32_t>()[i] = linalg::factor_cholesky(matrix.transposed(upper));
  });
  if (check_errors) WICK_TRY(check_statuses(ctx, statuses, "is not positive definite: see its leading minor of order"));
  WICK_TRY(assign(ctx, out, factors));
  return assign(ctx, info, statuses);
}
WICK_OP(linalg_cholesky_ex, "aten::linalg_cholesky_ex.L", prepare_cholesky);

Status cholesky_solve(Context& ctx, const Tensor& b, const Tensor& factor, bool upper, Tensor& out) {
  return solve_each(ctx, factor, b, true, out,
                    [&](auto triangle, auto x) { linalg::solve_cholesky(triangle, upper, x); });
}
WICK_OP(cholesky_solve, "aten::cholesky_solve.out", prepare_cholesky_solve);

Status cholesky_inverse(Context& ctx, const Tensor& factor, bool upper, Tensor& out) {
  WICK_TRY(check_square(ctx, factor));
  Stack factors;
  Stack inverses;
  Stack statuses;
  WICK_TRY(factors.load(ctx, factor));
  WICK_TRY(inverses.make_for(ctx, out, factors.dtype(), factor.sizes()));
  WICK_TRY(statuses.make(ctx, ScalarType::kInt32, batch_of(factor)));
  for_each_matrix(ctx, factors, [&]<class T>(Matrix<T> triangle, Index i) {
    int32_t& first_zero = statuses.data<int32_t>()[i] = 0;
    for (Index k = triangle.rows - 1; k >= 0; --k) {
      if (triangle(k, k) == T{}) first_zero = static_cast<int32_t>(k + 1);
    }
    inverses.matrix<T>(i).set_identity();
    linalg::solve_cholesky(triangle, upper, inverses.matrix<T>(i));
  });
  WICK_TRY(check_statuses(ctx, statuses, "is singular: it has a zero for diagonal element"));
  return copy_into(ctx, out, inverses);
}
WICK_OP(cholesky_inverse, "aten::cholesky_inverse.out", prepare_cholesky_inverse);

}  // namespace wick::ops
