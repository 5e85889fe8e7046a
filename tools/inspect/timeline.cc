#include "tools/inspect/timeline.h"

#include <algorithm>
#include <map>

#include "tools/runner/array.h"

namespace wick::inspect {
namespace {

class Tracer {
 public:
  Tracer(const Plan& plan, const Instance& instance, const Dataflow& dataflow)
      : plan_(plan), instance_(instance), dataflow_(dataflow), block_of_(dataflow.values.size(), kNoBlock) {
    for (const int64_t size : plan.outline().arena_sizes) {
      arena_starts_.push_back(unplanned_end_);
      if (arena_starts_.size() > 1) unplanned_end_ += std::max<int64_t>(size, 0);
    }
  }

  std::vector<Block> trace() {
    const Plan::Outline& outline = plan_.outline();
    end_ = std::max<Index>(outline.instructions - 1, 0);
    for (const int32_t value : dataflow_.state) start(value, 0, Block::kState, "state");
    for (size_t i = 0; i < outline.inputs.size(); ++i) {
      start(outline.inputs[i], 0, Block::kInput, "input " + std::to_string(i));
    }
    for (Index at = 0; at < outline.instructions; ++at) follow(at);
    for (const int32_t value : outline.outputs) {
      Block* block = use(value, end_);
      if (block != nullptr && block->role == Block::kTemporary) block->role = Block::kOutput;
    }
    return std::move(blocks_);
  }

 private:
  static constexpr Index kNoBlock = -1;

  void follow(Index at) {
    const Instruction instruction = plan_.instruction(at);
    const std::string name = name_of(plan_, instruction);
    const bool is_view = name == "executorch_prim::et_view.default" || name == "wick::alias";
    for (const Use each : dataflow_.uses[at]) {
      if (each.access != Access::kWrite) use(each.value, at);
    }
    for (const Use each : dataflow_.uses[at]) {
      if (each.access != Access::kWrite) continue;
      if (is_view || instruction.type == Instruction::kMove) {
        block_of_[each.value] = block_of_[is_view ? instruction.arguments[0] : instruction.subject];
      } else if (block_of_[each.value] == kNoBlock) {
        start(each.value, at, Block::kTemporary, "#" + std::to_string(at) + " " + name);
      } else {
        use(each.value, at);
      }
    }
  }

  bool takes_memory(int32_t value) const {
    const ValueSpec& spec = dataflow_.values[value];
    return spec.value.is_tensor() && spec.tensor.storage != Storage::kConstant && spec.tensor.nbytes != 0;
  }

  void start(int32_t value, Index at, Block::Role role, const std::string& origin) {
    if (!takes_memory(value)) return;
    const TensorSpec& tensor = dataflow_.values[value].tensor;
    const uint64_t offset = tensor.storage == Storage::kPlanned
                                ? arena_starts_[tensor.arena] + tensor.offset
                                : std::exchange(unplanned_end_, unplanned_end_ + tensor.nbytes);
    const tools::Array shape{static_cast<wick_dtype>(tensor.layout.dtype),
                             {tensor.layout.bounds.begin(), tensor.layout.bounds.end()}};
    const std::string name = tensor.name.empty() ? "" : " " + std::string(tensor.name);
    latest_.erase(latest_.lower_bound(offset), latest_.lower_bound(offset + tensor.nbytes));
    latest_[offset] = block_of_[value] = std::ssize(blocks_);
    blocks_.push_back({offset, tensor.nbytes, at, role == Block::kState ? end_ : at, role,
                       shape.type() + " " + (role == Block::kTemporary ? "from " : "") + origin + name});
  }

  // A static view has no instruction. It is first seen when it is read, on the bytes of what was last written there.
  Block* use(int32_t value, Index at) {
    const TensorSpec& tensor = dataflow_.values[value].tensor;
    if (block_of_[value] == kNoBlock && takes_memory(value) && tensor.storage == Storage::kPlanned) {
      const uint64_t offset = arena_starts_[tensor.arena] + tensor.offset;
      if (auto found = latest_.upper_bound(offset); found != latest_.begin()) {
        const Block& base = blocks_[(--found)->second];
        if (offset < base.offset + base.size) block_of_[value] = found->second;
      }
      if (block_of_[value] == kNoBlock && instance_.shares(tensor.arena))
        start(value, 0, Block::kState, "shared state");
    }
    if (block_of_[value] == kNoBlock) return nullptr;
    Block& block = blocks_[block_of_[value]];
    block.last = std::max(block.last, at);
    return &block;
  }

  const Plan& plan_;
  const Instance& instance_;
  const Dataflow& dataflow_;
  std::vector<uint64_t> arena_starts_;
  uint64_t unplanned_end_ = 0;
  Index end_ = 0;
  std::vector<Block> blocks_;
  std::vector<Index> block_of_;       // By value.
  std::map<uint64_t, Index> latest_;  // By offset.
};

// A result that overwrites its operand shares its bytes, which count once.
uint64_t find_peak(const Timeline& timeline, Index& peak) {
  std::vector<int64_t> changes(timeline.instructions + 2);
  std::map<uint64_t, const Block*> earlier;
  for (const Block& block : timeline.blocks) {
    const Block* before = std::exchange(earlier[block.offset], &block);
    const bool overwrites = before != nullptr && before->last == block.first;
    changes[block.first + (overwrites ? 1 : 0)] += static_cast<int64_t>(block.size);
    changes[block.last + 1] -= static_cast<int64_t>(block.size);
  }
  int64_t alive = 0;
  int64_t most = 0;
  for (Index at = 0; at < std::ssize(changes); ++at) {
    alive += changes[at];
    if (alive <= most) continue;
    most = alive;
    peak = at;
  }
  return most;
}

}  // namespace

std::string full_name(OperatorName name) {
  return std::string(name.name).append(name.overload.empty() ? "" : ".").append(name.overload);
}

std::string name_of(const Plan& plan, const Instruction& instruction) {
  const Plan::Outline& outline = plan.outline();
  const Index callee = instruction.subject;
  if (instruction.type == Instruction::kOperator && callee >= 0 && callee < outline.operators) {
    return full_name(plan.operator_name(callee));
  }
  DelegateSpec spec{};
  Diagnostic unused;
  if (instruction.type == Instruction::kDelegate && callee >= 0 && callee < outline.delegates) {
    static_cast<void>(plan.delegate(callee, spec, unused));
  }
  return std::string(spec.backend);
}

Timeline timeline_of(const Plan& plan, const Instance& instance, const Dataflow& dataflow) {
  Timeline timeline{Tracer(plan, instance, dataflow).trace(), plan.outline().instructions};
  for (const Block& block : timeline.blocks) timeline.height = std::max(timeline.height, block.offset + block.size);
  timeline.peak_bytes = find_peak(timeline, timeline.peak);
  if (timeline.peak < timeline.instructions) timeline.peak_name = name_of(plan, plan.instruction(timeline.peak));
  return timeline;
}

}  // namespace wick::inspect
