// Finds the ways in which models write x / sqrt(mean(x^2) + eps), with or without subtracting the mean first.
#include <algorithm>

#include "backends/optimizer/passes/fusion/matching.h"
#include "backends/optimizer/passes/fusion/passes.h"

namespace wick::optimizer {
namespace {

struct Norm {
  Operand* x;
  bool centered;
  double eps;
  Operand* weight = nullptr;
  Operand* bias = nullptr;
};

bool is_float(const Operand* operand) { return operand->is_dense(ScalarType::kFloat32); }

// Matches one step of the pattern. Each gives what the step was applied to, or null, and passes a null on.
class Matcher {
 public:
  explicit Matcher(Graph& graph) : graph_(graph) {}

  std::optional<Norm> norm_ending_in(const Node& node) const {
    if (node.is("aten::div.out")) return norm_of(node.argument(0), under_root(node.argument(1)));
    if (node.is("aten::native_layer_norm.out")) return layer_norm(node);
    if (!node.is("aten::mul.out")) return std::nullopt;
    const std::optional<Norm> norm = norm_of(node.argument(0), under_inverse_root(node.argument(1)));
    return norm ? norm : norm_of(node.argument(1), under_inverse_root(node.argument(0)));
  }

  bool is_plain_sum(const Node* node) const {
    return node != nullptr && (node->is("aten::add.out") || node->is("aten::add.Scalar_out")) &&
           scalar_in(graph_, node->argument(2)) == 1;
  }

 private:
  static const Node* producer(const Operand* tensor, std::string_view name) {
    return tensor != nullptr && is_float(tensor) ? tensor->made_by(name) : nullptr;
  }

  static Operand* input_of(const Operand* tensor, std::string_view name) {
    const Node* node = producer(tensor, name);
    return node != nullptr ? node->argument(0) : nullptr;
  }

  Operand* base_of(const Operand* tensor, double exponent) const {
    const Node* node = producer(tensor, "aten::pow.Tensor_Scalar_out");
    return node != nullptr && scalar_in(graph_, node->argument(1)) == exponent ? node->argument(0) : nullptr;
  }

  Operand* under_root(const Operand* tensor) const {
    Operand* found = input_of(tensor, "aten::sqrt.out");
    return found != nullptr ? found : base_of(tensor, 0.5);
  }

  Operand* under_inverse_root(const Operand* tensor) const {
    if (Operand* found = input_of(tensor, "aten::rsqrt.out")) return found;
    if (Operand* found = base_of(tensor, -0.5)) return found;
    return under_root(input_of(tensor, "aten::reciprocal.out"));
  }

  Operand* under_square(const Operand* tensor) const {
    const Node* product = producer(tensor, "aten::mul.out");
    return product != nullptr && product->argument(0) == product->argument(1) ? product->argument(0)
                                                                              : base_of(tensor, 2);
  }

  static Operand* under_mean(const Operand* tensor) {
    const Node* node = producer(tensor, "aten::mean.out");
    const bool matches =
        node != nullptr && is_last_dim(*node->argument(1), *tensor) && node->argument(2)->integer() == 1;
    return matches ? node->argument(0) : nullptr;
  }

  Operand* under_variance(const Operand* tensor) const {
    for (const std::string_view name : {"aten::var.correction_out", "aten::var.out"}) {
      const Node* node = producer(tensor, name);
      if (node != nullptr && is_last_dim(*node->argument(1), *tensor) && scalar_in(graph_, node->argument(2)) == 0 &&
          node->argument(3)->integer() == 1) {
        return node->argument(0);
      }
    }
    return under_centering(under_square(under_mean(tensor)));
  }

  // x - mean(x)
  Operand* under_centering(const Operand* tensor) const {
    const Node* node = producer(tensor, "aten::sub.out");
    const bool matches = node != nullptr && scalar_in(graph_, node->argument(2)) == 1 &&
                         under_mean(node->argument(1)) == node->argument(0);
    return matches ? node->argument(0) : nullptr;
  }

  // numerator / sqrt(radicand)
  std::optional<Norm> norm_of(Operand* numerator, const Operand* radicand) const {
    if (radicand == nullptr || !is_plain_sum(radicand->producer)) return std::nullopt;
    for (const size_t side : {0, 1}) {
      const Operand* spread = radicand->producer->argument(side);
      const std::optional<double> eps = scalar_in(graph_, radicand->producer->argument(1 - side));
      if (!eps) continue;
      Operand* x = under_centering(numerator);
      if (x != nullptr && under_variance(spread) == x) return Norm{x, true, *eps};
      if (under_square(under_mean(spread)) == numerator) return Norm{numerator, false, *eps};
    }
    return std::nullopt;
  }

  std::optional<Norm> layer_norm(const Node& node) const {
    Norm norm{node.argument(0), true, scalar_in(graph_, node.argument(4)).value_or(-1)};
    if (norm.x->rank() == 0 || node.argument(1)->integers() != Ints{norm.x->size(-1)} || norm.eps < 0 ||
        !node.gives_only_first_output()) {
      return std::nullopt;
    }
    for (const auto& [position, parameter] : {std::pair(2, &norm.weight), std::pair(3, &norm.bias)}) {
      Operand* given = node.argument(position);
      if (given->is_none()) continue;
      if (!is_float(given) || given->sizes != Sizes{norm.x->size(-1)}) return std::nullopt;
      *parameter = given;
    }
    return norm;
  }

  Graph& graph_;
};

bool is_like(const Operand& x, const Operand* result) { return is_float(result) && result->sizes == x.sizes; }

// If the node combines `result` with one value for each place in a row: those values.
Operand* row_operand(const Node& node, const Operand* result) {
  Operand* other = node.argument(node.argument(0) == result ? 1 : 0);
  const bool is_row = is_float(other) && !other->dynamic && other->rank() > 0 && other->size(-1) == result->size(-1) &&
                      other->numel() == other->size(-1);
  return is_row && other != result && is_like(*result, node.out()) ? other : nullptr;
}

}  // namespace

void fuse_norms(Graph& graph) {
  const Matcher matcher(graph);
  for (Node* last : graph.nodes()) {
    std::optional<Norm> norm = matcher.norm_ending_in(*last);
    if (!norm || !is_float(norm->x) || !is_like(*norm->x, last->out())) continue;
    Node* next = last->out()->sole_user();
    if (norm->weight == nullptr && norm->bias == nullptr && next != nullptr && next->is("aten::mul.out")) {
      norm->weight = row_operand(*next, last->out());
      if (norm->weight != nullptr) last = next;
    }
    next = last->out()->sole_user();
    if (norm->bias == nullptr && matcher.is_plain_sum(next)) {
      norm->bias = row_operand(*next, last->out());
      if (norm->bias != nullptr) last = next;
    }
    Operand* out = last->out();
    Node* fused = graph.replace(last, "wick::norm",
                                {norm->x, std::nullopt, norm->weight, norm->bias, norm->eps, norm->centered, out});
    if (can_overwrite(norm->x, *out) && norm->weight != norm->x && norm->bias != norm->x)
      fused->may_overwrite = norm->x;
  }
}

void fuse_residuals(Graph& graph) {
  const std::vector<Node*> nodes = graph.nodes();
  Positions positions = positions_of(nodes);
  for (Node* norm : nodes) {
    if (!norm->is("wick::norm") || !norm->argument(1)->is_none()) continue;
    Operand* sum = norm->argument(0);
    const Node* add = sum->producer;
    const size_t position = positions[norm];
    const auto can_wait = [&](const Node* user) { return positions[user] >= position; };
    if (!Matcher(graph).is_plain_sum(add) || !is_like(*sum, add->argument(0)) || !is_like(*sum, add->argument(1)) ||
        !std::all_of(sum->users.begin(), sum->users.end(), can_wait) ||
        std::count(norm->inputs.begin(), norm->inputs.end(), sum) > 1) {
      continue;
    }
    std::vector<Argument> arguments(norm->arguments.begin(), norm->arguments.end());
    std::copy_n(add->arguments.begin(), 2, arguments.begin());
    const bool is_kept = sum->sole_user() != norm;
    if (is_kept) arguments.insert(arguments.end() - 1, sum);
    positions[graph.replace(norm, is_kept ? "wick::add_norm" : "wick::norm", arguments)] = position;
  }
}

}  // namespace wick::optimizer
