#include "api/output_groups.h"

#include <algorithm>
#include <set>

namespace wick::api {
namespace {

bool overlap(const TensorSpec& a, const TensorSpec& b) {
  return a.storage == Storage::kPlanned && b.storage == Storage::kPlanned && a.arena == b.arena &&
         a.offset < b.offset + b.nbytes && b.offset < a.offset + a.nbytes;
}

bool contains(const TensorSpec& whole, const TensorSpec& part) {
  return part.offset >= whole.offset && part.offset + part.nbytes <= whole.offset + whole.nbytes;
}

bool is_straight(const Plan& plan) {
  for (Index i = 0; i < plan.outline().instructions; ++i) {
    const Instruction::Type type = plan.instruction(i).type;
    if (type == Instruction::kMove || type == Instruction::kJumpFalse) return false;
  }
  return true;
}

std::string_view name_of(const Instruction& instruction, const Dataflow& dataflow) {
  return instruction.type == Instruction::kOperator ? dataflow.operators[instruction.subject]->name : "";
}

}  // namespace

OutputGroup::OutputGroup(const Method& method, const Instance& instance, const Dataflow& dataflow, Index position) {
  const Plan::Outline& outline = method.plan().outline();
  const auto spec_of = [&](int32_t value) -> const TensorSpec& { return dataflow.values[value].tensor; };
  const int32_t output = outline.outputs[position];
  const auto meets = [&](int32_t value) {
    return dataflow.values[value].value.is_tensor() && overlap(spec_of(value), spec_of(output));
  };
  if (std::ranges::count_if(outline.outputs, meets) != 1 || std::ranges::any_of(dataflow.state, meets) ||
      instance.shares(spec_of(output).arena) || !View(spec_of(output).layout, nullptr).is_row_major() ||
      !is_straight(method.plan())) {
    return;
  }

  // Back from the end, to the last instruction that writes there. An alias only gets its sizes.
  std::set<int32_t> group = {output};
  const auto writes = [&](const Use& use) { return use.access != Access::kRead && meets(use.value); };
  const auto name_at = [&](Index i) { return name_of(method.plan().instruction(i), dataflow); };
  Index at = outline.instructions - 1;
  for (; at >= 0 && (name_at(at) == "wick::alias" || std::ranges::none_of(dataflow.uses[at], writes)); --at) {
    for (const Use& use : dataflow.uses[at]) {
      if (meets(use.value)) group.insert(use.value);
    }
  }
  // The file's own views point their results elsewhere.
  if (at < 0 || std::ranges::count_if(dataflow.uses[at], writes) != 1 || name_at(at).starts_with("executorch_prim::"))
    return;
  const Use written = *std::ranges::find_if(dataflow.uses[at], writes);
  if (written.access != Access::kWrite || !contains(spec_of(written.value), spec_of(output))) return;
  group.insert(written.value);

  const auto is_member = [&](int32_t value) { return group.contains(value); };
  const auto is_outside = [&](int32_t value) { return !contains(spec_of(output), spec_of(value)); };
  Index uses_until_then = 0;
  for (; at >= 0; --at) uses_until_then += std::ranges::count_if(dataflow.uses[at], is_member, &Use::value);
  if (uses_until_then > 1 || std::ranges::any_of(group, is_outside) || std::ranges::any_of(outline.inputs, is_member))
    return;
  start_ = method.value(output).tensor().data();
  for (const int32_t value : group) members_.push_back({value, method.value(value).tensor().data()});
}

void OutputGroup::move_to(const Method& method, std::byte* memory) const {
  for (const Member& member : members_) {
    Tensor& tensor = method.value(member.value).tensor();
    tensor.relocate(memory != nullptr ? memory + (member.own - start_) : member.own, tensor.layout().dim_order.data());
  }
}

}  // namespace wick::api
