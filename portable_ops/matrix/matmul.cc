// Products of matrices and vectors, with or without a scaled addend.
#include "portable_ops/matrix/product.h"
#include "portable_ops/support/copy.h"
#include "portable_ops/support/dense.h"
#include "portable_ops/support/shapes.h"
#include "runtime/operator.h"

namespace wick::ops {
namespace {

Status check_factors(Context& ctx, const Tensor& a, int a_rank, const Tensor& b, int b_rank) {
  WICK_CHECK(ctx, a.rank() == a_rank && b.rank() == b_rank, "the factors must have ranks {} and {}, but are {} and {}",
             a_rank, b_rank, a.sizes(), b.sizes());
  WICK_CHECK(ctx, a.size(a_rank - 1) == b.size(b_rank == 3 ? 1 : 0), "inner sizes differ: {} and {}", a.sizes(),
             b.sizes());
  WICK_CHECK(ctx, a_rank < 3 || a.size(0) == b.size(0), "batch sizes differ: {} and {}", a.sizes(), b.sizes());
  return Status::kOk;
}

// Resizes `out` and puts the addend in it, if there is one.
Status start_result(Context& ctx, const Tensor* addend, const Tensor& a, const Tensor& b, Shape shape, Tensor& out) {
  WICK_TRY(check_same_dtype(ctx, {&a, &b, addend, &out}));
  WICK_TRY(check_dtype(ctx, "the factors", a, kProductDtypes));
  WICK_TRY(out.resize(shape, ctx.error));
  return addend == nullptr || addend == &out ? Status::kOk : copy_into(ctx, out, *addend);
}

Status matrix_product(Context& ctx, int rank, const Tensor* addend, const Tensor& a, const Tensor& b, Scaling scaling,
                      Tensor& out) {
  WICK_TRY(check_factors(ctx, a, rank, b, rank));
  WICK_TRY(start_result(ctx, addend, a, b, Dims(a.sizes().first(rank - 1)).push_back(b.size(rank - 1)), out));
  return multiply(ctx, Matrices(out), Matrices(a), Matrices(b), scaling);
}

Status vector_product(Context& ctx, const Tensor* addend, const Tensor& matrix, const Tensor& vector, Scaling scaling,
                      Tensor& out) {
  WICK_TRY(check_factors(ctx, matrix, 2, vector, 1));
  WICK_TRY(start_result(ctx, addend, matrix, vector, matrix.sizes().first(1), out));
  return multiply(ctx, Matrices(out, 0, 1), Matrices(matrix), Matrices(vector, 0, 1), scaling);
}

void prepare_mm(Needs& needs, const Tensor& a, const Tensor& b) {
  prepare_product(needs, a.dtype(), {size_from_end(a, 2), b.rank() > 1 ? size_from_end(b, 1) : 1, size_from_end(a, 1)});
}

void prepare_addmm(Needs& needs, const Tensor& /*addend*/, const Tensor& a, const Tensor& b) {
  prepare_mm(needs, a, b);
}

void prepare_addbmm(Needs& needs, const Tensor& /*addend*/, const Tensor& a, const Tensor& b) {
  prepare_product(needs, a.dtype(),
                  {size_from_end(a, 2), size_from_end(b, 1), size_from_end(a, 3) * size_from_end(a, 1)});
}

Index count_rows(const Tensor& tensor) {
  Index rows = 1;
  for (int d = 0; d < tensor.rank() - 1; ++d) rows *= tensor.size(d);
  return rows;
}

void prepare_linear(Needs& needs, const Tensor& x, const Tensor& weight) {
  prepare_product(needs, x.dtype(), {count_rows(x), size_from_end(weight, 2), size_from_end(x, 1)});
}

}  // namespace

Status mm(Context& ctx, const Tensor& a, const Tensor& b, Tensor& out) {
  return matrix_product(ctx, 2, nullptr, a, b, {}, out);
}
WICK_OP(mm, "aten::mm.out", prepare_mm);

Status bmm(Context& ctx, const Tensor& a, const Tensor& b, Tensor& out) {
  return matrix_product(ctx, 3, nullptr, a, b, {}, out);
}
WICK_OP(bmm, "aten::bmm.out", prepare_mm);

Status addmm(Context& ctx, const Tensor& x, const Tensor& a, const Tensor& b, Scalar beta, Scalar alpha, Tensor& out) {
  return matrix_product(ctx, 2, &x, a, b, {alpha, beta}, out);
}
WICK_OP(addmm, "aten::addmm.out", prepare_addmm);

Status baddbmm(Context& ctx, const Tensor& x, const Tensor& a, const Tensor& b, Scalar beta, Scalar alpha,
               Tensor& out) {
  return matrix_product(ctx, 3, &x, a, b, {alpha, beta}, out);
}
WICK_OP(baddbmm, "aten::baddbmm.out", prepare_addmm);

Status mv(Context& ctx, const Tensor& matrix, const Tensor& vector, Tensor& out) {
  return vector_product(ctx, nullptr, matrix, vector, {}, out);
}
WICK_OP(mv, "aten::mv.out", prepare_mm);

Status addmv(Context& ctx, const Tensor& x, const Tensor& matrix, const Tensor& vector, Scalar beta, Scalar alpha,
             Tensor& out) {
  return vector_product(ctx, &x, matrix, vector, {alpha, beta}, out);
}
WICK_OP(addmv, "aten::addmv.out", prepare_addmm);

// One product, whose sums run over the batch too.
Status addbmm(Context& ctx, const Tensor& x, const Tensor& a, const Tensor& b, Scalar beta, Scalar alpha, Tensor& out) {
  WICK_TRY(check_factors(ctx, a, 3, b, 3));
  WICK_TRY(start_result(ctx, &x, a, b, Dims{a.size(1), b.size(2)}, out));
  return multiply(ctx, Matrices(out), Matrices(View(a).transpose(0, 1), 0, 1), Matrices(b, 0, 2), {alpha, beta});
}
WICK_OP(addbmm, "aten::addbmm.out", prepare_addbmm);

Status linear(Context& ctx, const Tensor& x, const Tensor& weight, const Tensor* bias, Tensor& out) {
  WICK_CHECK(
      ctx,
      x.rank() >= 1 && (weight.rank() == 1 || weight.rank() == 2) && size_from_end(x, 1) == size_from_end(weight, 1),
      "input {} does not fit weight {}", x.sizes(), weight.sizes());
  Dims shape(x.sizes().first(x.rank() - 1));
  if (weight.rank() == 2) shape.push_back(weight.size(0));
  WICK_TRY(start_result(ctx, bias, x, weight, shape, out));
  // Being dense, the leading dimensions merge into one.
  return multiply(ctx, Matrices(out, 0, x.rank() - 1), Matrices(x, 0, x.rank() - 1),
                  Matrices(View(weight).transpose(0, weight.rank() - 1), 0, 1), {.beta = bias != nullptr});
}
WICK_DENSE_OP(linear, "aten::linear.out", prepare_linear);

}  // namespace wick::ops
