#include "backends/xnnpack/target/target.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "optimizer/raise/writer.h"

namespace wick::optimizer {
namespace {

// Beside Wick's own product.
constexpr double kCodesFactor = 0.5;
// A signal is an image of one row to XNNPACK, whose windows it finds through a table of pointers.
constexpr double kSignalFactor = 1.25;

bool is_layer(const Node& node) { return node.as<Linear>() != nullptr || node.as<Convolution>() != nullptr; }

bool only_regroups(const Node& node) {
  const auto* view = node.as<Rearrange>();
  return view != nullptr && !view->permutes() && view->step.type != ViewStep::kSlice;
}

// Other nodes are better left to Wick's chains, as are the sums along a transformer after a convolution.
bool justifies_region(const Node* node) {
  const auto has_other_order = [](const Operand* input) {
    const auto* view = input->made_by<Rearrange>();
    const bool was_channels_last = view != nullptr && view->permutes() && view->step.sources == Ints{0, 3, 1, 2};
    return !input->is_constant && (was_channels_last || !input->is_row_major());
  };
  const bool computes = node->as<Rearrange>() == nullptr || node->as<Rearrange>()->step.type == ViewStep::kSlice;
  return is_layer(*node) || node->as<Region>() != nullptr ||
         (computes && std::any_of(node->inputs.begin(), node->inputs.end(), has_other_order));
}

void report_layers(Graph& graph, const Node& node) {
  report_engine(graph, node, "xnnpack");
  if (node.as<Region>() == nullptr) return;
  for (const xnnpack::Node& inner : node.as<Region>()->graph->nodes) {
    if (xnnpack::has_filter(inner.op))
      graph.report().layers.push_back(
          {node.origin, inner.op == Op::kLinear ? Linear::kName : Convolution::kName, {}, "xnnpack"});
  }
}

}  // namespace

Recipe XnnpackTarget::recipe_for(const Node& node) const {
  if (node.as<Region>() != nullptr) return [&node](RegionBuilder& builder) { builder.include(node); };
  if (Recipe recipe = elementwise_recipe(graph_, node)) return recipe;
  if (Recipe recipe = shape_recipe(node)) return recipe;
  return image_recipe(node);
}

Quote XnnpackTarget::quote(const Node& node) {
  double factor = 1;
  if (is_layer(node)) {
    LayerOffer offer = layer_recipe(graph_, node);
    if (!offer.recipe) return Quote::declined(offer.refusal);
    quoted_ = std::move(offer.recipe);
    const bool is_signal = node.as<Convolution>() != nullptr && node.out()->rank() == 3;
    factor = offer.is_quantized ? kCodesFactor : is_signal ? kSignalFactor : 1;
  } else if (quoted_ = recipe_for(node); !quoted_) {
    return Quote::declined();
  }
  return {node.as<Region>() != nullptr ? -INFINITY : multiply_adds(node) * factor, /*has_own_layout=*/true};
}

// Gives it a height of 1.
Node* XnnpackTarget::take_signal(Node* node) {
  Operand* out = node->out();
  Node* turned = turn_channels(graph_, node);
  Convolution conv = *turned->as<Convolution>();
  const Writer writer(graph_, turned);
  Operand* pixels = conv.x;
  Operand* result = turned->out();
  conv.x = writer.unsqueeze(pixels, 1);
  conv.windows.emplace(conv.windows.begin());
  Extents shape = result->shape;
  shape.insert(shape.begin() + 1, Extent::fixed(1));
  Node* image = graph_.insert(turned, conv, {graph_.tensor_of(out->dtype, shape, out->dynamic)});
  writer.squeeze(image->out(), 1, result);
  graph_.erase_if_unused(turned);
  members_[image] = layer_recipe(graph_, *image).recipe;
  for (const Operand* moved : {pixels, static_cast<Operand*>(conv.x), result, out}) {
    if (Recipe recipe = shape_recipe(*moved->producer)) members_[moved->producer] = std::move(recipe);
  }
  return out->producer;
}

Node* XnnpackTarget::take(Node* node) {
  if (node->as<Convolution>() != nullptr && node->out()->rank() == 3) return take_signal(node);
  members_[node] = std::move(quoted_);
  return node;
}

// XNNPACK copies what a view at its border would share.
void XnnpackTarget::drop_views_at_borders(const std::vector<Node*>& nodes) {
  const auto is_member = [&](const Node* node) { return members_.contains(node); };
  for (auto at = nodes.rbegin(); at != nodes.rend(); ++at) {
    if (!only_regroups(**at)) continue;
    const Operand& out = *(*at)->out();
    if (out.is_output || !std::all_of(out.users.begin(), out.users.end(), is_member)) members_.erase(*at);
  }
  for (const Node* node : nodes) {
    if (only_regroups(*node) && !is_member(node->inputs[0]->producer)) members_.erase(node);
  }
}

bool XnnpackTarget::make_region(const std::vector<Node*>& members, Node* next) {
  RegionBuilder builder(graph_);
  for (const Node* member : members) members_[member](builder);
  return builder.replace(members, next, [&] {
    for (const Node* member : members) {
      report_layers(graph_, *member);
      members_.erase(member);
    }
  });
}

void XnnpackTarget::close_group(const std::vector<Node*>& members, Node* next) {
  if (std::none_of(members.begin(), members.end(), justifies_region) || make_region(members, next)) return;
  // One refusal must cost only its own node.
  for (Node* member : members) {
    if (is_layer(*member) && !make_region({member}, member)) member->refusal = "XNNPACK refuses its parameters";
  }
}

// Members wait, and other nodes go ahead of them, until one of those needs a result.
void XnnpackTarget::finish() {
  if (members_.empty()) return;
  const std::vector<Node*> nodes = graph_.nodes();
  drop_views_at_borders(nodes);
  std::vector<Node*> waiting;
  std::unordered_set<const Operand*> awaited;
  const auto is_awaited = [&](const Operand* input) { return awaited.contains(input); };
  for (Node* node : nodes) {
    if (members_.contains(node)) {
      waiting.push_back(node);
      awaited.insert(node->outputs.begin(), node->outputs.end());
    } else if (std::any_of(node->inputs.begin(), node->inputs.end(), is_awaited)) {
      close_group(std::exchange(waiting, {}), node);
      awaited.clear();
    }
  }
  close_group(waiting, nullptr);
}

}  // namespace wick::optimizer
