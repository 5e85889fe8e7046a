#include "backends/optimizer/passes/matrix/masks.h"

#include <algorithm>
#include <limits>

#include "backends/optimizer/passes/matrix/patterns.h"
#include "tuned_ops/matrix/attention_axes.h"

namespace wick::optimizer {
namespace {

constexpr float kHidden = -std::numeric_limits<float>::infinity();

Operand* float_constant(Graph& graph, float value) {
  return graph.constant(ScalarType::kFloat32, {},
                        [value](std::byte* bytes) { *reinterpret_cast<float*>(bytes) = value; });
}

Operand* without_expansion(Operand* mask) {
  while (mask->made_by("aten::expand_copy.out") != nullptr && mask->producer->argument(0)->dtype == mask->dtype &&
         mask->producer->argument(0)->rank() <= mask->rank()) {
    mask = mask->producer->argument(0);
  }
  return mask;
}

// A fill becomes an addend. That gives the same weights, unless a hidden score is not finite.
Operand* additive(Graph& graph, Node* next, const Mask& mask) {
  Operand* tensor = without_expansion(mask.tensor);
  if (is_float(tensor)) return tensor;
  Operand* if_true = float_constant(graph, mask.fills_where_true ? mask.fill : 0);
  Operand* if_false = float_constant(graph, mask.fills_where_true ? 0 : mask.fill);
  Operand* out = graph.tensor(ScalarType::kFloat32, tensor->sizes, tensor->dynamic);
  return graph.insert(next, "aten::where.self_out", {tensor, if_true, if_false, out})->out();
}

Operand* sum_of(Graph& graph, Node* next, Operand* a, Operand* b) {
  if (a->rank() < b->rank()) std::swap(a, b);
  Sizes sizes = a->sizes;
  for (int d = 1; d <= b->rank(); ++d) sizes[a->rank() - d] = std::max(a->size(-d), b->size(-d));
  Operand* out = graph.tensor(ScalarType::kFloat32, sizes, a->dynamic || b->dynamic);
  return graph.insert(next, "aten::add.out", {a, b, int64_t{1}, out})->out();
}

// The condition of where(condition, 0, -inf), which is a quarter as large. Otherwise the mask itself.
Operand* as_boolean(Graph& graph, Operand* mask) {
  const Node* where = mask->made_by("aten::where.self_out");
  if (where == nullptr || where->argument(0)->dtype != ScalarType::kBool) return mask;
  const std::optional<Scalar> if_true = graph.uniform_value(where->argument(1));
  const std::optional<Scalar> if_false = graph.uniform_value(where->argument(2));
  const bool hides = if_true && if_false && if_true->to<double>() == 0 && if_false->to<double>() == kHidden;
  return hides && where->argument(0)->rank() <= mask->rank() ? without_expansion(where->argument(0)) : mask;
}

// If a constant mask only hides the keys after each query's position plus some offset.
std::optional<int64_t> causal_offset_of(Graph& graph, Operand* mask, Index queries, Index keys) {
  if (!mask->is_constant || !mask->is_row_major() || mask->numel() == 0 || graph.materialize(mask) == nullptr)
    return std::nullopt;
  const auto value = [mask](Index i) {
    if (is_float(mask)) return reinterpret_cast<const float*>(mask->data)[i];
    return mask->data[i] != std::byte{0} ? 0.F : kHidden;
  };
  Index seen = 0;
  while (seen < mask->numel() && value(seen) == 0) ++seen;
  if (seen == mask->numel()) return keys;
  if (mask->rank() < 2 || mask->size(-2) != queries || mask->size(-1) != keys || seen == 0) return std::nullopt;
  for (Index row = 0; row < mask->numel() / keys; ++row) {
    for (Index key = 0; key < keys; ++key) {
      const float added = value(row * keys + key);
      if (key < seen + row % queries ? added != 0 : !(added <= std::numeric_limits<float>::lowest()))
        return std::nullopt;
    }
  }
  return seen - 1;
}

}  // namespace

FusedMask fuse_masks(Graph& graph, Node* product, const std::vector<Mask>& masks) {
  FusedMask fused{.dims = Ints(4, tuned::kNoDim)};
  if (masks.empty()) return fused;
  Operand* mask = additive(graph, product, masks[0]);
  for (size_t i = 1; i < masks.size(); ++i) mask = sum_of(graph, product, mask, additive(graph, product, masks[i]));
  mask = as_boolean(graph, mask);

  const Operand& scores = *product->argument(0);
  fused.causal_offset = causal_offset_of(graph, mask, scores.size(1), scores.size(2));
  if (fused.causal_offset) return fused;

  fused.tensor = mask;
  for (int back = 1; back <= mask->rank(); ++back) {
    if (mask->size(-back) != 1) fused.dims[4 - back] = mask->rank() - back;
  }
  if (masks[0].scores_rank == 3) fused.dims[0] = fused.dims[1];
  return fused;
}

}  // namespace wick::optimizer
