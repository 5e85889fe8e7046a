#include "optimizer/plan/graph_plan.h"

#include <algorithm>

#include "optimizer/ir/operators.h"
#include "optimizer/lift/records.h"
#include "optimizer/plan/memory_plan.h"

namespace wick::optimizer {
namespace {

void choose_storage(Operand& tensor, const MemoryPlan& memory, uint32_t arena, TensorSpec& spec) {
  const Operand* root = tensor.root();
  const auto offset = static_cast<uint64_t>(tensor.offset);
  if (!is_stored(*root)) {
    spec.storage = Storage::kPlanned;
    spec.arena = root->shared_offset ? Instance::kSharedArena : arena;
    spec.offset = offset + (root->shared_offset ? *root->shared_offset : memory.offsets.find(root)->second);
    spec.data = tensor.is_state ? tensor.data : nullptr;
  } else if (root == &tensor) {
    spec.storage = Storage::kConstant;
    spec.data = tensor.data;
  } else {
    spec.storage = Storage::kUnplanned;  // Its view instruction points it at the root.
  }
}

// A static view needs only its place.
bool needs_instruction(const Node& node) {
  if (!node.view_offset) return true;
  const auto* rearrange = node.as<Rearrange>();
  const auto is_known = [](const Operand* size) { return size->integer().has_value(); };
  const bool sizes_known = rearrange == nullptr || !rearrange->reshapes() ||
                           (std::all_of(rearrange->step.sizes.begin(), rearrange->step.sizes.end(), is_known) &&
                            rearrange->x->numel() == node.out()->numel());
  return !sizes_known || node.inputs[0]->dynamic || node.out()->dynamic || is_stored(*node.out()->root());
}

}  // namespace

GraphPlan::GraphPlan(const Graph& graph, std::string_view name, int64_t shared_size)
    : inputs_(add_values(graph.inputs)),
      outputs_(add_values(graph.outputs)),
      state_(add_values(graph.state)),
      arena_sizes_(Instance::kSharedArena + 1),
      own_arena_(1) {
  arena_sizes_[Instance::kSharedArena] = shared_size;
  add_nodes(graph);
  place_tensors(graph);
  write_outline(name);
}

GraphPlan::GraphPlan(const Plan& file, const Dataflow& dataflow, const Stretches& stretches, Registry operators,
                     FunctionRef<bool(const Stretch&, GraphPlan&)> write)
    : file_(&file),
      registry_(operators),
      values_(static_cast<int32_t>(file.outline().values)),
      inputs_(file.outline().inputs.begin(), file.outline().inputs.end()),
      outputs_(file.outline().outputs.begin(), file.outline().outputs.end()),
      state_(dataflow.state),
      arena_sizes_(file.outline().arena_sizes.begin(), file.outline().arena_sizes.end()),
      own_arena_(std::max<uint32_t>(arena_sizes_.size(), Instance::kSharedArena + 1)) {
  arena_sizes_.resize(own_arena_ + 1);
  std::vector<int32_t> landings(file.outline().instructions + 1);
  for (const Stretch& stretch : stretches.all) {
    landings[stretch.begin] = static_cast<int32_t>(instructions_.size());
    if (!stretch.is_barrier && write(stretch, *this)) continue;
    for (Index at = stretch.begin; at < stretch.end; ++at) add_as_written(dataflow, at);
  }
  landings.back() = static_cast<int32_t>(instructions_.size());
  for (Instruction& instruction : instructions_) {
    if (instruction.type == Instruction::kJumpFalse) instruction.target = landings[instruction.target];
  }
  write_outline(file.outline().name);
}

void GraphPlan::add_stretch(Graph& graph, const Dataflow& dataflow, const Stretch& stretch) {
  add_nodes(graph);
  const int32_t none = values_.add(graph.operand(std::nullopt));
  for (size_t i = 0; i < stretch.results.size(); ++i) {
    const int32_t result = values_.add(graph.outputs[i]);
    if (graph.outputs[i]->is_tensor()) {
      add_call(&wickop_tuned_clone, arguments_.emplace_back(std::vector{result, none, stretch.results[i]}));
    } else {
      instructions_.push_back({Instruction::kMove, result, stretch.results[i]});
    }
  }
  for (const Index view : stretch.views) add_as_written(dataflow, view);
  place_tensors(graph);
}

std::vector<int32_t> GraphPlan::add_values(const std::vector<Operand*>& operands) {
  std::vector<int32_t> indices;
  indices.reserve(operands.size());
  for (Operand* operand : operands) indices.push_back(values_.add(operand));
  return indices;
}

void GraphPlan::add_nodes(const Graph& graph) {
  for (const Node* node : graph.nodes()) {
    if (!needs_instruction(*node)) continue;
    const Call& call = node->call;
    const std::vector<int32_t>& arguments = arguments_.emplace_back(add_values(call.arguments));
    call.op != nullptr ? add_call(call.op, arguments) : add_call(call.delegate, arguments);
    if (call.owner != nullptr) payload_owners_.push_back(call.owner);
  }
}

void GraphPlan::add_call(const Operator* op, std::span<const int32_t> arguments) {
  const auto index = std::find(operators_.begin(), operators_.end(), op) - operators_.begin();
  if (index == std::ssize(operators_)) operators_.push_back(op);
  instructions_.push_back({Instruction::kOperator, static_cast<int32_t>(index), 0, arguments});
}

void GraphPlan::add_call(const DelegateSpec& delegate, std::span<const int32_t> arguments) {
  instructions_.push_back({Instruction::kDelegate, static_cast<int32_t>(delegates_.size()), 0, arguments});
  delegates_.push_back(delegate);
}

void GraphPlan::add_as_written(const Dataflow& dataflow, Index at) {
  const Instruction instruction = file_->instruction(at);
  if (instruction.type == Instruction::kOperator) {
    add_call(file_->operator_at(instruction.subject, registry_), instruction.arguments);
  } else if (instruction.type == Instruction::kDelegate) {
    add_call(dataflow.delegates[instruction.subject], instruction.arguments);
  } else {
    instructions_.push_back(instruction);
  }
}

void GraphPlan::place_tensors(const Graph& graph) {
  const MemoryPlan memory = plan_memory(graph);
  for (; placed_values_ < values_.entries().size(); ++placed_values_) {
    ValueWriter::Entry& entry = values_.entries()[placed_values_];
    if (!entry.operand->is_tensor()) continue;
    choose_storage(*entry.operand, memory, own_arena_, entry.spec.tensor);
    if (!is_stored(*entry.operand)) entry.owner = nullptr;
  }
  values_.forget_operands();
  arena_sizes_[own_arena_] = std::max(arena_sizes_[own_arena_], static_cast<int64_t>(memory.size));
}

void GraphPlan::write_outline(std::string_view name) {
  outline_ = {.name = name,
              .values = values_.first_index() + std::ssize(values_.entries()),
              .instructions = std::ssize(instructions_),
              .operators = std::ssize(operators_),
              .delegates = std::ssize(delegates_),
              .inputs = inputs_,
              .outputs = outputs_,
              .arena_sizes = arena_sizes_};
}

Status GraphPlan::value(Index index, ValueSpec& spec, Diagnostic& error) const {
  if (index < values_.first_index()) return file_->value(index, spec, error);
  spec = values_.entries()[index - values_.first_index()].spec;
  return Status::kOk;
}

Status GraphPlan::delegate(Index index, DelegateSpec& spec, Diagnostic& /*error*/) const {
  spec = delegates_[index];
  return Status::kOk;
}

}  // namespace wick::optimizer
