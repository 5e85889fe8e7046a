#include "portable_ops/reduce/operands.h"

#include "portable_ops/support/convert.h"
#include "portable_ops/support/shapes.h"

namespace wick::ops {
namespace {

int64_t widened_size(const Tensor* tensor) {
  if (tensor == nullptr || tensor->dtype() == compute_type(tensor->dtype())) return 0;
  return int64_t{tensor->numel()} * element_size(compute_type(tensor->dtype()));
}

}  // namespace

Status check_values_and_indices(Context& ctx, const Tensor& x, const Tensor& values, const Tensor& indices) {
  WICK_CHECK(ctx, &values != &indices, "the values and the indices cannot be the same tensor");
  WICK_TRY(check_dtype(ctx, "the values", values, x.dtype()));
  return check_dtype(ctx, "the indices", indices, kPositionDtypes);
}

Status check_computed_alike(Context& ctx, const Tensor& x, Operands others) {
  for (const Tensor* other : others) {
    WICK_CHECK(ctx, other == nullptr || compute_type(other->dtype()) == compute_type(x.dtype()),
               "a {} operand does not go with a {} input", other->dtype(), x.dtype());
  }
  return Status::kOk;
}

Status resize_outputs(Context& ctx, Shape shape, std::initializer_list<Tensor*> outputs, Operands others) {
  for (Tensor* out : outputs) {
    if (out == nullptr) continue;
    for (const Tensor* other : others) WICK_CHECK(ctx, out != other, "an output cannot also be another operand");
    WICK_TRY(out->resize(shape, ctx.error));
  }
  return Status::kOk;
}

Status widened(Context& ctx, const Tensor* tensor, const void*& elements) {
  elements = tensor != nullptr ? tensor->data() : nullptr;
  const int64_t size = widened_size(tensor);
  if (size == 0) return Status::kOk;
  std::byte* copy = nullptr;
  WICK_TRY(ctx.scratch(copy, size));
  const ScalarType compute = compute_type(tensor->dtype());
  convert({compute, copy, element_size(compute)}, lane_of(*tensor), tensor->numel());
  elements = copy;
  return Status::kOk;
}

void reserve_widened(Needs& needs, const Tensor* tensor) { needs.scratch<std::byte>(widened_size(tensor)); }

}  // namespace wick::ops
