#include "backends/optimizer/passes/audio/frames.h"

#include <algorithm>

namespace wick::optimizer {
namespace {

bool is_index_tensor(const Operand& operand) {
  return operand.is_dense(ScalarType::kInt32) || operand.is_dense(ScalarType::kInt64);
}

}  // namespace

bool names_dim(const Operand& dim, const Operand& tensor, int wanted) {
  const std::optional<int64_t> named = (dim.items.size() == 1 ? *dim.items[0] : dim).integer();
  return wanted >= 0 && (named == wanted || named == wanted - tensor.rank());
}

bool same_int(const Operand& a, const Operand& b) {
  return &a == &b || (a.is_none() && b.is_none()) || (a.integer() && a.integer() == b.integer());
}

Operand* last_dim_index(const Operand& indices, const Operand& tensor) {
  const std::vector<Operand*>& items = indices.items;
  if (items.empty() || std::ssize(items) != tensor.rank()) return nullptr;
  const bool only_last =
      std::all_of(items.begin(), items.end() - 1, [](const Operand* item) { return item->is_none(); });
  return only_last && is_index_tensor(*items.back()) && items.back()->rank() == 1 ? items.back() : nullptr;
}

bool is_index_cast(const Node* node) {
  return node != nullptr && (node->is("dim_order_ops::_to_dim_order_copy.out") || node->is("aten::_to_copy.out")) &&
         is_index_tensor(*node->argument(0)) && is_index_tensor(*node->out());
}

std::optional<Arange> arange_of(const Operand& tensor) {
  if (!is_index_tensor(tensor)) return std::nullopt;
  std::optional<Arange> range;
  if (const Node* node = tensor.made_by("aten::arange.out")) range = {0, node->argument(0)};
  if (const Node* node = tensor.made_by("aten::arange.start_out");
      node != nullptr && node->argument(0)->integer() && node->argument(2)->integer() == 1) {
    range = {*node->argument(0)->integer(), node->argument(1)};
  }
  return range && range->end->kind == Kind::kInt ? range : std::nullopt;
}

bool is_weights(const Operand& tensor, Index length) {
  return tensor.is_dense(ScalarType::kFloat32) && !tensor.dynamic && tensor.rank() > 0 && tensor.size(-1) == length &&
         tensor.numel() == length;
}

Windowed split_window(Operand* product) {
  const Node* mul = product->made_by("aten::mul.out");
  if (mul == nullptr || product->dtype != ScalarType::kFloat32 || product->rank() == 0) return {product, nullptr};
  for (const size_t side : {0, 1}) {
    Operand* frames = mul->argument(side);
    Operand* window = mul->argument(1 - side);
    if (frames->dtype == product->dtype && frames->sizes == product->sizes && is_weights(*window, product->size(-1))) {
      return {frames, window};
    }
  }
  return {product, nullptr};
}

}  // namespace wick::optimizer
