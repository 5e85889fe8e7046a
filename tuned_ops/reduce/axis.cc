#include "tuned_ops/reduce/axis.h"

#include <algorithm>

namespace wick::tuned {
namespace {

bool has(uint32_t dims, int dim) { return (dims >> dim & 1) != 0; }

}  // namespace

std::optional<reduce::Axis> axis_of(const Tensor& x, uint32_t dims) {
  constexpr Index kFewestColumns = 4;
  const Index elements = x.numel();
  if (elements == 0 || !kSingleFloats.has(x.dtype())) return std::nullopt;
  Index length = 1;
  Index inner = elements;
  Index span = 0;
  for (int d = 0; d < x.rank(); ++d) {
    if (!has(dims, d) || x.size(d) == 1) continue;
    length *= x.size(d);
    inner = std::min(inner, x.stride(d));
    span = std::max(span, x.size(d) * x.stride(d));
  }
  if (length == 1) return reduce::Axis{1, 1, elements};
  if (span != length * inner || (inner > 1 && inner < kFewestColumns)) return std::nullopt;
  return reduce::Axis{elements / span, length, inner};
}

bool keeps_order(const Tensor& x, uint32_t dims, const Tensor& result) {
  for (int d = 0, at = 0; d < x.rank(); ++d) {
    if (has(dims, d) && result.rank() < x.rank()) continue;
    const Index stride = result.stride(at++);
    if (has(dims, d) || x.size(d) == 1) continue;
    Index expected = 1;
    for (int other = 0; other < x.rank(); ++other) {
      if (!has(dims, other) && x.stride(other) < x.stride(d)) expected *= x.size(other);
    }
    if (stride != expected) return false;
  }
  return true;
}

void Floats::reserve(Needs& needs, std::initializer_list<const Tensor*> tensors) {
  for (const Tensor* tensor : tensors) {
    if (tensor != nullptr && (kSingleFloats - ScalarType::kFloat32).has(tensor->dtype()))
      needs.scratch<float>(tensor->numel());
  }
}

Status Floats::open_output(Context& ctx, const Tensor* tensor) {
  tensor_ = tensor;
  if (is_stand_in()) return ctx.scratch(data_, tensor->numel());
  data_ = tensor != nullptr ? const_cast<float*>(tensor->data<float>()) : nullptr;
  return Status::kOk;
}

Status Floats::open_input(Context& ctx, const Tensor* tensor) {
  WICK_TRY(open_output(ctx, tensor));
  return is_stand_in() ? copy_into(ctx, stand_in(), *tensor) : Status::kOk;
}

Status Floats::close_output(Context& ctx) const {
  return is_stand_in() ? copy_into(ctx, *tensor_, stand_in()) : Status::kOk;
}

}  // namespace wick::tuned
