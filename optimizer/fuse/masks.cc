#include "optimizer/fuse/masks.h"

#include "optimizer/ir/match.h"

namespace wick::optimizer {
namespace {

bool is_truths(const Operand* operand) { return operand->is_tensor() && operand->dtype == ScalarType::kBool; }

// The kernel broadcasts masks itself.
Operand* unexpanded(Operand* mask) {
  for (const Rearrange* view; (view = mask->made_by<Rearrange>()) != nullptr && view->step.type == ViewStep::kExpand;)
    mask = view->x;
  return mask;
}

Attention::Mask marking(Operand* truths, bool where_true, double value, bool replaces) {
  truths = unexpanded(truths);
  for (const Map* negation; (negation = map_of(truths, Function::kNot)) != nullptr && is_truths(negation->a);) {
    truths = unexpanded(negation->a);
    where_true = !where_true;
  }
  return {{where_true ? Masking::kWhereTrue : Masking::kWhereFalse, static_cast<float>(value), replaces}, {truths}};
}

// What a constant mask does to the element at `position`: adds or writes this, or with 0 nothing.
float effect_at(const Attention::Mask& mask, Index position) {
  const std::byte* elements = mask.elements.tensor->data;
  if (mask.masking.source == Masking::kFloats)
    return reinterpret_cast<const float*>(elements)[position] * mask.masking.value;
  return (elements[position] != std::byte{0}) == (mask.masking.source == Masking::kWhereTrue) ? 1 : 0;
}

void take_if_causal(Graph& graph, Attention::Mask& mask, const Operand& scores) {
  Operand* tensor = mask.elements.tensor;
  if (tensor->rank() < 2 || tensor->extent(-2) != scores.extent(-2) || tensor->extent(-1) != scores.extent(-1) ||
      tensor->numel() == 0 || !tensor->is_row_major() || graph.materialize(tensor) == nullptr) {
    return;
  }
  const Index queries = tensor->bound(-2);
  const Index keys = tensor->bound(-1);
  Index seen = 0;
  while (seen < keys && effect_at(mask, seen) == 0) ++seen;
  const float effect = effect_at(mask, keys - 1);
  for (Index row = 0; row < tensor->numel() / keys; ++row) {
    for (Index key = 0; key < keys; ++key) {
      if (effect_at(mask, row * keys + key) != (key < seen + row % queries ? 0 : effect)) return;
    }
  }
  if (mask.masking.source == Masking::kFloats) mask.masking.value = effect;
  mask.masking.source = Masking::kWhereFuture;
  mask.masking.offset = seen - 1;
  mask.elements = {};
}

// A static reshape that only adds or drops dimensions of size 1, as an arrangement. Any other view as it is.
Rearrange without_reshape(const Rearrange& view, const Operand& out) {
  if (!view.reshapes() || view.x->dynamic || out.dynamic || out.numel() != view.x->numel()) return view;
  Ints sources;
  int next = 0;
  for (const Index size : out.bounds()) {
    while (size != 1 && next < view.x->rank() && view.x->bound(next) == 1) ++next;
    if (size != 1 && (next == view.x->rank() || view.x->bound(next) != size)) return view;
    sources.push_back(size == 1 ? -1 : next++);
  }
  return {view.x, {ViewStep::kArrange, sources}};
}

}  // namespace

std::optional<Attention::Mask> filling_mask(Graph& graph, const Map& step, const Operand* scores, double factor) {
  if (step.function != Function::kWhere || !is_truths(step.condition)) return std::nullopt;
  const std::optional<Scalar> fill = graph.uniform_value(step.other(scores));
  if (!fill) return std::nullopt;
  return marking(step.condition, step.b == scores, fill->to<double>() * factor, /*replaces=*/true);
}

std::optional<Attention::Mask> added_mask(Graph& graph, const Map& step, const Operand* scores, double factor) {
  const bool subtracts = step.function == Function::kSubtract && step.a == scores;
  if ((step.function != Function::kAdd && !subtracts) || !step.other(scores)->is_float()) return std::nullopt;
  if (subtracts) factor = -factor;
  Operand* mask = unexpanded(step.other(scores));
  // where(truths, 0, value) is a quarter as large before it is written out.
  if (const Map* choice = map_of(mask, Function::kWhere); choice != nullptr && is_truths(choice->condition)) {
    const std::optional<double> if_true = graph.scalar(choice->a);
    const std::optional<double> if_false = graph.scalar(choice->b);
    if (if_true && if_false && (if_true == 0 || if_false == 0))
      return marking(choice->condition, if_false == 0, (*if_true + *if_false) * factor, /*replaces=*/false);
  }
  return Attention::Mask{{Masking::kFloats, static_cast<float>(factor)}, {mask}};
}

void cheapen(Graph& graph, Attention::Mask& mask, const Operand& scores) {
  take_if_causal(graph, mask, scores);
  Operand* tensor = mask.elements.tensor;
  if (tensor != nullptr && !tensor->is_constant) mask.elements = through_strides(graph, tensor);
}

Viewed through_strides(Graph& graph, Operand* x, double* scale) {
  Viewed viewed{x};
  for (int depth = 0; depth < kDeepestLook; ++depth) {
    const auto* copy = viewed.tensor->made_by<Rearrange>();
    const auto view = copy != nullptr ? std::optional(without_reshape(*copy, *viewed.tensor)) : std::nullopt;
    if (view && !view->reshapes()) {
      viewed.look_through(*view);
    } else if (const auto scaling = scale != nullptr ? scaling_of(graph, *viewed.tensor) : std::nullopt) {
      viewed.tensor = scaling->x;
      *scale *= scaling->factor;
    } else {
      break;
    }
  }
  return viewed;
}

}  // namespace wick::optimizer
