// Moves work to where there is less of it, or where a layer can take it in.
#include <algorithm>

#include "optimizer/fuse/passes.h"
#include "optimizer/fuse/weights.h"
#include "optimizer/raise/writer.h"

namespace wick::optimizer {
namespace {

bool is_activation(const Map& map) {
  using enum Function;
  constexpr Function kActivations[] = {kClamp, kLeakyRelu, kTanh, kSigmoid, kSilu, kGelu, kGeluTanh, kHardswish};
  return std::count(std::begin(kActivations), std::end(kActivations), map.function) > 0;
}

// The result of a convolution that only reshapes and permutations lead from, to `x` and nowhere else.
Operand* moved_result(Operand* x) {
  for (int depth = 0; depth < kDeepestLook && x->sole_user() != nullptr; ++depth) {
    if (x->made_by<Convolution>() != nullptr) return depth > 0 ? x : nullptr;
    const auto* view = x->made_by<Rearrange>();
    if (view == nullptr || !(view->reshapes() || view->permutes())) break;
    x = view->x;
  }
  return nullptr;
}

bool only_mixes_channels(const Convolution& conv) {
  return conv.is_pointwise() && !conv.transposed && !conv.channels_last && conv.groups == 1 &&
         conv.weight->rank() == 4 && conv.weight->is_constant && !is_dequantized(*conv.weight);
}

// Resizing costs about as much for each result as this many of a convolution's inputs.
constexpr Index kChannelsWorthAResize = 32;

bool is_worth_enlarging_later(const Operand& part, const Convolution& conv) {
  const auto* resize = part.made_by<Resize>();
  return resize != nullptr && part.sole_user() != nullptr && part.is_row_major() && resize->x->is_float() &&
         2 * int64_t{resize->x->numel()} <= part.numel() &&
         (&part == conv.x || part.bound(1) >= kChannelsWorthAResize) && conv.outputs() <= 2 * part.bound(1);
}

// What some neighbouring input channels, which are `part`, add to the result.
Operand* convolve_part(Graph& graph, Node* node, Operand* part, Index first, bool enlarges_later) {
  Convolution conv = *node->as<Convolution>();
  const Operand& out = *node->out();
  const Writer writer(graph, node);
  const Index channels = part->bound(1);
  if (channels < conv.group_inputs()) {
    conv.weight = writer.slice(conv.weight, 1, first, first + channels,
                               graph.tensor(ScalarType::kFloat32, {conv.outputs(), channels, 1, 1}));
  }
  if (first > 0) conv.bias = nullptr;
  conv.x = enlarges_later ? static_cast<Operand*>(part->made_by<Resize>()->x) : part;
  Extents shape = conv.x->shape;
  shape[1] = out.shape[1];
  Operand* result = graph.insert(node, conv, {graph.tensor_of(out.dtype, shape, out.dynamic)})->out();
  return enlarges_later ? writer.repeat(*part->producer, result, graph.tensor_like(out)) : result;
}

}  // namespace

void hoist_activations(Graph& graph) {
  for (Node* node : graph.nodes()) {
    const Map* map = node->as<Map>();
    if (map == nullptr || !is_activation(*map) || !map->a->is_float() || !same_layout(*map->a, *node->out())) continue;
    Operand* result = moved_result(map->a);
    if (result == nullptr) continue;
    Node* first_move = result->sole_user();
    Map earlier = *map;
    earlier.a = result;
    Operand* activated = Writer(graph, first_move).map(earlier);
    graph.replace_uses(result, activated, [&](const Node* user, size_t) { return user == first_move; });
    graph.replace_uses(node->out(), map->a);
  }
}

void delay_resizing(Graph& graph) {
  for (Node* node : graph.nodes()) {
    const auto* conv = node->as<Convolution>();
    if (conv == nullptr || node->is_constant() || !only_mixes_channels(*conv) || conv->x->sole_user() == nullptr ||
        !are_floats({conv->x, conv->weight, conv->bias, node->out()}) || !node->out()->is_row_major()) {
      continue;
    }
    const auto* joined = conv->x->made_by<Concatenate>();
    const Inputs parts = joined != nullptr && joined->dim == 1 ? joined->parts : Inputs{conv->x};
    // A sum would broadcast sizes that joining refuses.
    const auto fits = [&](const Operand* part) {
      Extents shape = parts[0]->shape;
      shape[1] = Extent::fixed(part->bound(1));
      return part->is_float() && part->shape == shape && part->numel() > 0;
    };
    const auto gains = [&](const Operand* part) { return is_worth_enlarging_later(*part, *conv); };
    if (!std::all_of(parts.begin(), parts.end(), fits) || std::none_of(parts.begin(), parts.end(), gains) ||
        conv->x->bound(1) != conv->group_inputs()) {
      continue;
    }
    std::vector<bool> delays(parts.size());
    std::transform(parts.begin(), parts.end(), delays.begin(), gains);
    std::vector<Operand*> terms;
    Index first = 0;
    for (size_t i = 0; i < parts.size(); first += parts[i++]->bound(1))
      terms.push_back(convolve_part(graph, node, parts[i], first, delays[i]));
    Operand* sum = terms[0];
    for (size_t i = 1; i < terms.size(); ++i) sum = Writer(graph, node).map(Function::kAdd, sum, terms[i]);
    graph.replace_uses(node->out(), sum);
  }
}

}  // namespace wick::optimizer
