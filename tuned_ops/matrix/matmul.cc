// PyTorch's matrix products, for float32 and complex64.
#include <algorithm>

#include "portable_ops/support/shapes.h"
#include "tuned_ops/matrix/operands.h"
#include "tuned_ops/support/fallback.h"

namespace wick::tuned {
namespace {

bool broadcasts_to(const Tensor& tensor, Shape shape) {
  const int missing = static_cast<int>(shape.size()) - tensor.rank();
  for (int d = 0; d < tensor.rank() && missing >= 0; ++d) {
    if (tensor.size(d) != 1 && tensor.size(d) != shape[d + missing]) return false;
  }
  return missing >= 0;
}

Gemm transposed(const Gemm& product, Index c_stride) {
  return {.rows = product.columns,
          .columns = product.rows,
          .depth = product.depth,
          .a = product.b.transposed(),
          .b = product.a.transposed(),
          .c = product.c,
          .c_stride = c_stride,
          .epilogue = {.scale = product.epilogue.scale, .bias = product.epilogue.bias.transposed()}};
}

// out = alpha * a b + addend, for matrices or batches of them.
Status multiply(Context& ctx, int rank, const Tensor* addend, const Tensor& a, const Tensor& b, float alpha,
                Tensor& out) {
  if (!all_float32({addend, &a, &b, &out}) || a.rank() != rank || b.rank() != rank ||
      size_from_end(a, 1) != size_from_end(b, 2) || size_from_end(a, 3) != size_from_end(b, 3)) {
    return kDeclined;
  }
  const ops::Dims shape = ops::Dims(a.sizes().first(rank - 1)).push_back(size_from_end(b, 1));
  if (addend != nullptr && (!broadcasts_to(*addend, shape) || addend->data() == out.data())) return kDeclined;
  WICK_TRY(out.resize(shape, ctx.error));

  const Matrix c = matrix_of(out);
  const bool by_columns = c.column_stride != 1;
  if (by_columns && c.row_stride != 1) return kDeclined;
  const auto product_at = [&](Index batch) {
    const auto matrix_at = [batch](const Tensor& tensor, Matrix matrix) {
      matrix.data += batch * stride_from_end(tensor, 3);
      return matrix;
    };
    const Gemm product{
        .rows = size_from_end(a, 2),
        .columns = size_from_end(b, 1),
        .depth = size_from_end(a, 1),
        .a = matrix_at(a, matrix_of(a)),
        .b = matrix_at(b, matrix_of(b)),
        .c = out.data<float>() + batch * stride_from_end(out, 3),
        .c_stride = c.row_stride,
        .epilogue = {.scale = alpha,
                     .bias = addend != nullptr ? matrix_at(*addend, broadcast_matrix(*addend)) : Matrix()}};
    return by_columns ? transposed(product, c.column_stride) : product;
  };
  return multiply_all(ctx, product_at(0), size_from_end(a, 3),
                      [&](Index batch, Gemm& product) { product = product_at(batch); });
}

// With B as a real matrix of twice the columns, the product is Re(A) B + i Im(A) B.
Status multiply_complex(Context& ctx, int rank, const Tensor& a, const Tensor& b, Tensor& out) {
  if (b.dtype() != a.dtype() || out.dtype() != a.dtype() || a.rank() != rank || b.rank() != rank ||
      size_from_end(a, 1) != size_from_end(b, 2) || size_from_end(a, 3) != size_from_end(b, 3) || !b.is_row_major()) {
    return kDeclined;
  }
  WICK_TRY(out.resize(ops::Dims(a.sizes().first(rank - 1)).push_back(size_from_end(b, 1)), ctx.error));
  if (!out.is_row_major()) return kDeclined;
  float* turned = nullptr;
  WICK_TRY(ctx.scratch(turned, 2 * out.numel()));
  const Index columns = 2 * size_from_end(b, 1);
  const Gemm sizes{.rows = size_from_end(a, 2), .columns = columns, .depth = size_from_end(a, 1), .c_stride = columns};
  WICK_TRY(multiply_all(ctx, sizes, 2 * size_from_end(a, 3), [&](Index number, Gemm& product) {
    const Index batch = number / 2;
    const Index part = number % 2;
    product.a = {a.data<float>() + 2 * batch * stride_from_end(a, 3) + part, 2 * stride_from_end(a, 2),
                 2 * stride_from_end(a, 1)};
    product.b = {b.data<float>() + batch * sizes.depth * columns, columns};
    product.c = (part == 0 ? out.data<float>() : turned) + batch * sizes.rows * columns;
  }));
  for (float *sum = out.data<float>(), *end = sum + 2 * out.numel(); sum != end; sum += 2, turned += 2) {
    sum[0] -= turned[1];
    sum[1] += turned[0];
  }
  return Status::kOk;
}

void reserve_real(Needs& needs, const Tensor& a, const Tensor& b) {
  reserve_product(needs, size_from_end(a, 1), std::max(size_from_end(a, 2), size_from_end(b, 1)));
}

void prepare_mm(Needs& needs, const Tensor& a, const Tensor& b, const Tensor& out) {
  if (a.dtype() != ScalarType::kComplex64) return reserve_real(needs, a, b);
  needs.scratch<float>(2 * int64_t{out.numel()});
  reserve_product(needs, size_from_end(a, 1), 2 * size_from_end(b, 1));
}

void prepare_addmm(Needs& needs, const Tensor& /*addend*/, const Tensor& a, const Tensor& b) {
  reserve_real(needs, a, b);
}

template <int kRank>
Status mm(Context& ctx, const Tensor& a, const Tensor& b, Tensor& out) {
  if (a.dtype() == ScalarType::kComplex64) return multiply_complex(ctx, kRank, a, b, out);
  return multiply(ctx, kRank, nullptr, a, b, 1, out);
}

// With an alpha of 0, PyTorch ignores NaN in the factors.
template <int kRank>
Status addmm(Context& ctx, const Tensor& x, const Tensor& a, const Tensor& b, Scalar beta, Scalar alpha, Tensor& out) {
  const bool ignored = beta.to<double>() == 0 && x.dtype() == a.dtype() && out.rank() == kRank && !out.is_dynamic() &&
                       broadcasts_to(x, out.sizes());
  if ((beta.to<double>() != 1 && !ignored) || alpha.to<double>() == 0) return kDeclined;
  return multiply(ctx, kRank, ignored ? nullptr : &x, a, b, static_cast<float>(alpha.to<double>()), out);
}

void prepare_linear(Needs& needs, const Tensor& /*x*/, const Tensor& weight) {
  reserve_product(needs, size_from_end(weight, 1), size_from_end(weight, 2));
}

Status linear(Context& ctx, const Tensor& x, const Tensor& weight, const Tensor* bias, Tensor& out) {
  if (!all_float32({&x, &weight, bias, &out}) || x.rank() == 0 || x.numel() == 0 || !x.is_row_major() ||
      weight.rank() != 2 || size_from_end(x, 1) != weight.size(1) ||
      (bias != nullptr && !broadcasts_to(*bias, weight.sizes().first(1)))) {
    return kDeclined;
  }
  WICK_TRY(out.resize(ops::Dims(x.sizes().first(x.rank() - 1)).push_back(weight.size(0)), ctx.error));
  if (!out.is_row_major()) return kDeclined;
  const Gemm product{.rows = x.numel() / weight.size(1),
                     .columns = weight.size(0),
                     .depth = weight.size(1),
                     .a = {x.data<float>(), weight.size(1)},
                     .b = matrix_of(weight).transposed(),
                     .c = out.data<float>(),
                     .c_stride = weight.size(0),
                     .epilogue = {.bias = bias != nullptr ? broadcast_matrix(*bias) : Matrix()}};
  return multiply_all(ctx, product, 1, [](Index, Gemm&) {});
}

}  // namespace

WICK_PORTABLE_RECORD(mm);
WICK_PORTABLE_RECORD(bmm);
WICK_PORTABLE_RECORD(addmm);
WICK_PORTABLE_RECORD(baddbmm);
WICK_PORTABLE_RECORD(linear);

WICK_TUNED_OP(tuned_mm, "aten::mm.out", wickop_mm, mm<2>, prepare_mm);
WICK_TUNED_OP(tuned_bmm, "aten::bmm.out", wickop_bmm, mm<3>, prepare_mm);
WICK_TUNED_OP(tuned_addmm, "aten::addmm.out", wickop_addmm, addmm<2>, prepare_addmm);
WICK_TUNED_OP(tuned_baddbmm, "aten::baddbmm.out", wickop_baddbmm, addmm<3>, prepare_addmm);
WICK_TUNED_OP(tuned_linear, "aten::linear.out", wickop_linear, linear, prepare_linear);

}  // namespace wick::tuned
