// A linear layer with all that follows it element by element: out = activation(x W + bias) + residual.
#include <algorithm>

#include "portable_ops/shape/views.h"
#include "portable_ops/support/copy.h"
#include "portable_ops/support/shapes.h"
#include "tuned_ops/matrix/operands.h"

namespace wick::tuned {
namespace {

void prepare_fused_linear(Needs& needs, const Tensor& x, const Tensor& /*weight*/, bool /*transposed*/,
                          int64_t columns) {
  reserve_product(needs, size_from_end(x, 1), columns);
}

Status read_weight(Context& ctx, const Tensor& x, const Tensor& weight, bool transposed, Gemm& product) {
  constexpr DtypeSet kUnpacked = ScalarType::kFloat32 | ScalarType::kFloat16 | ScalarType::kBFloat16;
  WICK_TRY(ops::check_dtype(ctx, "the weight", weight, weight.rank() == 3 ? ScalarType::kFloat32 : kUnpacked));
  const Index width = panel_width();
  const ops::Dims expected = weight.rank() == 3 ? ops::Dims{divide_up(product.columns, width), product.depth, width}
                             : transposed       ? ops::Dims{product.columns, product.depth}
                                                : ops::Dims{product.depth, product.columns};
  WICK_CHECK(ctx, ops::same_shape(weight.sizes(), expected), "inner sizes differ: {} and {}", x.sizes(),
             weight.sizes());
  if (weight.rank() == 3) {
    product.packed_b = weight.data<float>();
  } else if (weight.dtype() != ScalarType::kFloat32) {
    const Matrix strides = transposed ? matrix_of(weight).transposed() : matrix_of(weight);
    product.half_b = {{weight.data<uint16_t>(), strides.row_stride, strides.column_stride},
                      weight.dtype() == ScalarType::kBFloat16};
  } else {
    product.b = transposed ? matrix_of(weight).transposed() : matrix_of(weight);
  }
  return Status::kOk;
}

// Empty if the epilogue cannot express how `addend` broadcasts to `out`.
Matrix as_addend(const Tensor& addend, const Tensor& out, Index columns) {
  if (addend.numel() == out.numel() && addend.is_row_major()) return {addend.data<float>(), columns};
  const bool one_row = addend.numel() == size_from_end(addend, 1) && size_from_end(out, 1) == columns;
  return one_row ? broadcast_matrix(addend) : Matrix();
}

void add_to(Context& ctx, Tensor& out, const Tensor& addend) {
  ops::loop_over(out.sizes(), {&out, &addend}).run(ctx.workers, 1, [](const Run& run) {
    for (Index i = 0; i < run.count; ++i) run.at<float>(0, i) += run.at<float>(1, i);
  });
}

}  // namespace

// The weight is [depth, columns] or its transpose, which may have 16 bits, or panels from pack_panels. The bias has one
// row. With `shape`, the product is viewed as that before the residual is added.
Status fused_linear(Context& ctx, const Tensor& x, const Tensor& weight, bool transposed, int64_t outputs,
                    const Tensor* bias, int64_t activation, std::optional<IntList> shape, const Tensor* residual,
                    Tensor& out) {
  WICK_CHECK(ctx, all_float32({&x, bias, residual, &out}), "the operands must be float32");
  WICK_CHECK(ctx, x.rank() == 2 || (x.rank() > 0 && x.is_row_major()), "the input {} is not row-major", x.sizes());
  const auto columns = static_cast<Index>(outputs);
  Gemm product{.rows = 1, .columns = columns, .depth = size_from_end(x, 1), .c_stride = columns};
  for (int d = 0; d < x.rank() - 1; ++d) product.rows *= x.size(d);
  product.a = x.rank() == 2 ? matrix_of(x) : Matrix{x.data<float>(), product.depth};
  WICK_TRY(read_weight(ctx, x, weight, transposed, product));
  WICK_TRY(read_activation(ctx, activation, product.epilogue.activation));

  View result(ScalarType::kFloat32, nullptr, ops::Dims(x.sizes().first(x.rank() - 1)).push_back(columns));
  if (shape) WICK_TRY(ops::reshape_view(ctx, result, *shape));
  WICK_TRY(out.resize(result.sizes(), ctx.error));
  product.c = out.data<float>();
  if (bias != nullptr) {
    WICK_TRY(ops::check_broadcasts_to(ctx, bias->sizes(), ops::Dims{1, 1, columns}));
    product.epilogue.bias = broadcast_matrix(*bias);
  }
  if (residual != nullptr) {
    WICK_TRY(ops::check_broadcasts_to(ctx, residual->sizes(), out.sizes()));
    product.epilogue.residual = as_addend(*residual, out, columns);
  }
  WICK_TRY(multiply_all(ctx, product, 1, [](Index, Gemm&) {}));
  if (residual != nullptr && product.epilogue.residual.data == nullptr) add_to(ctx, out, *residual);
  return Status::kOk;
}
WICK_OP(fused_linear, "wick::linear", prepare_fused_linear);

}  // namespace wick::tuned
