// The LU factorization, and what comes of it: general solutions, inverses and determinants.
#include <cmath>

#include "kernels/linalg/triangular.h"
#include "portable_ops/linalg/stack.h"
#include "runtime/operator.h"

namespace wick::ops {
namespace {

using linalg::Matrix;

struct Factors {
  Status compute(Context& ctx, const Tensor& a, bool check_errors = false) {
    WICK_TRY(lu.load(ctx, a));
    WICK_TRY(pivots.make(ctx, ScalarType::kInt32, batch_with(a, diagonal_of(a))));
    WICK_TRY(statuses.make(ctx, ScalarType::kInt32, batch_of(a)));
    for_each_matrix(ctx, lu, [&](auto matrix, Index i) {
      statuses.data<int32_t>()[i] = linalg::factor_lu(matrix, pivots.vector<int32_t>(i));
    });
    return check_errors ? check_statuses(ctx, statuses, "is singular: it has a zero for pivot") : Status::kOk;
  }

  Status load_pivots(Context& ctx, const Tensor& given_lu, const Tensor& given) {
    WICK_TRY(check_dtype(ctx, "the pivots", given, ScalarType::kInt32));
    WICK_CHECK(ctx, same_shape(given.sizes(), batch_with(given_lu, diagonal_of(given_lu))),
               "pivots {} do not belong to factors {}", given.sizes(), given_lu.sizes());
    WICK_TRY(pivots.make(ctx, ScalarType::kInt32, given.sizes()));
    WICK_TRY(copy_into(ctx, pivots, given));
    for (const int32_t pivot : std::span(pivots.data<int32_t>(), pivots.numel())) {
      WICK_CHECK(ctx, pivot >= 1 && pivot <= rows_of(given_lu), "pivot {} is not from 1 to {}", pivot,
                 rows_of(given_lu));
    }
    return Status::kOk;
  }

  Status store(Context& ctx, Tensor& lu_out, Tensor& pivots_out) const {
    WICK_TRY(assign(ctx, lu_out, lu));
    return assign(ctx, pivots_out, pivots);
  }

  // X A = B is Aᵀ Xᵀ = Bᵀ.
  void solve(Context& ctx, bool left, bool adjoint, Stack& x) {
    for_each_matrix(ctx, x, [&]<class T>(Matrix<T> b, Index i) {
      const Index source = broadcast_source(lu, x, i);
      linalg::solve_lu(lu.matrix<T>(source), pivots.vector<int32_t>(source), adjoint == left, adjoint,
                       b.transposed(!left));
    });
  }

  // Diagonal element k of U in matrix i, negated if that step swapped rows. Their product is the determinant.
  template <class T>
  T signed_pivot(Index i, Index k) {
    const T pivot = lu.matrix<T>(i)(k, k);
    return pivots.vector<int32_t>(i)[k] == k + 1 ? pivot : -pivot;
  }

  Status unpack_permutation(Context& ctx, const Tensor& a, Tensor& out) {
    Stack p;
    WICK_TRY(p.make_for(ctx, out, working_type(a.dtype()), batch_with(a, rows_of(a), rows_of(a))));
    for_each_matrix(ctx, p, [&](auto matrix, Index i) {
      matrix.set_identity();
      linalg::permute_rows(pivots.vector<int32_t>(i), diagonal_of(a), false, matrix);
    });
    return copy_into(ctx, out, p);
  }

  Stack lu;
  Stack pivots;
  Stack statuses;
};

Status unpack_triangle(Context ctx, const Tensor& lu, bool upper, Tensor& out) {
  Stack triangle;
  WICK_TRY(triangle.load(ctx, View(lu).narrow(lu.rank() - (upper ? 2 : 1), 0, diagonal_of(lu))));
  for_each_matrix(ctx, triangle, [&](auto matrix, Index) {
    matrix.transposed(!upper).zero_below_diagonal();
    for (Index k = 0; !upper && k < matrix.columns; ++k) matrix(k, k) = 1;
  });
  return assign(ctx, out, triangle);
}

Status unpack_triangles(Context& ctx, const Tensor& lu, Tensor& l, Tensor& u) {
  WICK_TRY(unpack_triangle(ctx, lu, false, l));
  return unpack_triangle(ctx, lu, true, u);
}

Status check_pivoting(Context& ctx, const Tensor& a, bool pivot) {
  WICK_CHECK(ctx, pivot, "pivot must be True, as for PyTorch on a CPU");
  return check_matrices(ctx, a);
}

void prepare_factors(Needs& needs, const Tensor& a) {
  reserve_stacks(needs, {&a});
  needs.scratch<int32_t>(count_diagonal_elements(a));
  needs.scratch<int32_t>(count_matrices(a));
}

void prepare_lu(Needs& needs, const Tensor& a, bool, const Tensor& p) {
  prepare_factors(needs, a);
  reserve_stacks(needs, {&a, &p});
}

void prepare_lu_unpack(Needs& needs, const Tensor& lu, const Tensor&, bool, bool, const Tensor& p) {
  needs.scratch<int32_t>(count_diagonal_elements(lu));
  reserve_stacks(needs, {&lu, &p});
}

void prepare_lu_solve(Needs& needs, const Tensor& lu, const Tensor&, const Tensor&, bool, bool, const Tensor& out) {
  prepare_factors(needs, lu);
  reserve_stacks(needs, {&out});
}

void prepare_solve(Needs& needs, const Tensor& a, const Tensor&, bool, bool, const Tensor& out) {
  prepare_factors(needs, a);
  reserve_stacks(needs, {&out});
}

void prepare_inverse(Needs& needs, const Tensor& a) {
  prepare_factors(needs, a);
  reserve_stacks(needs, {&a});
}

void prepare_determinant(Needs& needs, const Tensor& a, const Tensor& out) {
  prepare_factors(needs, a);
  reserve_stacks(needs, {&out, &out});
}

}  // namespace

Status linalg_lu_factor_ex(Context& ctx, const Tensor& a, bool pivot, bool check_errors, Tensor& lu, Tensor& pivots,
                           Tensor& info) {
  WICK_TRY(check_pivoting(ctx, a, pivot));
  Factors factors;
  WICK_TRY(factors.compute(ctx, a, check_errors));
  WICK_TRY(factors.store(ctx, lu, pivots));
  return assign(ctx, info, factors.statuses);
}
WICK_OP(linalg_lu_factor_ex, "aten::linalg_lu_factor_ex.out", prepare_factors);

Status linalg_lu(Context& ctx, const Tensor& a, bool pivot, Tensor& p, Tensor& l, Tensor& u) {
  WICK_TRY(check_pivoting(ctx, a, pivot));
  Factors factors;
  WICK_TRY(factors.compute(ctx, a));
  WICK_TRY(factors.unpack_permutation(ctx, a, p));
  return unpack_triangles(ctx, factors.lu, l, u);
}
WICK_OP(linalg_lu, "aten::linalg_lu.out", prepare_lu);

Status lu_unpack(Context& ctx, const Tensor& lu, const Tensor& pivots, bool unpack_data, bool unpack_pivots, Tensor& p,
                 Tensor& l, Tensor& u) {
  WICK_TRY(check_matrices(ctx, lu, kInexact));
  if (unpack_pivots) {
    Factors factors;
    WICK_TRY(factors.load_pivots(ctx, lu, pivots));
    WICK_TRY(factors.unpack_permutation(ctx, lu, p));
  }
  return unpack_data ? unpack_triangles(ctx, lu, l, u) : Status::kOk;
}
WICK_OP(lu_unpack, "aten::lu_unpack.out", prepare_lu_unpack);

Status linalg_lu_solve(Context& ctx, const Tensor& lu, const Tensor& pivots, const Tensor& b, bool left, bool adjoint,
                       Tensor& out) {
  Stack x;
  Factors factors;
  WICK_TRY(start_solving(ctx, lu, b, left, out, x));
  WICK_TRY(factors.lu.load(ctx, lu));
  WICK_TRY(factors.load_pivots(ctx, lu, pivots));
  factors.solve(ctx, left, adjoint, x);
  return copy_into(ctx, out, x);
}
WICK_OP(linalg_lu_solve, "aten::linalg_lu_solve.out", prepare_lu_solve);

Status linalg_solve_ex(Context& ctx, const Tensor& a, const Tensor& b, bool left, bool check_errors, Tensor& out,
                       Tensor& lu, Tensor& pivots, Tensor& info) {
  WICK_TRY(check_square(ctx, a));
  const Shape one_per_row = a.sizes().first(a.rank() - 1);
  const bool vectors = b.rank() == 1 || same_shape(b.sizes(), one_per_row);
  WICK_CHECK(ctx, left || !vectors, "X A = B takes matrices, but B {} is vectors for A {}", b.sizes(), a.sizes());
  Stack x;
  View columns;
  if (vectors) {
    WICK_TRY(out.resize(one_per_row, ctx.error));
    columns = View(out).insert(out.rank());
  }
  WICK_TRY(vectors ? start_solving(ctx, a, View(b).insert(b.rank()), left, columns, x)
                   : start_solving(ctx, a, b, left, out, x));
  Factors factors;
  WICK_TRY(factors.compute(ctx, a, check_errors));
  factors.solve(ctx, left, false, x);
  WICK_TRY(copy_into(ctx, vectors ? columns : out, x));
  WICK_TRY(factors.store(ctx, lu, pivots));
  return assign(ctx, info, factors.statuses);
}
WICK_OP(linalg_solve_ex, "aten::_linalg_solve_ex.result", prepare_solve);

Status linalg_inv_ex(Context& ctx, const Tensor& a, bool check_errors, Tensor& out, Tensor& info) {
  WICK_TRY(check_square(ctx, a));
  Factors factors;
  Stack inverse;
  WICK_TRY(factors.compute(ctx, a, check_errors));
  WICK_TRY(inverse.make_for(ctx, out, factors.lu.dtype(), a.sizes()));
  for_each_matrix(ctx, inverse, [](auto matrix, Index) { matrix.set_identity(); });
  factors.solve(ctx, true, false, inverse);
  WICK_TRY(copy_into(ctx, out, inverse));
  return assign(ctx, info, factors.statuses);
}
WICK_OP(linalg_inv_ex, "aten::linalg_inv_ex.inverse", prepare_inverse);

Status linalg_det(Context& ctx, const Tensor& a, Tensor& out, Tensor& lu, Tensor& pivots) {
  WICK_TRY(check_square(ctx, a));
  Factors factors;
  Stack determinants;
  WICK_TRY(factors.compute(ctx, a));
  WICK_TRY(determinants.make_for(ctx, out, factors.lu.dtype(), batch_of(a)));
  for_each_matrix(ctx, factors.lu, [&]<class T>(Matrix<T> matrix, Index i) {
    T product = 1;
    for (Index k = 0; k < matrix.rows; ++k) product *= factors.signed_pivot<T>(i, k);
    determinants.data<T>()[i] = product;
  });
  WICK_TRY(copy_into(ctx, out, determinants));
  return factors.store(ctx, lu, pivots);
}
WICK_OP(linalg_det, "aten::_linalg_det.result", prepare_determinant);

Status linalg_slogdet(Context& ctx, const Tensor& a, Tensor& sign_out, Tensor& log_out, Tensor& lu, Tensor& pivots) {
  WICK_TRY(check_square(ctx, a));
  Factors factors;
  Stack signs;
  Stack logs;
  WICK_TRY(factors.compute(ctx, a));
  WICK_TRY(signs.make_for(ctx, sign_out, factors.lu.dtype(), batch_of(a)));
  WICK_TRY(logs.make_for(ctx, log_out, ScalarType::kFloat64, batch_of(a)));
  for_each_matrix(ctx, factors.lu, [&]<class T>(Matrix<T> matrix, Index i) {
    T& sign = signs.data<T>()[i] = 1;
    double& log = logs.data<double>()[i] = 0;
    for (Index k = 0; k < matrix.rows; ++k) {
      const T pivot = factors.signed_pivot<T>(i, k);
      if constexpr (ComplexNumber<T>) {
        sign *= pivot == T{} ? T{} : pivot / std::abs(pivot);
      } else {
        sign *= pivot > 0 ? 1 : pivot < 0 ? -1 : 0;
      }
      log += std::log(std::abs(pivot));
    }
  });
  WICK_TRY(copy_into(ctx, sign_out, signs));
  WICK_TRY(copy_into(ctx, log_out, logs));
  return factors.store(ctx, lu, pivots);
}
WICK_OP(linalg_slogdet, "aten::_linalg_slogdet.sign", prepare_determinant);

}  // namespace wick::ops
