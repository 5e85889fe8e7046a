#include "optimizer/fuse/tail.h"

#include <tuple>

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
    case Function::kHardswish:
      return Activation::kHardswish;
    default:
      return Activation::kNone;
  }
}

}  // namespace

Node* Tail::next_like_result() const {
  const Operand& result = *last_->out();
  Node* user = result.sole_user();
  if (user == nullptr || user->outputs.size() != 1) return nullptr;
  const Operand& next = *user->out();
  return next.is_float() && same_bounds(next, result) && next.order() == result.order() ? user : nullptr;
}

const Map* Tail::next_map() const {
  const Node* user = next_like_result();
  return user != nullptr ? user->as<Map>() : nullptr;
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

Operand* Tail::take_addend(Fits fits) {
  const Map* map = next_map();
  if (map == nullptr || map->function != Function::kAdd || map->a == map->b) return nullptr;
  const Operand& result = *last_->out();
  Operand* addend = map->other(&result);
  if (!addend->is_float() || !broadcasts_to(*addend, result) || !fits(*addend, result)) return nullptr;
  advance();
  return addend;
}

void Tail::take_leak(int channels, Ending& ending) {
  const Node* user = next_like_result();
  if (user == nullptr) return;
  if (const Map* leak = map_of(user->out(), Function::kLeakyRelu)) {
    ending.slope = static_cast<float>(leak->parameter);
  } else if (const auto* prelu = user->as<Prelu>()) {
    const Operand& slopes = *prelu->slopes;
    const Operand& result = *last_->out();
    const bool has_each = slopes.rank() >= -channels && slopes.bound(channels) == slopes.numel() &&
                          result.extent(channels).is(slopes.numel());
    if (&slopes == &result || !slopes.is_float() || slopes.dynamic || (slopes.numel() != 1 && !has_each)) return;
    ending.slopes = prelu->slopes;
  } else {
    return;
  }
  ending.activation = Activation::kLeakyRelu;
  advance();
}

Ending Tail::take_ending(int channels, Fits fits) {
  Ending ending{take_activation()};
  if (ending.activation == Activation::kNone) take_leak(channels, ending);
  ending.residual = take_addend(fits);
  if (ending.activation == Activation::kRelu && ending.residual == nullptr) return {.low = 0};  // A clamp costs less.
  std::tie(ending.low, ending.high) = take_clamp();
  return ending;
}

}  // namespace wick::optimizer
