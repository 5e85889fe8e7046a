#include "tuned_ops/matrix/operands.h"

#include <algorithm>

namespace wick::tuned {

bool all_float32(std::initializer_list<const Tensor*> tensors) {
  return std::all_of(tensors.begin(), tensors.end(),
                     [](const Tensor* tensor) { return tensor == nullptr || tensor->dtype() == ScalarType::kFloat32; });
}

Index size_from_end(const Tensor& tensor, int back) {
  return tensor.rank() >= back ? tensor.size(tensor.rank() - back) : 1;
}

Index stride_from_end(const Tensor& tensor, int back) {
  return size_from_end(tensor, back) != 1 ? tensor.stride(tensor.rank() - back) : 0;
}

Matrix broadcast_matrix(const Tensor& tensor) {
  return {tensor.data<float>(), stride_from_end(tensor, 2), stride_from_end(tensor, 1)};
}

Matrix matrix_of(const Tensor& tensor) {
  const Matrix matrix = broadcast_matrix(tensor);
  return {matrix.data, std::max<Index>(matrix.row_stride, 1), std::max<Index>(matrix.column_stride, 1)};
}

void reserve_product(Needs& needs, Index depth, Index columns) {
  needs.scratch_per_worker<float>(gemm_scratch_floats(depth, columns));
}

Status multiply_all(Context& ctx, const Gemm& first, Index count, FunctionRef<void(Index, Gemm&)> adjust) {
  PerWorker<float> scratch;
  WICK_TRY(ctx.scratch_per_worker(scratch, gemm_scratch_floats(first.depth, first.columns)));
  split_products(ctx.workers, count, first, [&](Index number, const Block& block, int worker) {
    Gemm product = first;
    adjust(number, product);
    gemm(product, block, scratch[worker]);
  });
  return Status::kOk;
}

}  // namespace wick::tuned
