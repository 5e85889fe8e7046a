#include "backends/xnnpack/target/region_builder.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "backends/xnnpack/fuse.h"
#include "backends/xnnpack/target/recipes.h"
#include "backends/xnnpack/validate.h"
#include "optimizer/fuse/weights.h"
#include "optimizer/raise/writer.h"
#include "runtime/method.h"

namespace wick::optimizer {
namespace {

// Not a constant, and without a shape yet.
xnnpack::Operand encoded_like(const xnnpack::Operand& other, size_t rank = 1) {
  return {.type = other.type, .dims = Sizes(rank, 1), .scale = other.scale, .zero_point = other.zero_point};
}

Order without_single_dims(Order order, const Operand& tensor) {
  std::erase_if(order, [&](int64_t dim) { return tensor.shape[dim].is(1); });
  return order;
}

// Rank 0 is [1] to XNNPACK.
size_t rank_of(const Order& order) { return std::max<size_t>(order.size(), 1); }

}  // namespace

xnnpack::Operand constant_of(const View& elements, Type type) {
  xnnpack::Operand constant{
      .type = type, .dims = {elements.sizes().begin(), elements.sizes().end()}, .is_constant = true};
  std::byte* bytes = nullptr;
  Diagnostic unused;
  if (constant.data.allocate(elements.nbytes(), bytes, unused) == Status::kOk)
    copy_elements(View(elements.dtype(), bytes, elements.sizes()), elements, {});
  return constant;
}

// A permutation costs a region nothing, and a dequantization may cancel there, so it does those again for itself.
void RegionBuilder::look_behind(const Operand* tensor) {
  if (places_.contains(tensor) || tensor->is_constant || tensor->producer == nullptr) return;
  const auto* view = tensor->made_by<Rearrange>();
  const auto* earlier = view != nullptr ? view->x->made_by<Rearrange>() : nullptr;
  const bool is_permuted = view != nullptr && view->permutes() &&
                           (earlier == nullptr || !earlier->permutes() || earlier->x->made_by<Rearrange>() == nullptr);
  if (!is_permuted && !encoding_before(tensor)) return;
  if (const Recipe recipe =
          view != nullptr ? shape_recipe(*tensor->producer) : elementwise_recipe(graph_, *tensor->producer)) {
    recipe(*this);
  }
}

Order RegionBuilder::order_of(const Operand* tensor) {
  look_behind(tensor);
  const auto found = places_.find(tensor);
  return found != places_.end() ? found->second.front().order : tensor->order();
}

bool RegionBuilder::is_made_here(const Operand* tensor) const {
  return places_.contains(tensor) && std::find(inputs_.begin(), inputs_.end(), tensor) == inputs_.end();
}

void RegionBuilder::add_input(Operand* tensor, const xnnpack::Operand& encoding) {
  const Order order = tensor->order();
  const Id id = region_.add(encoded_like(encoding, rank_of(order)));
  region_.inputs.push_back({static_cast<uint32_t>(inputs_.size()), id, tensor->dtype});
  inputs_.push_back(tensor);
  define(tensor, id, order);
}

Id RegionBuilder::read_constant(Operand* tensor, const Order& order) {
  if (graph_.materialize(tensor) == nullptr) return constant({.is_constant = true});
  View whole = tensor->view();
  while (whole.rank() < std::ssize(order)) whole.insert(0);
  const Sizes strides = arranged(Sizes(whole.strides().begin(), whole.strides().end()), order);
  const Sizes sizes = arranged(Sizes(whole.sizes().begin(), whole.sizes().end()), order);
  return constant(constant_of(View(tensor->dtype, tensor->data, sizes, strides.data()).at_least_1d()));
}

Id RegionBuilder::transpose(const Operand& tensor, const Placed& from, const Order& order) {
  xnnpack::Node node{.op = Op::kReshape, .inputs = {from.id}, .dims = arranged(tensor.bounds(), order)};
  const auto varies = [](const Extent& extent) { return !extent.size(); };
  if (std::any_of(tensor.shape.begin(), tensor.shape.end(), varies) ||
      without_single_dims(from.order, tensor) != without_single_dims(order, tensor)) {
    const Ints permutation = arranged(inverse_of(from.order), order);
    node.op = Op::kTranspose;
    node.dims.assign(permutation.begin(), permutation.end());
  }
  return add(std::move(node), encoded_like(region_.operands[from.id]));
}

Id RegionBuilder::read(Operand* tensor, const Order& order, const xnnpack::Operand& encoding) {
  if (tensor->is_constant && tensor->dtype == ScalarType::kFloat32) return read_constant(tensor, order);
  look_behind(tensor);
  if (!places_.contains(tensor)) add_input(tensor, encoding);
  std::vector<Placed>& places = places_[tensor];
  encodings_agree_ &= xnnpack::has_same_encoding(region_.operands[places.front().id], encoding);
  for (const Placed& place : places) {
    if (place.order == order) return place.id;
  }
  return places.emplace_back(Placed{transpose(*tensor, places.front(), order), order}).id;
}

Id RegionBuilder::add(xnnpack::Node node, xnnpack::Operand result) {
  if (result.dims.empty()) result.dims = {1};  // Validation works out the rank.
  node.output = region_.add(std::move(result));
  return region_.nodes.emplace_back(std::move(node)).output;
}

void RegionBuilder::define(const Operand* tensor, Id id, Order order) { places_[tensor] = {{id, std::move(order)}}; }

void RegionBuilder::include(const Node& region) {
  const xnnpack::Graph& part = *region.as<Region>()->graph;
  std::unordered_map<Id, Id> ids;
  for (const xnnpack::Port& port : part.inputs) {
    Operand* input = region.call.arguments[port.position];
    ids[port.operand] = read(input, input->order(), part.operands[port.operand]);
  }
  for (xnnpack::Node node : part.nodes) {
    for (Id& id : node.inputs) id = ids.contains(id) ? ids[id] : ids[id] = constant(part.operands[id]);
    const Id output = node.output;
    ids[output] = add(std::move(node), part.operands[output]);
  }
  for (const xnnpack::Port& port : part.outputs) {
    const Operand* output = region.call.arguments[port.position];
    define(output, ids[port.operand], output->order());
  }
}

void RegionBuilder::add_output(const Operand* tensor) {
  Id id = places_[tensor].front().id;
  const auto has_it = [&](const xnnpack::Port& port) { return port.operand == id; };
  // A permutation makes no value of its own, but each port needs one.
  if (std::any_of(region_.inputs.begin(), region_.inputs.end(), has_it) ||
      std::any_of(region_.outputs.begin(), region_.outputs.end(), has_it)) {
    id = add({.op = Op::kCopy, .inputs = {id}}, encoded_like(region_.operands[id]));
  }
  region_.outputs.push_back({static_cast<uint32_t>(inputs_.size() + region_.outputs.size()), id, tensor->dtype});
}

bool RegionBuilder::replace(const std::vector<Node*>& members, Node* next, FunctionRef<void()> once_valid) {
  const std::unordered_set<const Node*> inside(members.begin(), members.end());
  const auto is_outside = [&](const Node* user) { return !inside.contains(user); };
  std::vector<Operand*> outputs;
  for (const Node* member : members) {
    for (Operand* output : member->outputs) {
      if (!output->is_output && std::none_of(output->users.begin(), output->users.end(), is_outside)) continue;
      add_output(output);
      outputs.push_back(output);
    }
  }
  Diagnostic unused;
  if (!encodings_agree_ || xnnpack::validate(region_, unused) != Status::kOk) return false;
  xnnpack::fuse(region_);
  once_valid();

  // Results leave in the order that they have. A later region reads them so, and the permutation then goes unused.
  std::vector<Operand*> written = outputs;
  for (Operand*& tensor : written) {
    const Order order = order_of(tensor);
    if (order != tensor->order())
      tensor = graph_.tensor_of(tensor->dtype, arranged(tensor->shape, order), tensor->dynamic);
  }
  insert_region(graph_, next, std::move(region_), inputs_, written)->origin = members.back()->origin;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (written[i] != outputs[i])
      Writer(graph_, next).permute(written[i], inverse_of(order_of(outputs[i])), outputs[i]);
  }
  for (Node* member : members) graph_.erase(member);
  return true;
}

}  // namespace wick::optimizer
