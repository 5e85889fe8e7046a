// Walks back from a product whose left factor is a softmax, through all that happens to the scores, to another.
#include <algorithm>

#include "optimizer/fuse/masks.h"
#include "optimizer/fuse/passes.h"
#include "optimizer/ir/match.h"

namespace wick::optimizer {
namespace {

constexpr std::string_view kRule = "attention";

bool has_same_matrices(const Operand& a, const Operand& b) {
  return a.rank() >= 2 && b.rank() >= 2 && a.extent(-1) == b.extent(-1) && a.extent(-2) == b.extent(-2);
}

// A view that, at the bounds, regroups only the heads. The operator checks that of each call.
const Rearrange* regrouping_of(const Operand& x) {
  const auto* view = x.made_by<Rearrange>();
  if (view == nullptr || x.rank() < 2 || view->x->rank() < 2 || view->x->numel() != x.numel() ||
      view->x->bound(-1) != x.bound(-1) || view->x->bound(-2) != x.bound(-2)) {
    return nullptr;
  }
  const auto is_inferred = [](const Operand* size) { return size->integer() == -1; };
  const bool is_idle_expansion = view->step.type == ViewStep::kExpand &&
                                 std::none_of(view->step.sizes.begin(), view->step.sizes.end(), is_inferred);
  return view->reshapes() || is_idle_expansion ? view : nullptr;
}

Ints transposition(int rank) {
  Ints order = ascending(rank);
  std::swap(order[rank - 1], order[rank - 2]);
  return order;
}

// How the heads are grouped makes no difference, so reshapes that keep the matrices whole are simply left out.
Viewed matrices_of(Graph& graph, Operand* x, bool transposes, double* scale) {
  for (int depth = 0; depth < kDeepestLook; ++depth) {
    const auto* view = x->made_by<Rearrange>();
    const std::optional<Scaling> scaling = scale != nullptr ? scaling_of(graph, *x) : std::nullopt;
    const bool turns = view != nullptr && view->permutes() && view->step.sources == transposition(x->rank());
    if (!scaling && !turns && !(view != nullptr && view->reshapes() && has_same_matrices(*view->x, *x))) break;
    if (scaling) *scale *= scaling->factor;
    transposes ^= turns;
    x = scaling ? scaling->x : static_cast<Operand*>(view->x);
  }
  Viewed viewed = through_strides(graph, x, scale);
  if (transposes) viewed.steps.push_back({ViewStep::kArrange, transposition(x->rank())});
  return viewed;
}

bool is_cache(const Operand* tensor) {
  for (int depth = 0; depth < kDeepestLook && tensor->producer != nullptr; ++depth) {
    const Node& node = *tensor->producer;
    if (node.updates_state) return true;
    if (!node.patches && node.as<Rearrange>() == nullptr) return false;
    tensor = node.inputs[0];
  }
  return tensor->is_state;
}

// Whether the last dimension of the view is that of its tensor, whole.
bool keeps_rows(const Viewed& viewed) {
  int rank = viewed.tensor->rank();
  int last = rank - 1;
  for (const ViewStep& step : viewed.steps) {
    if (step.type == ViewStep::kArrange) {
      rank = static_cast<int>(step.sources.size());
      last = static_cast<int>(std::find(step.sources.begin(), step.sources.end(), last) - step.sources.begin());
    } else if (step.type == ViewStep::kExpand) {
      last += static_cast<int>(step.sizes.size()) - std::exchange(rank, static_cast<int>(step.sizes.size()));
    } else if (step.dim == last) {
      return false;
    } else if (step.type == ViewStep::kSelect) {
      --rank;
      last -= step.dim < last ? 1 : 0;
    }
  }
  return last == rank - 1;
}

// A cache in 16 or 8 bits is read as it is, without its cast and its product with a scale for each row.
void read_narrow_cache(Graph& graph, Viewed& rows, Viewed& scales) {
  const auto before = [&](Operand* x) {
    Viewed viewed = through_strides(graph, x);
    viewed.steps.insert(viewed.steps.end(), rows.steps.begin(), rows.steps.end());
    return viewed;
  };
  Operand* widened = rows.tensor;
  Operand* factors = nullptr;
  if (const Map* product = map_of(widened, Function::kMultiply)) {
    widened = map_of(product->a, Function::kCast) != nullptr ? product->a : product->b;
    factors = product->other(widened);
    Extents column = widened->shape;
    if (!column.empty()) column.back() = Extent::fixed(1);
    if (!factors->is_float() || factors->shape != column) return;
  }
  const Map* cast = map_of(widened, Function::kCast);
  if (cast == nullptr || !widened->is_float() || widened->rank() == 0 || widened->extent(-1).size() <= 1 ||
      !(ScalarType::kFloat16 | ScalarType::kBFloat16 | ScalarType::kInt8).has(cast->a->dtype) || !keeps_rows(rows)) {
    return;
  }
  Viewed stored = before(cast->a);
  if (!is_cache(stored.tensor) || !stored.tensor->is_row_major() || !keeps_rows(stored) ||
      stored.tensor->extent(-1) != widened->extent(-1)) {
    return;
  }
  if (factors != nullptr) scales = before(factors);
  rows = std::move(stored);
}

// A fill may take its shape from the tensor that it goes into.
bool is_private(const Operand& scores, const Node& user) {
  return !scores.is_output && std::all_of(scores.users.begin(), scores.users.end(), [&](const Node* other) {
    return other == &user || (other->as<Fill>() != nullptr && other->out()->sole_user() == &user);
  });
}

// A bias may have the shape of the scores too, so the operand that leads to a product is taken for them.
bool leads_to_product(const Operand* x, int steps_left = 8) {
  if (x == nullptr || x->is_constant || !x->is_float() || steps_left == 0) return false;
  if (const Rearrange* view = regrouping_of(*x)) return leads_to_product(view->x, steps_left - 1);
  const Map* map = x->made_by<Map>();
  if (map == nullptr || map->b == nullptr) return x->made_by<Product>() != nullptr;
  const auto leads_on = [&](const Operand* y) { return same_bounds(*y, *x) && leads_to_product(y, steps_left - 1); };
  return leads_on(map->a) || leads_on(map->b);
}

class Walk {
 public:
  Walk(Graph& graph, Node& last) : graph_(graph), last_(last), at_(last.as<Product>()->a), user_(&last) {}

  std::optional<Attention> match() {
    const Product& second = *last_.as<Product>();
    std::optional<Attention::Mask> zeroing;
    while (take_regrouping()) {
    }
    if (const Map* choice = map_of(at_, Function::kWhere)) {
      Operand* weights = choice->a->made_by<Softmax>() != nullptr ? choice->a : choice->b;
      zeroing = filling_mask(graph_, *choice, weights, 1);
      if (zeroing && zeroing->masking.value == 0) step(weights);
    }
    const auto* softmax = at_->made_by<Softmax>();
    if (softmax == nullptr) return std::nullopt;
    if (softmax->dim != at_->rank() - 1) return miss("the softmax is not along the keys");
    attention_.zero_if_all_masked = softmax->zero_if_all_masked;
    step(softmax->x);
    if (zeroing && !take_zeroed_mask(*zeroing)) return miss("another mask follows the softmax");
    while (take_regrouping() || take_scaling() || take_mask()) {
    }

    const auto* first = at_->made_by<Product>();
    if (first == nullptr) return miss("something other than a scale or a mask changes the scores");
    if (!is_private_ || !is_private(*at_, *user_)) return miss("something else uses the scores or the weights");
    if (first->addend != nullptr)
      add_mask({{Masking::kFloats, static_cast<float>(factor_ * first->addend_scale)}, {first->addend}});
    if (attention_.masks.size() > kMostMasks) return miss("it has too many masks");
    const auto is_usable = [](const Operand* x) { return x == nullptr || (x->is_float() && x->numel() > 0); };
    const Operand* const operands[] = {first->a, first->b, first->addend, second.b, at_, last_.out()};
    if (!std::all_of(std::begin(operands), std::end(operands), is_usable)) return miss("it is not in float32");

    for (Attention::Mask& mask : attention_.masks) cheapen(graph_, mask, *at_);
    attention_.bounds = {at_->rank() == 3 ? at_->bound(0) : 1,
                         1,
                         at_->bound(-2),
                         at_->bound(-1),
                         first->a->bound(-1),
                         second.b->bound(-1)};
    attention_.scale = factor_ * first->scale;
    attention_.q = matrices_of(graph_, first->a, false, &attention_.scale);
    attention_.k = matrices_of(graph_, first->b, true, &attention_.scale);
    attention_.v = matrices_of(graph_, second.b, false, nullptr);
    read_narrow_cache(graph_, attention_.k, attention_.k_scales);
    attention_.reads_a_cache = is_cache(attention_.k.tensor);
    if (attention_.reads_a_cache) read_narrow_cache(graph_, attention_.v, attention_.v_scales);
    return attention_;
  }

 private:
  std::nullopt_t miss(std::string_view reason) { return graph_.miss(last_, kRule, reason); }

  bool step(Operand* input) {
    is_private_ &= is_private(*at_, *user_) && at_->is_float();
    user_ = at_->producer;
    at_ = input;
    return true;
  }

  void add_mask(const Attention::Mask& mask) {
    attention_.masks.insert(attention_.masks.begin(), mask);
    ++unshaped_;
  }

  bool take_regrouping() {
    const Rearrange* view = regrouping_of(*at_);
    if (view == nullptr) return false;
    for (; unshaped_ > 0; --unshaped_) attention_.masks[unshaped_ - 1].scores = view->step.sizes;
    if (!has_same_matrices(*at_, *view->x)) attention_.regroupings.push_back(view->step.sizes);
    return step(view->x);
  }

  bool take_scaling() {
    const std::optional<Scaling> scaling = scaling_of(graph_, *at_);
    if (scaling) factor_ *= scaling->factor;
    return scaling && step(scaling->x);
  }

  bool take_mask() {
    const Map* map = at_->made_by<Map>();
    if (map == nullptr || map->b == nullptr || map->a == map->b) return false;
    const auto holds_scores = [&](const Operand* x) { return same_bounds(*x, *at_) && leads_to_product(x); };
    Operand* scores = holds_scores(map->a) ? map->a : map->b;
    if (!holds_scores(scores)) return false;
    std::optional<Attention::Mask> mask = filling_mask(graph_, *map, scores, factor_);
    if (!mask) mask = added_mask(graph_, *map, scores, factor_);
    if (mask) add_mask(*mask);
    return mask && step(scores);
  }

  // Weights can be zeroed where the last mask has filled the scores.
  bool take_zeroed_mask(const Attention::Mask& zeroing) {
    if (!take_mask()) return false;
    Attention::Mask& mask = attention_.masks[0];
    return mask.masking.zeroes_weights = mask.masking.replaces && mask.masking.source == zeroing.masking.source &&
                                         mask.elements.tensor == zeroing.elements.tensor;
  }

  Graph& graph_;
  Node& last_;
  Operand* at_;
  const Node* user_;  // Of `at_`, on the way.
  bool is_private_ = true;
  double factor_ = 1;    // What the later steps multiply the scores by.
  size_t unshaped_ = 0;  // So many of the first masks have not met the view that gives them their scores' shape.
  Attention attention_;
};

// Takes in the permutation that brings the heads of each query together. Gives the node whose result is then written.
Node* absorb_permutation(Attention& attention, Node* product) {
  Inputs shape;
  for (Node* user = product->out()->sole_user(); user != nullptr; user = user->out()->sole_user()) {
    const auto* view = user->as<Rearrange>();
    if (view != nullptr && view->permutes() && view->step.sources.back() == view->x->rank() - 1 &&
        user->out()->is_row_major()) {
      attention.shape = shape;
      attention.order = view->step.sources;
      return user;
    }
    if (view == nullptr || regrouping_of(*user->out()) == nullptr) break;
    shape = view->step.sizes;
  }
  return product;
}

}  // namespace

void fuse_attention(Graph& graph) {
  for (Node* node : graph.nodes()) {
    const auto* product = node->as<Product>();
    if (product == nullptr || product->addend != nullptr || node->is_constant() || !node->out()->is_row_major())
      continue;
    if (std::optional<Attention> attention = Walk(graph, *node).match()) {
      Node* last = absorb_permutation(*attention, node);
      graph.replace(last, std::move(*attention));
    }
  }
}

}  // namespace wick::optimizer
