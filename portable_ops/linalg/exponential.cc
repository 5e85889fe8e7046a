// The matrix exponential.
#include "kernels/linalg/exponential.h"

#include "portable_ops/linalg/stack.h"
#include "runtime/operator.h"

namespace wick::ops {
namespace {

void prepare_matrix_exp(Needs& needs, const Tensor& a) { reserve_stacks(needs, {&a, &a, &a}); }

}  // namespace

Status linalg_matrix_exp(Context& ctx, const Tensor& a, Tensor& out) {
  WICK_TRY(check_square(ctx, a, kLinalgDtypes | ScalarType::kFloat16 | ScalarType::kBFloat16));
  Stack exponents;
  Stack spare;
  Stack results;
  WICK_TRY(exponents.load(ctx, a));
  WICK_TRY(spare.make(ctx, exponents.dtype(), a.sizes()));
  WICK_TRY(results.make_for(ctx, out, exponents.dtype(), a.sizes()));
  for_each_matrix(ctx, exponents, [&]<class T>(linalg::Matrix<T> matrix, Index i) {
    linalg::exponentiate(matrix, spare.matrix<T>(i), results.matrix<T>(i));
  });
  return copy_into(ctx, out, results);
}
WICK_OP(linalg_matrix_exp, "aten::linalg_matrix_exp.out", prepare_matrix_exp);

}  // namespace wick::ops
