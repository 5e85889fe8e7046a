#include "test/differential/memory_plan.h"

#include <algorithm>
#include <climits>

namespace wick::differential {
namespace {

using test::MethodSketch;
using test::TensorSketch;

// In instructions, with both ends.
struct Life {
  bool meets(const Life& other) const { return first <= other.last && other.first <= last; }
  bool is_within(const Life& other) const { return first >= other.first && last <= other.last; }
  void cover(const Life& other) { *this = {std::min(first, other.first), std::max(last, other.last)}; }

  int first = INT_MAX;
  int last = INT_MIN;
};

std::vector<Life> find_lives(const MethodSketch& method, const MemoryNeeds& needs) {
  const int end = static_cast<int>(method.steps.size());
  std::vector<Life> lives(method.values.size());
  const auto touch = [&](const std::vector<int32_t>& values, int at) {
    for (const int32_t value : values) {
      if (value >= 0) lives[value].cover({at, at});
    }
  };
  touch(method.inputs, -1);
  touch(method.outputs, end);
  touch(needs.lasting, -1);
  touch(needs.lasting, end);
  std::vector<Life> loops;
  for (int at = 0; at < end; ++at) {
    const MethodSketch::Step& step = method.steps[at];
    touch(step.arguments, at);
    for (const int32_t argument : step.arguments) {
      if (const auto* list = std::get_if<MethodSketch::Tensors>(&method.values[argument])) touch(list->values, at);
      if (const auto* list = std::get_if<MethodSketch::OptionalTensors>(&method.values[argument]))
        touch(list->values, at);
    }
    if (step.type == Instruction::kMove || step.type == Instruction::kJumpFalse) touch({step.subject}, at);
    if (step.type == Instruction::kJumpFalse && step.target < at) loops.push_back({step.target, at});
  }
  // A source lasts as long as its aliases. Those of a branch's result may have any index, so this takes several rounds.
  for (size_t round = 0; round < needs.aliases.size(); ++round) {
    for (const auto& [alias, source] : needs.aliases) lives[source].cover(lives[alias]);
  }
  for (const Life& loop : loops) {
    for (Life& life : lives) {
      if (life.meets(loop) && !life.is_within(loop)) life.cover(loop);
    }
  }
  return lives;
}

uint64_t bytes_of(const TensorSketch& tensor) {
  uint64_t bytes = element_size(tensor.dtype);
  for (const int32_t size : tensor.sizes) bytes *= size;
  return (bytes + 15) / 16 * 16;
}

}  // namespace

void plan_memory(MethodSketch& method, const MemoryNeeds& needs, bool reuse) {
  const std::vector<Life> lives = find_lives(method, needs);
  std::multimap<uint64_t, std::pair<uint64_t, Life>> taken;  // From the start to the end.
  method.arena_size = 0;
  for (int index = 0; index < std::ssize(method.values); ++index) {
    auto* tensor = std::get_if<TensorSketch>(&method.values[index]);
    if (tensor == nullptr || !tensor->offset) continue;
    if (const auto alias = needs.aliases.find(index); alias != needs.aliases.end() && !tensor->unplanned) {
      tensor->offset = std::get<TensorSketch>(method.values[alias->second]).offset;
      continue;
    }
    uint64_t offset = 0;
    for (const auto& [start, other] : taken) {
      const bool is_in_use = !reuse || other.second.meets(lives[index]);
      if (is_in_use && start < offset + bytes_of(*tensor)) offset = std::max(offset, other.first);
    }
    tensor->offset = offset;
    taken.insert({offset, {offset + bytes_of(*tensor), lives[index]}});
    method.arena_size = std::max(method.arena_size, offset + bytes_of(*tensor));
  }
}

}  // namespace wick::differential
