#include <algorithm>

#include "optimizer/fuse/passes.h"
#include "optimizer/fuse/weights.h"

namespace wick::optimizer {
namespace {

// The one matrix that a batch repeats, as when the exporter cannot fold the batch of `x @ W` into its rows.
Operand* repeated_matrix(Operand* batch) {
  Operand* at = batch;
  for (const Rearrange* view; at->rank() > 2 && (view = at->made_by<Rearrange>()) != nullptr; at = view->x) {
    const bool keeps_matrix =
        view->x->rank() >= 2 && view->x->extent(-1) == at->extent(-1) && view->x->extent(-2) == at->extent(-2);
    const bool adds_dims = view->step.type == ViewStep::kArrange && view->x->rank() < at->rank() &&
                           view->step.sources.end()[-2] == view->x->rank() - 2 &&
                           view->step.sources.back() == view->x->rank() - 1;
    if (!keeps_matrix || !(view->reshapes() || view->step.type == ViewStep::kExpand || adds_dims)) break;
  }
  return at;
}

std::optional<Linear> linear_of(Graph& graph, const Node& node) {
  if (const auto* linear = node.as<Linear>()) return *linear;
  const auto* product = node.as<Product>();
  if (product == nullptr) return std::nullopt;
  const Linear linear{product->a, repeated_matrix(product->b), false, product->addend};
  if (linear.weight->rank() != 2 || linear.weight->dynamic) return std::nullopt;
  if (product->scale != 1 || product->addend_scale != 1) return graph.miss(node, "linear", "it has an alpha or a beta");
  if (linear.bias != nullptr && !is_bias(*linear.bias, linear.outputs()))
    return graph.miss(node, "linear", "what it adds is no row");
  return linear;
}

// A cast or a transposition of the weights would be a second copy of them.
bool read_stored_weight(Linear& linear) {
  const Operand* given = linear.weight;
  if (const Map* cast = map_of(linear.weight, Function::kCast);
      cast != nullptr && (ScalarType::kFloat16 | ScalarType::kBFloat16).has(cast->a->dtype) && !cast->a->dynamic &&
      same_bounds(*cast->a, *given)) {
    linear.weight = cast->a;
  }
  if (const auto* view = linear.weight->made_by<Rearrange>();
      view != nullptr && view->permutes() && view->step.sources == Ints{1, 0}) {
    linear.weight = view->x;
    linear.outputs_first = !linear.outputs_first;
  }
  return linear.weight != given;
}

bool absorb_padding(Convolution& conv) {
  const auto* pad = conv.x->made_by<Pad>();
  const auto margins = pad != nullptr ? pad->margins() : std::nullopt;
  if (!margins || pad->value != 0 || conv.transposed || !pad->x->is_float()) return false;
  const auto& [before, after] = *margins;
  const size_t channels = conv.channels_last ? before.size() - 1 : 1;
  std::vector<Window> windows = conv.windows;
  for (size_t i = 0, dim = conv.channels_last ? 1 : 2; i < windows.size(); ++i, ++dim) {
    if (std::max(windows[i].before += before[dim], windows[i].after += after[dim]) >= kLargestWindow) return false;
    // A convolution refuses an empty axis, even if the padding alone has room for a window.
    if (pad->x->shape[dim].size().value_or(0) == 0 && windows[i].count(0) > 0) return false;
  }
  if (before[0] + after[0] + before[channels] + after[channels] != 0) return false;
  conv.x = pad->x;
  conv.windows = windows;
  return true;
}

// The finite constant for each channel that `map` combines the convolution's result with.
std::optional<std::vector<float>> channel_values(Graph& graph, const Convolution& conv, const Map& map,
                                                 const Operand& result) {
  Operand* other = map.other(&result);
  const int back = conv.channels_last ? 1 : result.rank() - 1;
  std::optional<std::vector<float>> values;
  if (const std::optional<double> number = graph.scalar(other)) {
    values.emplace(conv.outputs(), static_cast<float>(*number));
  } else if (other->rank() >= back && other->bound(-back) == conv.outputs()) {
    values = graph.floats(other, conv.outputs(), 0);
  }
  const auto is_finite = [](float value) { return std::isfinite(value); };
  return values && std::all_of(values->begin(), values->end(), is_finite) ? values : std::nullopt;
}

// Gives the last node that it takes in.
Node* absorb_channel_maps(Graph& graph, Convolution& conv, Node* last) {
  // Weights that are codes must stay so.
  const bool can_scale = conv.weight->is_constant && !is_dequantized(*conv.weight);
  std::optional<std::vector<float>> bias;
  for (Node* user; (user = last->out()->sole_user()) != nullptr; last = user) {
    const Map* map = user->as<Map>();
    const bool scales = map != nullptr && map->function == Function::kMultiply && can_scale;
    if (!scales && (map == nullptr || map->function != Function::kAdd)) break;
    const auto values = channel_values(graph, conv, *map, *last->out());
    if (values && !bias) bias = graph.floats(conv.bias, conv.outputs(), 0);
    if (!values || !bias || !same_layout(*user->out(), *last->out())) break;
    if (scales) conv.factors.resize(conv.outputs(), 1);
    for (Index c = 0; c < conv.outputs(); ++c) {
      (*bias)[c] = scales ? (*bias)[c] * (*values)[c] : (*bias)[c] + (*values)[c];
      if (scales) conv.factors[c] *= (*values)[c];
    }
  }
  if (bias) conv.bias = graph.constant(*bias, {conv.outputs()});
  return last;
}

}  // namespace

void fuse_linear(Graph& graph) {
  for (Node* node : graph.nodes()) {
    std::optional<Linear> linear = node->is_constant() ? std::nullopt : linear_of(graph, *node);
    if (!linear || !are_floats({linear->weight, node->out()})) continue;
    if (!is_fusable(*linear, *node->out())) {
      graph.miss(*node, "linear", "its tensors are empty, or not row-major");
    } else if (read_stored_weight(*linear) || node->as<Linear>() == nullptr) {
      graph.replace(node, *linear);
    }
  }
}

void fuse_convolution(Graph& graph) {
  for (Node* node : graph.nodes()) {
    if (node->as<Convolution>() == nullptr || node->is_constant()) continue;
    Convolution conv = *node->as<Convolution>();
    if (!are_floats({conv.x, conv.weight, conv.bias, node->out()})) continue;
    const bool pads = absorb_padding(conv);
    if (Node* last = absorb_channel_maps(graph, conv, node); pads || last != node) graph.replace(last, std::move(conv));
  }
}

}  // namespace wick::optimizer
