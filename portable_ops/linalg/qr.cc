// The QR factorization.
#include "kernels/linalg/qr.h"

#include <string_view>

#include "portable_ops/linalg/stack.h"
#include "runtime/operator.h"

namespace wick::ops {
namespace {

void prepare_qr(Needs& needs, const Tensor& a, std::string_view, const Tensor& q) {
  reserve_stacks(needs, {&a, &q});
  needs.scratch<Complex128>(count_diagonal_elements(a));
}

}  // namespace

Status linalg_qr(Context& ctx, const Tensor& a, std::string_view mode, Tensor& q_out, Tensor& r_out) {
  WICK_TRY(check_matrices(ctx, a));
  WICK_CHECK(ctx, mode == "reduced" || mode == "complete" || mode == "r",
             "mode must be reduced, complete or r, but is {}", mode);
  const bool wants_q = mode != "r";
  const Index inner = mode == "complete" ? rows_of(a) : diagonal_of(a);
  Stack r;
  Stack taus;
  Stack q;
  WICK_TRY(r.load(ctx, a));
  WICK_TRY(taus.make(ctx, r.dtype(), batch_with(a, diagonal_of(a))));
  if (wants_q) WICK_TRY(q.make_for(ctx, q_out, r.dtype(), batch_with(a, rows_of(a), inner)));
  for_each_matrix(ctx, r, [&]<class T>(linalg::Matrix<T> matrix, Index i) {
    linalg::factor_qr(matrix, taus.vector<T>(i));
    linalg::form_q(matrix, taus.vector<T>(i), q.matrix<T>(i));
    matrix.zero_below_diagonal();
  });
  if (wants_q) WICK_TRY(copy_into(ctx, q_out, q));
  return assign(ctx, r_out, r.narrow(a.rank() - 2, 0, inner));
}
WICK_OP(linalg_qr, "aten::linalg_qr.out", prepare_qr);

}  // namespace wick::ops
