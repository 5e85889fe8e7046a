#include "optimizer/plan/memory_plan.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "runtime/footprint.h"

namespace wick::optimizer {
namespace {

struct Block {
  uint64_t size;
  size_t first;  // The steps during which it is alive. Step 0 is the copying of the inputs.
  size_t last;
  bool lasting = false;  // State, which no other tensor may ever use.
  uint64_t offset = 0;
};

class Lifetimes {
 public:
  explicit Lifetimes(const Graph& graph) {
    const std::vector<Node*> nodes = graph.nodes();
    steps = nodes.size() + 2;
    for (Operand* state : graph.state) touch(state, 0);
    for (Operand* input : graph.inputs) touch(input, 0);
    for (size_t i = 0; i < nodes.size(); ++i) {
      for (Operand* input : nodes[i]->inputs) touch(input, i + 1);
      for (Operand* output : nodes[i]->outputs) touch(output, i + 1);
    }
    for (Operand* output : graph.outputs) touch(output, steps - 1);
    for (size_t i = 0; i < nodes.size(); ++i) overwrite_input(*nodes[i], i + 1);
  }

  size_t steps;
  std::vector<Block> blocks;
  std::unordered_map<const Operand*, size_t> block_of;

 private:
  void touch(Operand* operand, size_t step) {
    const Operand* root = operand->root();
    if (!root->is_tensor() || is_stored(*root) || root->shared_offset) return;
    const auto [known, is_new] = block_of.emplace(root, blocks.size());
    if (is_new) blocks.push_back({.size = 0, .first = step, .lasting = root->is_state});
    Block& block = blocks[known->second];
    // A dynamic view's bounds may be looser than its base's.
    block.size = std::max(block.size, aligned(std::max(root->nbytes(), operand->nbytes()), kAlignment));
    block.last = step;
  }

  // Lets the output take over the block of an input that dies here, which keeps the working set in the cache.
  void overwrite_input(const Node& node, size_t step) {
    Operand* input = node.may_overwrite;
    if (input == nullptr || node.outputs.size() != 1 || node.out()->host != nullptr) return;
    Operand* root = input->root();
    const auto is_other_part = [&](Operand* other) { return other != input && other->root() == root; };
    const auto found = block_of.find(root);
    if (found == block_of.end() || root->nbytes() != input->nbytes() || input->nbytes() != node.out()->nbytes() ||
        std::any_of(node.inputs.begin(), node.inputs.end(), is_other_part)) {
      return;
    }
    const size_t taken = found->second;
    if (blocks[taken].lasting || blocks[taken].last != step) return;
    Block& own = blocks[block_of[node.out()]];
    blocks[taken].last = own.last;
    blocks[taken].size = std::max(blocks[taken].size, std::exchange(own.size, 0));
    block_of[node.out()] = taken;
  }
};

// The placed blocks that are alive during a period of steps, so that a search looks only at its neighbours in time.
struct Period {
  static constexpr size_t kSteps = 64;
  // Searching among more would take quadratic time. Later blocks go on top instead.
  static constexpr size_t kMostListed = 512;

  bool is_crowded() const { return blocks.size() == kMostListed; }

  std::vector<const Block*> blocks;
  uint64_t top = 0;
};

// The lowest gap between the placed blocks that are alive with `block`, whose periods these are.
uint64_t find_gap(const Block& block, std::span<const Period> periods) {
  uint64_t offset = 0;
  for (const Period& period : periods) {
    if (period.is_crowded()) offset = std::max(offset, period.top);
  }
  std::vector<const Block*> rivals;
  size_t seen_before = 0;  // A block that starts before this step is in an earlier period too.
  size_t start = block.first / Period::kSteps * Period::kSteps;
  for (const Period& period : periods) {
    start += Period::kSteps;
    if (period.top <= offset) continue;
    for (const Block* other : period.blocks) {
      if (other->first >= seen_before && other->first <= block.last && block.first <= other->last)
        rivals.push_back(other);
    }
    seen_before = start;
  }
  std::sort(rivals.begin(), rivals.end(), [](const Block* a, const Block* b) { return a->offset < b->offset; });
  for (const Block* rival : rivals) {
    if (offset + block.size <= rival->offset) break;
    offset = std::max(offset, rival->offset + rival->size);
  }
  return offset;
}

// Largest first.
uint64_t place_temporaries(std::vector<Block*> blocks, size_t steps) {
  std::stable_sort(blocks.begin(), blocks.end(), [](const Block* a, const Block* b) { return a->size > b->size; });
  std::vector<Period> all(steps / Period::kSteps + 1);
  uint64_t total = 0;
  for (Block* block : blocks) {
    const std::span<Period> own(&all[block->first / Period::kSteps], &all[block->last / Period::kSteps] + 1);
    block->offset = find_gap(*block, own);
    for (Period& period : own) {
      if (!period.is_crowded()) period.blocks.push_back(block);
      period.top = std::max(period.top, block->offset + block->size);
    }
    total = std::max(total, block->offset + block->size);
  }
  return total;
}

}  // namespace

MemoryPlan plan_memory(const Graph& graph) {
  Lifetimes lifetimes(graph);
  std::vector<Block*> temporaries;
  for (Block& block : lifetimes.blocks) {
    if (!block.lasting && block.size != 0) temporaries.push_back(&block);
  }
  MemoryPlan plan{.size = place_temporaries(std::move(temporaries), lifetimes.steps)};
  for (Block& block : lifetimes.blocks) {
    if (block.lasting) block.offset = std::exchange(plan.size, plan.size + block.size);
  }
  for (const auto& [root, block] : lifetimes.block_of) plan.offsets[root] = lifetimes.blocks[block].offset;
  return plan;
}

}  // namespace wick::optimizer
