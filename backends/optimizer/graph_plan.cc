#include "backends/optimizer/graph_plan.h"

#include <algorithm>

#include "backends/optimizer/memory_plan.h"

namespace wick::optimizer {
namespace {

constexpr uint32_t kOwnArena = 1;

void choose_storage(const Operand& tensor, const MemoryPlan& memory, TensorSpec& spec) {
  const Operand* root = &tensor;
  uint64_t offset = 0;
  for (; root->producer != nullptr && root->producer->view_offset; root = root->producer->argument(0)) {
    offset += *root->producer->view_offset;
  }
  if (!is_stored(*root)) {
    spec.storage = Storage::kPlanned;
    spec.arena = root->shared_offset ? Instance::kSharedArena : kOwnArena;
    spec.offset = offset + (root->shared_offset ? *root->shared_offset : memory.offsets.find(root)->second);
    spec.data = tensor.is_state ? tensor.data : nullptr;
  } else if (root == &tensor) {
    spec.storage = Storage::kConstant;
    spec.data = tensor.data;
  } else {
    spec.storage = Storage::kUnplanned;  // Its view instruction points it at the constant.
  }
}

// A static view needs only its place.
bool needs_instruction(const Node& node) {
  if (!node.view_offset) return true;
  const bool sizes_known =
      node.name() != Graph::kView || (node.argument(1)->integers() && node.argument(0)->numel() == node.out()->numel());
  return !sizes_known || node.argument(0)->dynamic || node.out()->dynamic || is_stored(*node.out()->root());
}

}  // namespace

GraphPlan::GraphPlan(const Graph& graph, std::string_view name, int64_t shared_size)
    : inputs_(add_values(graph.inputs)), outputs_(add_values(graph.outputs)), state_(add_values(graph.state)) {
  for (const Node* node : graph.nodes()) {
    if (needs_instruction(*node)) add_instruction(*node);
  }
  const MemoryPlan memory = plan_memory(graph);
  for (ValueWriter::Entry& entry : values_.entries()) {
    if (!entry.operand->is_tensor()) continue;
    choose_storage(*entry.operand, memory, entry.spec.tensor);
    if (!is_stored(*entry.operand)) entry.owner = nullptr;
  }
  arena_sizes_[0] = 0;
  arena_sizes_[kOwnArena] = static_cast<int64_t>(memory.size);
  arena_sizes_[Instance::kSharedArena] = shared_size;
  outline_ = {.name = name,
              .values = std::ssize(values_.entries()),
              .instructions = std::ssize(instructions_),
              .operators = std::ssize(operators_),
              .delegates = std::ssize(delegates_),
              .inputs = inputs_,
              .outputs = outputs_,
              .arena_sizes = arena_sizes_};
}

std::vector<int32_t> GraphPlan::add_values(const std::vector<Operand*>& operands) {
  std::vector<int32_t> indices;
  indices.reserve(operands.size());
  for (Operand* operand : operands) indices.push_back(values_.add(operand));
  return indices;
}

void GraphPlan::add_instruction(const Node& node) {
  const std::vector<int32_t>& arguments = arguments_.emplace_back(add_values(node.arguments));
  if (node.op == nullptr) {
    instructions_.push_back({Instruction::kDelegate, static_cast<int32_t>(delegates_.size()), 0, arguments});
    delegates_.push_back(node.delegate);
    payload_owners_.push_back(node.owner);
    return;
  }
  const auto index = std::find(operators_.begin(), operators_.end(), node.op) - operators_.begin();
  if (index == std::ssize(operators_)) operators_.push_back(node.op);
  instructions_.push_back({Instruction::kOperator, static_cast<int32_t>(index), 0, arguments});
}

Status GraphPlan::value(Index index, ValueSpec& spec, Diagnostic& /*error*/) const {
  spec = values_.entries()[index].spec;
  return Status::kOk;
}

Status GraphPlan::delegate(Index index, DelegateSpec& spec, Diagnostic& /*error*/) const {
  spec = delegates_[index];
  return Status::kOk;
}

}  // namespace wick::optimizer
