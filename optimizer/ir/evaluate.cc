// Computes constants at load, by running their producers.
#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "optimizer/ir/operators.h"
#include "optimizer/ir/value_writer.h"
#include "portable_ops/support/convert.h"
#include "runtime/host/weight_memory.h"

namespace wick::optimizer {
namespace {

// The values of one node, with every tensor over its operand's data.
class NodeValues final : public ValueTable {
 public:
  explicit NodeValues(const Node& node) {
    for (Operand* argument : node.call.arguments) positions_.push_back(writer_.add(argument));
    for (const ValueWriter::Entry& entry : writer_.entries()) {
      values_.push_back(entry.spec.value);
      if (!entry.spec.value.is_tensor()) continue;
      Index* storage = shapes_.emplace_back(2 * entry.operand->shape.size()).data();
      values_.back() = Value(tensors_.emplace_back(entry.spec.tensor.layout, entry.operand->data,
                                                   entry.operand->producer == &node, storage));
    }
  }

  Value& at(Index index) override { return values_[index]; }
  Arguments arguments() { return {*this, positions_}; }

 private:
  ValueWriter writer_;
  std::vector<int32_t> positions_;
  std::vector<Value> values_;
  std::deque<Sizes> shapes_;
  std::deque<Tensor> tensors_;
};

// As in a method's arena, where an operator finds no tables of another's and may leave part of an output unwritten.
std::shared_ptr<std::byte> allocate_zeros(size_t size) {
  std::shared_ptr<std::byte> bytes = allocate_weights(size);
  if (bytes != nullptr) std::fill_n(bytes.get(), size, std::byte{0});
  return bytes;
}

void forget(Operand* tensor) {
  tensor->data = nullptr;
  tensor->owner = nullptr;
}

bool run(const Node& node, Workers workers) {
  NodeValues values(node);
  const Arguments arguments = values.arguments();
  Diagnostic unused;  // The node stays in the graph, and says what is wrong when it runs.
  if (check_arguments(*node.call.op, arguments, unused) != Status::kOk) return false;
  Needs needs({.workers = workers.count()});
  if (node.call.op->prepare != nullptr) node.call.op->prepare(needs, arguments);
  const auto scratch = allocate_weights(static_cast<size_t>(needs.scratch_bytes()));
  const auto kept = allocate_zeros(static_cast<size_t>(needs.kept_bytes()));
  if (scratch == nullptr || kept == nullptr) return false;
  uint64_t random_state = 0;
  Context ctx(unused, workers, {scratch.get(), static_cast<size_t>(needs.scratch_bytes())},
              {kept.get(), static_cast<size_t>(needs.kept_bytes())}, random_state);
  return node.call.op->run(ctx, arguments) == Status::kOk;
}

bool evaluate(const Node& node, Workers workers) {
  if (node.view_offset) {
    const Operand& base = *node.inputs[0];
    if (*node.view_offset + node.out()->nbytes() > base.nbytes()) return false;
    node.out()->data = base.data + *node.view_offset;
    node.out()->owner = base.owner;
    return true;
  }
  bool allocated = true;
  for (Operand* output : node.outputs) {
    if (output->data != nullptr) continue;  // It gets the same values again, and a pass may hold its address.
    const std::shared_ptr<std::byte> bytes = allocate_zeros(static_cast<size_t>(output->nbytes()));
    output->data = bytes.get();
    output->owner = bytes;
    allocated &= bytes != nullptr;
  }
  if (allocated && run(node, workers)) return true;
  std::for_each(node.outputs.begin(), node.outputs.end(), forget);
  return false;
}

bool is_pending(const Operand* operand) { return operand->is_tensor() && operand->data == nullptr; }

// The nodes that must run to make `tensor`, each after those that it depends on. Empty if one of them is missing.
std::vector<Node*> steps_to(const Operand* tensor) {
  std::vector<Node*> steps;
  std::unordered_set<const Node*> seen = {tensor->producer};
  std::vector<std::pair<Node*, size_t>> path = {{tensor->producer, 0}};
  while (!path.empty()) {
    Node* node = path.back().first;
    if (node == nullptr) return {};
    if (path.back().second == node->inputs.size()) {
      steps.push_back(node);
      path.pop_back();
      continue;
    }
    const Operand* input = node->inputs[path.back().second++];
    if (is_pending(input) && seen.insert(input->producer).second) path.emplace_back(input->producer, 0);
  }
  return steps;
}

}  // namespace

const std::byte* Graph::materialize(Operand* tensor) {
  if (!tensor->is_tensor() || !tensor->is_constant) return nullptr;
  if (tensor->data != nullptr) return tensor->data;

  const std::vector<Node*> steps = steps_to(tensor);
  std::unordered_map<Operand*, size_t> uses_left;
  for (const Node* step : steps) {
    for (Operand* input : step->inputs) {
      if (is_pending(input)) ++uses_left[input];
    }
  }
  for (const Node* step : steps) {
    if (!evaluate(*step, workers_)) return nullptr;
    // What only led here is freed at once. What other nodes use is likely to be asked for again.
    for (Operand* input : step->inputs) {
      const auto left = uses_left.find(input);
      if (left != uses_left.end() && --left->second == 0 && input->sole_user() != nullptr) forget(input);
    }
  }
  return tensor->data;
}

std::optional<std::vector<float>> Graph::floats(Operand* tensor, Index count, float missing) {
  if (tensor == nullptr) return std::vector(count, missing);
  if (!tensor->is_dense(ScalarType::kFloat32) || tensor->numel() != count) return std::nullopt;
  const auto* values = reinterpret_cast<const float*>(materialize(tensor));
  return values != nullptr ? std::optional(std::vector(values, values + count)) : std::nullopt;
}

std::optional<double> Graph::scalar(Operand* operand) {
  const std::optional<Scalar> value = operand->numel() == 1 ? uniform_value(operand) : std::nullopt;
  return value ? std::optional(value->to<double>()) : std::nullopt;
}

std::optional<Scalar> Graph::uniform_value(Operand* operand) {
  if (!operand->is_tensor()) return operand->number();
  const ScalarType dtype = operand->dtype;
  if (!kReals.has(dtype) || dtype == ScalarType::kUInt64) return std::nullopt;
  for (int depth = 0; depth < kDeepestLook && operand->made_by<Rearrange>() != nullptr; ++depth)
    operand = operand->made_by<Rearrange>()->x;

  alignas(8) std::byte element[8];
  ops::Lane lane(dtype, element, 0);
  if (const auto* fill = operand->made_by<Fill>()) {
    const std::optional<Scalar> filling = fill->value->number();
    if (!filling) return std::nullopt;
    filling->is_double() ? ops::store(lane, 0, filling->to<double>()) : ops::store(lane, 0, filling->to<int64_t>());
  } else if (operand->numel() == 1 && materialize(operand) != nullptr) {
    lane = {dtype, operand->data, 0};
  } else {
    return std::nullopt;
  }
  if (kFloats.has(dtype)) return ops::read<double>(lane);
  return dtype == ScalarType::kBool ? Scalar(ops::read<int64_t>(lane) != 0) : Scalar(ops::read<int64_t>(lane));
}

}  // namespace wick::optimizer
