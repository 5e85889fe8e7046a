#include "optimizer/fuse/tail.h"

namespace wick::optimizer {
namespace {

Activation activation_of(const Map& map) {
  switch (map.function) {
    case Function::kClamp:
      return map.low == 0 && map.high == INFINITY ? Activation::kRelu : Activation::kNone;
    case Function::kGelu:
      return Activation::kGelu;
    case Function::kGeluTanh:
      return Activation::kGeluTanh;
    case Function::kSilu:
      return Activation::kSilu;
    case Function::kSigmoid:
      return Activation::kSigmoid;
    case Function::kTanh:
      return Activation::kTanh;
    default:
      return Activation::kNone;
  }
}

}  // namespace

const Map* Tail::next_map() const {
  const Node* user = last_->out()->sole_user();
  if (user == nullptr || user->as<Map>() == nullptr) return nullptr;
  const Operand& result = *last_->out();
  const Operand& next = *user->out();
  return next.is_float() && same_bounds(next, result) && next.order() == result.order() ? user->as<Map>() : nullptr;
}

Inputs Tail::take_reshapes() {
  Inputs sizes;
  for (const Node* user; (user = last_->out()->sole_user()) != nullptr; advance()) {
    const auto* view = user->as<Rearrange>();
    if (view == nullptr || !view->reshapes() || view->step.sizes.empty() || !user->out()->is_row_major()) break;
    sizes = view->step.sizes;
  }
  return sizes;
}

Activation Tail::take_activation() {
  const Activation activation = next_map() != nullptr ? activation_of(*next_map()) : Activation::kNone;
  if (activation != Activation::kNone) advance();
  return activation;
}

std::pair<float, float> Tail::take_clamp() {
  const Map* map = next_map();
  if (map == nullptr || map->function != Function::kClamp) return {-INFINITY, INFINITY};
  advance();
  return {static_cast<float>(map->low), static_cast<float>(map->high)};
}

Operand* Tail::take_addend(FunctionRef<bool(const Operand&, const Operand&)> fits) {
  const Map* map = next_map();
  if (map == nullptr || map->function != Function::kAdd || map->a == map->b) return nullptr;
  const Operand& result = *last_->out();
  Operand* addend = map->other(&result);
  if (!addend->is_float() || !broadcasts_to(*addend, result) || !fits(*addend, result)) return nullptr;
  advance();
  return addend;
}

}  // namespace wick::optimizer
