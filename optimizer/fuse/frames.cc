#include "optimizer/fuse/frames.h"

#include <algorithm>

namespace wick::optimizer {
namespace {

bool is_index_tensor(const Operand& operand) {
  return operand.is_dense(ScalarType::kInt32) || operand.is_dense(ScalarType::kInt64);
}

}  // namespace

bool same_int(const Operand* a, const Operand* b) {
  return a == b || (a != nullptr && b != nullptr && a->integer() && a->integer() == b->integer());
}

Operand* last_dim_index(const Inputs& indices, const Operand& tensor) {
  if (indices.empty() || std::ssize(indices) != tensor.rank() || indices.back() == nullptr) return nullptr;
  const bool only_last = std::count(indices.begin(), indices.end(), nullptr) == tensor.rank() - 1;
  return only_last && is_index_tensor(*indices.back()) && indices.back()->rank() == 1 ? indices.back() : nullptr;
}

Operand* before_index_casts(Operand* tensor) {
  for (const Map* cast; (cast = map_of(tensor, Function::kCast)) != nullptr; tensor = cast->a) {
    if (!is_index_tensor(*tensor) || !is_index_tensor(*cast->a)) break;
  }
  return tensor;
}

Operand* source_of(const Operand& tensor, ViewStep::Type type) {
  const auto* view = tensor.made_by<Rearrange>();
  return view != nullptr && view->step.type == type ? view->x : nullptr;
}

bool is_weights(const Operand& tensor, Index length) {
  return tensor.is_dense(ScalarType::kFloat32) && !tensor.dynamic && tensor.rank() > 0 && tensor.bound(-1) == length &&
         tensor.numel() == length;
}

Windowed split_window(Operand* product) {
  const Map* mul = map_of(product, Function::kMultiply);
  if (mul == nullptr || !product->is_float() || product->rank() == 0) return {product, nullptr};
  for (Operand* frames : {mul->a, mul->b}) {
    if (frames->is_float() && same_bounds(*frames, *product) && is_weights(*mul->other(frames), product->bound(-1)))
      return {frames, mul->other(frames)};
  }
  return {product, nullptr};
}

}  // namespace wick::optimizer
