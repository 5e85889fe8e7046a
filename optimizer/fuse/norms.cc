#include "optimizer/fuse/passes.h"
#include "optimizer/ir/match.h"

namespace wick::optimizer {
namespace {

constexpr std::string_view kRule = "norm";

// Whether it has one value for each place in a row of `x`.
bool is_row_of(const Operand& row, const Operand& x) {
  return row.is_dense(ScalarType::kFloat32) && !row.dynamic && row.rank() > 0 && row.rank() <= x.rank() &&
         row.bound(-1) == x.bound(-1) && row.numel() == row.bound(-1);
}

bool is_like(const Operand& x, const Operand& result) {
  return x.is_dense(ScalarType::kFloat32) && result.is_dense(ScalarType::kFloat32) && same_bounds(x, result);
}

class Norms {
 public:
  explicit Norms(Graph& graph) : graph_(graph) {}

  std::optional<Norm> ending_in(const Node& node) {
    if (const auto* norm = node.as<Norm>()) return is_like(*norm->x, *node.out()) ? std::optional(*norm) : std::nullopt;
    const Map* map = node.as<Map>();
    if (map == nullptr || (map->function != Function::kMultiply && map->function != Function::kDivide))
      return std::nullopt;
    // Those that a form lacks must change nothing.
    offset_ = {0};
    floor_ = {-INFINITY};
    if (!match(graph_, node, pattern_, kRule)) return note_other_axis(node, *map);
    if (!is_like(*x_.tensor, *node.out())) return graph_.miss(node, kRule, "its tensors are not row-major");
    if (weight_.tensor != nullptr && !is_row_of(*weight_.tensor, *x_.tensor))
      return graph_.miss(node, kRule, "a factor that is no row comes before the division");

    const Reduce& statistic = *statistic_.tensor->made_by<Reduce>();
    return Norm{.x = x_.tensor,
                .weight = weight_.tensor,
                .centered = statistic.type == Reduce::kVariance,
                .correction = statistic.type == Reduce::kSum ? std::nullopt : std::optional(statistic.correction),
                .share = share_.value,
                .eps = eps_.value,
                .offset = offset_.value,
                .floor = floor_.value,
                .gain = gain_.value};
  }

 private:
  std::nullopt_t note_other_axis(const Node& node, const Map& map) {
    const Map* root = map_of(map.b, Function::kPower);
    const Map* sum = root != nullptr && std::abs(root->parameter) == 0.5 ? map_of(root->a, Function::kAdd) : nullptr;
    const Reduce* statistic = sum != nullptr ? sum->a->made_by<Reduce>() : nullptr;
    if (statistic == nullptr || statistic->is_of_rows()) return std::nullopt;
    return graph_.miss(node, kRule, "it is not along the last dimension");
  }

  Pattern normalized(const Pattern& rows, const Pattern& statistic) {
    const Pattern root = sqrt(share_ * named(statistic_, statistic) + eps_);
    const Pattern scaled = gain_ * optional(weight_) * rows;
    return scaled / root | scaled / (root + offset_) | scaled / clamp(root, floor_);
  }

  Graph& graph_;
  Variable x_, weight_, statistic_;
  Constant gain_, share_, eps_, offset_, floor_;
  const Pattern x = x_;
  const Pattern pattern_ = normalized(x, of_rows(Reduce::kMean, power(x, 2)) | of_rows(Reduce::kSum, power(x, 2))) |
                           normalized(x - of_rows(Reduce::kMean, x), of_rows(Reduce::kVariance, x));
};

// Takes in the scaling and shifting that follow. Gives the last of those nodes.
Node* absorb_parameters(Graph& graph, Norm& norm, Node* last) {
  for (Node* user; norm.bias == nullptr && (user = last->out()->sole_user()) != nullptr; last = user) {
    const Map* map = user->as<Map>();
    if (map == nullptr || map->b == nullptr || map->a == map->b || !is_like(*last->out(), *user->out())) break;
    Operand* other = map->other(last->out());
    if (const std::optional<Scaling> scaling = scaling_of(graph, *user->out())) {
      norm.gain *= scaling->factor;
    } else if (map->function == Function::kMultiply && norm.weight == nullptr && is_row_of(*other, *norm.x)) {
      norm.weight = other;
    } else if (map->function == Function::kAdd && is_row_of(*other, *norm.x)) {
      norm.bias = other;
    } else {
      break;
    }
  }
  return last;
}

}  // namespace

void fuse_norms(Graph& graph) {
  Norms norms(graph);
  Variable x;
  const Pattern centered = x - of_rows(Reduce::kMean, x);
  for (Node* node : graph.nodes()) {
    std::optional<Norm> norm = node->is_constant() ? std::nullopt : norms.ending_in(*node);
    if (!norm) continue;
    Node* last = absorb_parameters(graph, *norm, node);
    if (last != node || node->as<Norm>() == nullptr) node = graph.replace(last, *norm);
    // Only now can the norm be all that uses its input.
    if (!norm->centered && norm->x->sole_user() == node && map_of(norm->x, Function::kSubtract) != nullptr &&
        match(graph, *norm->x->producer, centered, "") && is_like(*x.tensor, *norm->x)) {
      norm->x = x.tensor;
      norm->centered = true;
      graph.replace(node, *norm);
    }
  }
}

}  // namespace wick::optimizer
