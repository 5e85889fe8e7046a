#include "backends/optimizer/passes/matrix/scores.h"

#include <algorithm>
#include <limits>

#include "backends/optimizer/passes/matrix/patterns.h"

namespace wick::optimizer {
namespace {

constexpr double kMinusInfinity = -std::numeric_limits<double>::infinity();
// A score this low has no weight beside any real one, so it stands for "hidden" as much as the lowest float does.
constexpr double kHighestFill = -1e9;

bool is_last_dim(const Operand& dim, int rank) { return dim.integer() == -1 || dim.integer() == rank - 1; }

// Walks back from the second product. Each step takes the producer of `at_`, if it is of the kind that it looks for.
class Matcher {
 public:
  Matcher(Graph& graph, Node* product) : graph_(graph), product_(product), at_(product->argument(0)) {}

  std::optional<Scores> match() {
    while (take_view()) {
    }
    take_zeroing();
    if (!take_softmax()) return std::nullopt;
    while (take_view() || take_mask()) {
    }
    while (take_view() || take_scaling()) {
    }
    return take_product() && has_one_shape() && is_private() ? std::optional(scores_) : std::nullopt;
  }

 private:
  bool step(Operand* input) {
    scores_.nodes.push_back(at_->producer);
    chain_.push_back(at_);
    at_ = input;
    return true;
  }

  bool is(Operand* operand, double value) {
    const std::optional<Scalar> uniform = graph_.uniform_value(operand);
    return uniform && uniform->to<double>() == value;
  }

  bool take_view() {
    const Node* node = at_->producer;
    return node != nullptr && (only_reshapes(*node) || node->is("aten::expand_copy.out")) && step(node->argument(0));
  }

  // scaled_dot_product_attention gives zeros to a query without keys: where(!any(!(scores == -inf)), 0, weights).
  void take_zeroing() {
    const Node* where = at_->made_by("aten::where.self_out");
    const Node* softmax = where != nullptr ? where->argument(2)->made_by("aten::_softmax.out") : nullptr;
    if (softmax == nullptr || !is(where->argument(1), 0)) return;
    std::vector<Node*> test;
    Operand* operand = where->argument(0);
    for (const char* name :
         {"aten::logical_not.out", "aten::any.out", "aten::logical_not.out", "aten::eq.Scalar_out"}) {
      if (operand->made_by(name) == nullptr) return;
      operand = test.emplace_back(operand->producer)->argument(0);
    }
    if (operand != softmax->argument(0) || !is(test[3]->argument(1), kMinusInfinity) ||
        !is_last_dim(*test[1]->argument(1), operand->rank()) || test[1]->argument(2)->integer() != 1) {
      return;
    }
    // Dynamic zeros are made from the weights.
    if (Node* zeros = where->argument(1)->made_by("aten::full_like.out");
        zeros != nullptr && zeros->argument(0) == softmax->out()) {
      test.push_back(zeros);
    }
    scores_.nodes.insert(scores_.nodes.end(), test.begin(), test.end());
    scores_.zero_if_all_masked = step(softmax->out());
  }

  bool take_softmax() {
    const Node* node = at_->made_by("aten::_softmax.out");
    return node != nullptr && is_last_dim(*node->argument(1), at_->rank()) && node->argument(2)->integer() == 0 &&
           step(node->argument(0));
  }

  bool take_scaling() {
    const std::optional<Scaling> scaling = at_->producer != nullptr ? scaling_of(graph_, *at_->producer) : std::nullopt;
    if (!scaling) return false;
    scores_.scale *= scaling->factor;
    return step(scaling->x);
  }

  // A bias may have the shape of the scores too, so the side that leads to a product is taken for them.
  bool leads_to_product(const Operand* operand, int steps_left = 8) const {
    const Node* node = operand->producer;
    if (node == nullptr || steps_left == 0 || operand->numel() != at_->numel() || operand->sole_user() == nullptr)
      return false;
    if (node->is("aten::bmm.out") || node->is("aten::baddbmm.out")) return true;
    const bool passes_on =
        only_reshapes(*node) || is_sum(*node) || node->is("aten::where.self_out") || scaling_of(graph_, *node);
    return passes_on && std::any_of(node->inputs.begin(), node->inputs.end(), [&](const Operand* input) {
             return is_float(input) && leads_to_product(input, steps_left - 1);
           });
  }

  bool take_mask() {
    const Node* node = at_->producer;
    // Nothing is taken before a fill, since the fused operator adds all masks.
    if (node == nullptr || (!scores_.masks.empty() && !is_float(scores_.masks.back().tensor))) return false;
    const bool selects = node->is("aten::where.self_out") && node->argument(0)->dtype == ScalarType::kBool;
    if (!selects && !is_sum(*node)) return false;
    for (const int side : {0, 1}) {
      Operand* scores = node->argument(side + (selects ? 1 : 0));
      Operand* other = node->argument(1 - side + (selects ? 1 : 0));
      if (!leads_to_product(scores)) continue;
      Mask mask{other, at_->rank()};
      if (selects) {
        const std::optional<Scalar> fill = graph_.uniform_value(other);
        if (!fill || !(fill->to<double>() <= kHighestFill)) return false;
        const bool infinite = fill->to<double>() == kMinusInfinity;
        mask = {node->argument(0), at_->rank(), side == 1,
                infinite ? static_cast<float>(kMinusInfinity) : std::numeric_limits<float>::lowest()};
      }
      scores_.masks.push_back(mask);
      return step(scores);
    }
    return false;
  }

  bool take_product() {
    const Node* node = at_->producer;
    const bool adds = node != nullptr && node->is("aten::baddbmm.out");
    if (!adds && at_->made_by("aten::bmm.out") == nullptr) return false;
    if (adds) {
      const std::optional<Scalar> alpha = node->argument(4)->number();
      if (!alpha || alpha->to<double>() == 0 || !is(node->argument(3), 1) || scores_.scale != 1 ||
          !is_float(node->argument(0)) || (!scores_.masks.empty() && !is_float(scores_.masks.back().tensor))) {
        return false;
      }
      scores_.scale = alpha->to<double>();
      scores_.masks.push_back({node->argument(0), 3});
    }
    scores_.queries = node->argument(adds ? 1 : 0);
    scores_.transposed_keys = node->argument(adds ? 2 : 1);
    return step(nullptr);
  }

  // Whether the scores are [batch * heads, queries, keys] or [batch, heads, queries, keys] all the way.
  bool has_one_shape() {
    const Sizes flat = product_->argument(0)->sizes;
    Sizes split;
    for (const Operand* tensor : chain_) {
      if (!is_float(tensor)) return false;
      if (tensor->sizes == flat) continue;
      if (tensor->rank() != 4 || (!split.empty() && tensor->sizes != split)) return false;
      split = tensor->sizes;
      scores_.heads = split[1];
      if (Sizes{split[0] * split[1], split[2], split[3]} != flat) return false;
      // The number of heads must not vary.
      const Node& node = *tensor->producer;
      if (tensor->dynamic && node.argument(0)->rank() == 3 &&
          !(only_reshapes(node) && node.argument(1)->items.size() == 4 &&
            node.argument(1)->items[1]->integer() == scores_.heads)) {
        return false;
      }
    }
    return std::all_of(scores_.masks.begin(), scores_.masks.end(), [&](const Mask& mask) {
      return mask.tensor->rank() <= mask.scores_rank && mask.scores_rank == scores_.masks[0].scores_rank;
    });
  }

  bool is_private() const {
    const std::vector<Node*>& nodes = scores_.nodes;
    const auto is_matched = [&](const Node* user) {
      return user == product_ || std::find(nodes.begin(), nodes.end(), user) != nodes.end();
    };
    return std::all_of(nodes.begin(), nodes.end(), [&](const Node* node) {
      return !node->out()->is_output && std::all_of(node->out()->users.begin(), node->out()->users.end(), is_matched);
    });
  }

  Graph& graph_;
  Node* product_;
  Operand* at_;
  std::vector<Operand*> chain_;
  Scores scores_{};
};

}  // namespace

std::optional<Scores> match_scores(Graph& graph, Node* product) { return Matcher(graph, product).match(); }

}  // namespace wick::optimizer
