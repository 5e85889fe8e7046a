#include "backends/cpu/channels_last.h"

#include <algorithm>
#include <unordered_set>

#include "optimizer/raise/writer.h"

namespace wick::cpu {
namespace {

bool is_permutation(const Rearrange* view, Ints (*order)(int)) {
  return view != nullptr && view->x->rank() >= 3 && view->permutes() && view->step.sources == order(view->x->rank());
}

// The row-major tensor whose channels were moved to the front to make `x`, if there is one.
Operand* pixels_of(const Operand& x) {
  const auto* view = x.made_by<Rearrange>();
  const bool has_pixels = is_permutation(view, channels_to_front) && view->x->is_row_major();
  return has_pixels && x.is_row_major() && !x.is_constant && has_enough_channels(x) ? static_cast<Operand*>(view->x)
                                                                                    : nullptr;
}

// Such as a flattening of the height and the width.
const Rearrange* reshape_of_pixels(const Node& node) {
  const auto* view = node.as<Rearrange>();
  if (view == nullptr || !view->reshapes()) return nullptr;
  const Operand& x = *view->x;
  const Operand& out = *node.out();
  const bool keeps_channels =
      x.rank() >= 3 && out.rank() >= 3 && x.shape[0] == out.shape[0] && x.shape[1] == out.shape[1];
  return keeps_channels && std::ssize(view->step.sizes) == out.rank() && out.is_row_major() ? view : nullptr;
}

// Along one axis, as in padding by reflection.
const Pick* pick_of_pixels(const Node& node) {
  const auto* pick = node.as<Pick>();
  if (pick == nullptr || pick->indices.size() < 3 || node.out()->rank() != pick->x->rank()) return nullptr;
  const Operand* index = pick->indices.back();
  const bool has_one = std::count(pick->indices.begin(), pick->indices.end(), nullptr) + 1 == std::ssize(pick->indices);
  return has_one && index != nullptr && index->rank() == 1 && node.out()->is_row_major() ? pick : nullptr;
}

// Over all pixels, or over the channels.
bool is_even_reduction(const Node& node) {
  const auto* reduce = node.as<Reduce>();
  if (reduce == nullptr || reduce->x->rank() < 3) return false;
  const Ints all = ascending(reduce->x->rank());
  return reduce->dims == Ints{1} || reduce->dims == Ints(all.begin() + 2, all.end());
}

// Its kernel needs the result in the layout of the input.
bool works_on_images(const Node& node) {
  const auto* pool = node.as<Pool>();
  return node.as<Resize>() != nullptr || node.as<GroupNorm>() != nullptr ||
         (pool != nullptr && std::ssize(pool->windows) + 2 == pool->x->rank());
}

bool follows_any_order(const Node& node) {
  if (!node.call.exists() || node.is_constant() || !node.updates.empty() || node.outputs.empty() ||
      !node.out()->is_float() || node.out()->rank() < 3 || !node.out()->is_row_major()) {
    return false;
  }
  if (const auto* map = node.as<Map>()) return map->function != Function::kCast;  // A cast may name its dim order.
  if (const auto* view = node.as<Rearrange>()) return view->step.type == ViewStep::kSlice;
  return node.as<Concatenate>() != nullptr || node.as<Pad>() != nullptr || works_on_images(node);
}

// The tensors from which such operators lead to something that takes its channels last.
std::unordered_set<const Operand*> wanted_channels_last(const std::vector<Node*>& nodes) {
  std::unordered_set<const Operand*> wanted;
  for (auto at = nodes.rbegin(); at != nodes.rend(); ++at) {
    const Node& node = **at;
    const bool follows = follows_any_order(node);
    const bool passes_on = (follows || reshape_of_pixels(node) != nullptr || pick_of_pixels(node) != nullptr) &&
                           wanted.contains(node.out());
    if (passes_on || (follows && works_on_images(node)) || is_even_reduction(node) ||
        is_permutation(node.as<Rearrange>(), channels_to_back)) {
      wanted.insert(node.inputs.begin(), node.inputs.end());
    }
  }
  return wanted;
}

void reshape_pixels(Graph& graph, Node* node, const Rearrange& reshape, Operand* pixels) {
  Operand* out = node->out();
  const Ints order = channels_to_back(out->rank());
  const Writer writer(graph, node);
  Operand* reshaped = graph.tensor_of(out->dtype, arranged(out->shape, order), out->dynamic);
  writer.permute(writer.reshape(pixels, arranged(reshape.step.sizes, order), reshaped), inverse_of(order), out);
  graph.erase_if_unused(node);
}

void pick_pixels(Graph& graph, Node* node, const Pick& pick, Operand* pixels) {
  Operand* out = node->out();
  const Ints order = channels_to_back(out->rank());
  const Writer writer(graph, node);
  Operand* picked = graph.tensor_of(out->dtype, arranged(out->shape, order), out->dynamic);
  writer.permute(writer.pick(pixels, {pick.indices.begin() + 1, pick.indices.end()}, picked), inverse_of(order), out);
  graph.erase_if_unused(node);
}

void set_channels_last(Operand& tensor) {
  const Ints order = channels_to_back(tensor.rank());
  tensor.dim_order.assign(order.begin(), order.end());
}

// Gives whether one of those inputs is no smaller than a broadcast.
bool read_pixels_in_place(Graph& graph, Node* node) {
  bool leads = false;
  for (size_t i = 0; i < node->inputs.size(); ++i) {
    Operand* x = node->inputs[i];
    Operand* pixels = pixels_of(*x);
    if (pixels == nullptr) continue;
    Operand* view = graph.tensor_like(*x);
    set_channels_last(*view);
    Writer(graph, node).permute(pixels, channels_to_front(x->rank()), view);
    leads = leads || node->as<Map>() == nullptr || same_bounds(*x, *node->out());
    graph.replace_uses(x, view, [&](const Node* user, size_t) { return user == node; });
  }
  return leads;
}

void write_pixels(Graph& graph, Node* node, Node* next) {
  Operand* out = node->out();
  Operand* written = graph.disown(out);
  set_channels_last(*written);
  const Writer writer(graph, next);
  writer.permute(writer.permute(written, channels_to_back(out->rank())), channels_to_front(out->rank()), out);
}

}  // namespace

Ints channels_to_back(int rank) {
  Ints order = ascending(rank);
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

Ints channels_to_front(int rank) { return inverse_of(channels_to_back(rank)); }

bool is_channels_last(const Operand& tensor) {
  return tensor.rank() >= 3 && tensor.view().move_dim(1, tensor.rank() - 1).is_row_major();
}

bool has_enough_channels(const Operand& tensor) { return tensor.extent(1).size() >= 4; }

Node* lower_on_pixels(Graph& graph, Node* last, bool are_pixels, std::initializer_list<Input*> inputs,
                      FunctionRef<void(Operand*)> insert) {
  Operand* out = last->out();
  const Writer writer(graph, last);
  const Ints order = are_pixels ? ascending(out->rank()) : channels_to_back(out->rank());
  for (Input* input : inputs) {
    if (*input != nullptr) *input = writer.permute(*input, order);
  }
  Operand* result = graph.tensor_of(out->dtype, arranged(out->shape, order), out->dynamic);
  insert(result);
  writer.permute(result, inverse_of(order), out);
  graph.erase_if_unused(last);
  return out->producer;
}

void keep_channels_last(Graph& graph) {
  const std::vector<Node*> nodes = graph.nodes();
  const std::unordered_set<const Operand*> wanted = wanted_channels_last(nodes);
  for (size_t i = 0; i < nodes.size(); ++i) {
    Node* node = nodes[i];
    if (const Rearrange* reshape = reshape_of_pixels(*node)) {
      Operand* pixels = pixels_of(*reshape->x);
      if (pixels != nullptr && wanted.contains(node->out())) reshape_pixels(graph, node, *reshape, pixels);
    } else if (const Pick* pick = pick_of_pixels(*node)) {
      Operand* pixels = pixels_of(*pick->x);
      if (pixels != nullptr && wanted.contains(node->out())) pick_pixels(graph, node, *pick, pixels);
    } else if (is_even_reduction(*node)) {
      read_pixels_in_place(graph, node);
    } else if (follows_any_order(*node) && read_pixels_in_place(graph, node) &&
               (wanted.contains(node->out()) || works_on_images(*node))) {
      write_pixels(graph, node, i + 1 < nodes.size() ? nodes[i + 1] : nullptr);
    }
  }
}

}  // namespace wick::cpu
