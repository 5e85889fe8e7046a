#include <numbers>

#include "optimizer/ir/match.h"
#include "optimizer/raise/passes.h"
#include "optimizer/raise/writer.h"

namespace wick::optimizer {
namespace {

using enum Function;

constexpr double kMinusInfinity = -INFINITY;

class Activations {
 public:
  explicit Activations(Graph& graph) : graph_(graph) {}

  void recognise(Node* node) {
    const Map* map = node->as<Map>();
    if (map != nullptr && (map->function == kMultiply || map->function == kDivide)) recognise_formula(node);
    if (map != nullptr && map->function == kWhere) recognise_choice(node);
    if (const auto* softmax = node->as<Softmax>()) drop_shift(node, *softmax);
  }

 private:
  bool is(const Node& node, const Pattern& pattern, std::string_view rule) {
    return match(graph_, node, pattern, rule) && same_bounds(*x_.tensor, *node.out());
  }

  void recognise_formula(Node* node) {
    for (const auto& [function, name, pattern] : formulas_) {
      if (!is(*node, pattern, name)) continue;
      Writer(graph_, node).map(function, x_.tensor, nullptr, node->out());
      return graph_.erase_if_unused(node);
    }
  }

  void recognise_choice(Node* node) {
    if (is(*node, leaky_, "")) {
      Writer(graph_, node).map({.function = kLeakyRelu, .a = x_.tensor, .parameter = slope_.value}, node->out());
      graph_.erase_if_unused(node);
    } else if (is(*node, prelu_, "prelu")) {
      graph_.replace(node, Prelu{x_.tensor, other_.tensor});
    } else if (is(*node, zeroed_, "")) {
      const auto* softmax = other_.tensor->made_by<Softmax>();
      if (softmax != nullptr && softmax->x == x_.tensor && softmax->dim == x_.tensor->rank() - 1 &&
          x_.tensor->is_row_major() && node->out()->is_row_major()) {
        graph_.replace(node, Softmax{x_.tensor, softmax->dim, /*zero_if_all_masked=*/true});
      }
    }
  }

  // A softmax subtracts the maximum itself.
  void drop_shift(Node* node, const Softmax& softmax) {
    if (map_of(softmax.x, kSubtract) == nullptr || softmax.x->sole_user() == nullptr ||
        softmax.dim != softmax.x->rank() - 1 || !is(*softmax.x->producer, shifted_, "")) {
      return;
    }
    Writer(graph_, node).softmax(x_.tensor, softmax.dim, node->out());
    graph_.erase_if_unused(node);
  }

  struct Formula {
    Function function;
    std::string_view name;
    Pattern pattern;
  };

  Graph& graph_;
  Variable x_, other_;
  Constant slope_;
  const Pattern x = x_;
  const double slope = std::sqrt(2 / std::numbers::pi);
  const Formula formulas_[4] = {
      {kSilu, "silu", x* sigmoid(x)},
      {kHardswish, "hardswish", x* clamp(x + 3, 0, 6) / 6},
      {kGelu, "gelu", 0.5 * x*(1 + erf(x / std::numbers::sqrt2))},
      {kGeluTanh, "gelu",
       0.5 * x*(1 + tanh(slope * (x + 0.044715 * power(x, 3)) | slope * x * (1 + 0.044715 * power(x, 2))))},
  };
  const Pattern leaky_ = apply(kWhere, {x, x* slope_, apply(kGreater, {x, 0.})});
  const Pattern prelu_ = apply(kWhere, {x, x* other_, apply(kGreater, {x, 0.})});
  const Pattern shifted_ = x - of_rows(Reduce::kMax, x);
  // What scaled_dot_product_attention puts in the rows that are all hidden.
  const Pattern zeroed_ = apply(
      kWhere, {0., other_, apply(kNot, {of_rows(Reduce::kAny, apply(kNot, {apply(kEqual, {x, kMinusInfinity})}))})});
};

}  // namespace

void recognise_activations(Graph& graph) {
  Activations activations(graph);
  for (Node* node : graph.nodes()) {
    if (node->meaning && node->out()->is_float() && !node->is_constant()) activations.recognise(node);
  }
}

}  // namespace wick::optimizer
