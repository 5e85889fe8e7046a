#include "optimizer/raise/unpacking.h"

#include <algorithm>
#include <map>
#include <utility>

#include "backends/xnnpack/shapes.h"
#include "optimizer/raise/records.h"

namespace wick::optimizer {
namespace {

using xnnpack::Type;

// The sizes that a port sees.
Sizes sizes_in_memory(const Operand& tensor) {
  return tensor.rank() == 0 ? Sizes{1} : arranged(tensor.bounds(), tensor.order());
}

bool is_as_port_sees_it(const Operand& tensor) { return tensor.rank() > 0 && tensor.is_row_major(); }

// Copies some nodes of a graph, and the operands that they use, into a graph of their own.
class Excerpt {
 public:
  explicit Excerpt(const xnnpack::Graph& source) : source_(source) {}

  void add(xnnpack::Node node) {
    for (Id& id : node.inputs) {
      if (!ids.contains(id)) add_input(id);
      id = ids[id];
    }
    node.output = add_operand(node.output);
    graph.nodes.push_back(std::move(node));
  }

  // These two are in terms of the source's operands.
  std::vector<Id> inputs;
  std::map<Id, Id> ids;
  xnnpack::Graph graph;

 private:
  Id add_operand(Id id) { return ids[id] = graph.add(source_.operands[id]); }

  void add_input(Id id) {
    const xnnpack::Operand& operand = source_.operands[id];
    // Its scales cannot leave XNNPACK, so each excerpt quantizes for itself.
    if (operand.type == Type::kDynamicInt8) {
      const auto makes_it = [id](const xnnpack::Node& node) { return node.output == id; };
      return add(*std::find_if(source_.nodes.begin(), source_.nodes.end(), makes_it));
    }
    add_operand(id);
    if (!operand.is_constant) inputs.push_back(id);
  }

  const xnnpack::Graph& source_;
};

}  // namespace

Unpacking::Unpacking(Graph& graph, Node* delegate, xnnpack::Graph source)
    : graph_(&graph),
      delegate_(delegate),
      source_(std::move(source)),
      dynamic_(source_.operands.size()),
      tensors_(source_.operands.size()) {}

std::optional<Unpacking> Unpacking::of(Graph& graph, Node* delegate, xnnpack::Graph source) {
  xnnpack::remove_unused(source);
  Unpacking unpacking(graph, delegate, std::move(source));
  return unpacking.follow_shapes() ? std::optional(std::move(unpacking)) : std::nullopt;
}

bool Unpacking::follow_shapes() {
  const auto fits = [&](const xnnpack::Port& port, size_t first, size_t end) {
    return port.position >= first && port.position < end && argument_of(port)->dtype == port.dtype &&
           sizes_in_memory(*argument_of(port)).size() == source_.operands[port.operand].dims.size();
  };
  for (const xnnpack::Operand& operand : source_.operands) bounds_.push_back(operand.dims);
  for (const xnnpack::Port& port : source_.inputs) {
    if (!fits(port, 0, delegate_->inputs.size())) return false;
    bounds_[port.operand] = sizes_in_memory(*argument_of(port));
    dynamic_[port.operand] = argument_of(port)->dynamic;
    if (xnnpack::element_count(bounds_[port.operand]) <= 0) return false;
  }
  Diagnostic unused;  // The delegate stays, and says what is wrong when it runs.
  if (xnnpack::infer_shapes(source_, bounds_, unused) != Status::kOk) return false;
  for (const xnnpack::Node& node : source_.nodes) {
    for (const Id id : node.inputs) {
      if (dynamic_[id]) dynamic_[node.output] = true;
    }
  }
  for (const xnnpack::Port& port : source_.outputs) {
    if (!fits(port, delegate_->inputs.size(), delegate_->call.arguments.size())) return false;
    Operand* output = outputs_.emplace_back(argument_of(port));
    if (sizes_in_memory(*output) != bounds_[port.operand]) return false;
    if (is_as_port_sees_it(*output)) tensors_[port.operand] = output;
  }
  return outputs_.size() == delegate_->outputs.size();
}

void Unpacking::keep(const xnnpack::Node& node) {
  if (source_.operands[node.output].type != Type::kDynamicInt8) kept_.push_back(node);
}

Operand* Unpacking::result(Id id) {
  const ScalarType dtype = xnnpack::argument_dtype(source_.operands[id].type);
  if (tensors_[id] == nullptr) tensors_[id] = graph_->tensor(dtype, bounds_[id], dynamic_[id]);
  return tensors_[id];
}

Operand* Unpacking::read(Id id) {
  if (std::any_of(kept_.begin(), kept_.end(), [id](const xnnpack::Node& node) { return node.output == id; }))
    close_region();
  if (tensors_[id] != nullptr) return tensors_[id];
  if (const xnnpack::Operand& operand = source_.operands[id]; operand.is_constant) {
    Operand* constant = result(id);
    constant->is_constant = true;
    constant->data = operand.data.data();
    constant->owner = operand.data.owner();
    return constant;
  }
  const auto is_its_port = [id](const xnnpack::Port& port) { return port.operand == id; };
  Operand* input = argument_of(*std::find_if(source_.inputs.begin(), source_.inputs.end(), is_its_port));
  if (is_as_port_sees_it(*input)) return tensors_[id] = input;
  if (input->rank() == 0) return writer().call(wickop_view_copy, {input, Ints{1}, result(id)});
  return writer().permute(input, input->order(), result(id));
}

// The operands that the outputs and the other nodes use.
std::vector<bool> Unpacking::needed_besides(const std::vector<xnnpack::Node>& nodes) const {
  std::vector<bool> is_among(source_.operands.size());
  for (const xnnpack::Node& node : nodes) is_among[node.output] = true;
  std::vector<bool> is_needed(source_.operands.size());
  for (const xnnpack::Port& port : source_.outputs) is_needed[port.operand] = true;
  for (auto node = source_.nodes.rbegin(); node != source_.nodes.rend(); ++node) {
    const bool is_repeated = source_.operands[node->output].type == Type::kDynamicInt8;
    if (is_repeated ? !is_needed[node->output] : is_among[node->output]) continue;
    for (const Id id : node->inputs) is_needed[id] = true;
  }
  return is_needed;
}

void Unpacking::close_region() {
  if (kept_.empty()) return;
  const std::vector<xnnpack::Node> nodes = std::exchange(kept_, {});
  Excerpt excerpt(source_);
  for (const xnnpack::Node& node : nodes) excerpt.add(node);

  std::vector<Operand*> inputs;
  std::vector<Operand*> outputs;
  const auto port_for = [&](Id id) {
    return xnnpack::Port{static_cast<uint32_t>(inputs.size() + outputs.size()), excerpt.ids[id],
                         xnnpack::argument_dtype(source_.operands[id].type)};
  };
  for (const Id id : excerpt.inputs) {
    excerpt.graph.inputs.push_back(port_for(id));
    inputs.push_back(read(id));
  }
  const std::vector<bool> is_needed = needed_besides(nodes);
  for (const xnnpack::Node& node : nodes) {
    if (!is_needed[node.output]) continue;
    excerpt.graph.outputs.push_back(port_for(node.output));
    outputs.push_back(result(node.output));
  }
  insert_region(*graph_, delegate_, std::move(excerpt.graph), inputs, outputs);
}

void Unpacking::finish() {
  close_region();
  for (size_t i = 0; i < outputs_.size(); ++i) {
    Operand* output = outputs_[i];
    Operand* written = tensors_[source_.outputs[i].operand];
    if (output->rank() == 0) {
      writer().call(wickop_view_copy, {written, Ints{}, output});
    } else if (written != output) {
      writer().permute(written, inverse_of(output->order()), output);
    }
  }
  graph_->erase(delegate_);
}

}  // namespace wick::optimizer
