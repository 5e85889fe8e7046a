#include "optimizer/lift/stretches.h"

#include <algorithm>
#include <map>

#include "optimizer/lift/records.h"
#include "runtime/host/places.h"

namespace wick::optimizer {
namespace {

// Real constants take a few steps, and lifting them again recurses.
constexpr int kDeepestConstant = 12;

// Rules trust a value's layout in the file, so a move must not bring another. Smaller sizes will do.
bool can_stand_for(const ValueSpec& source, const ValueSpec& target) {
  if (source.value.kind() != target.value.kind()) return false;
  if (!source.value.is_tensor()) return source.value.is_scalar();
  const TensorLayout& from = source.tensor.layout;
  const TensorLayout& to = target.tensor.layout;
  return from.dtype == to.dtype &&
         std::equal(from.dim_order.begin(), from.dim_order.end(), to.dim_order.begin(), to.dim_order.end()) &&
         std::equal(from.bounds.begin(), from.bounds.end(), to.bounds.begin(), to.bounds.end(), std::less_equal());
}

class Cutter {
 public:
  Cutter(const Plan& plan, const Dataflow& dataflow, const Instance& instance)
      : plan_(plan), dataflow_(dataflow), instance_(instance), facts_(dataflow.values.size()) {
    result_.values.resize(facts_.size());
  }

  Stretches cut() && {
    // A loop's carry counts as state, and a later loop's may lie on it. Only barriers write there, so they may overlap.
    for (const int32_t state : dataflow_.state) {
      state_.add(tensor(state));
      define(state);
    }
    for (const int32_t input : plan_.outline().inputs) {
      if (dataflow_.values[input].value.is_tensor()) define(input);
    }
    std::vector<bool> is_landing(plan_.outline().instructions + 1);
    for (Index i = 0; i < plan_.outline().instructions; ++i) {
      if (plan_.instruction(i).type == Instruction::kJumpFalse) is_landing[plan_.instruction(i).target] = true;
    }
    follow_moves();
    for (Index i = 0; i < plan_.outline().instructions; ++i) take(i, is_landing[i]);
    for (const int32_t output : plan_.outline().outputs) need(output);
    for (auto stretch = result_.all.rbegin(); stretch != result_.all.rend(); ++stretch) {
      if (!stretch->is_barrier) find_results(*stretch);
    }
    find_constants();
    return std::move(result_);
  }

 private:
  struct Facts {
    bool is_seen = false;
    bool is_needed = false;   // Outside the stretch that writes it.
    bool is_foreign = false;  // A move can give it another layout, or another kind.
    bool is_changed = false;  // A barrier writes it, or moves it to where one might.
    int depth = 0;            // Of a constant: how many instructions lead to it.
    Index stretch = -1;       // The one that wrote it last.
    int32_t base = -1;        // Of a static view.
  };

  const TensorSpec& tensor(int32_t index) const { return dataflow_.values[index].tensor; }

  bool calls(const Instruction& instruction, const Operator& op) const {
    return instruction.type == Instruction::kOperator && dataflow_.operators[instruction.subject] == &op;
  }

  // What one move brings, the next may take further.
  void follow_moves() {
    std::multimap<int32_t, int32_t> targets;
    std::vector<int32_t> pending;
    for (Index i = 0; i < plan_.outline().instructions; ++i) {
      const Instruction move = plan_.instruction(i);
      if (move.type == Instruction::kMove) targets.emplace(pending.emplace_back(move.subject), move.target);
    }
    while (!pending.empty()) {
      const int32_t source = pending.back();
      pending.pop_back();
      for (auto [move, end] = targets.equal_range(source); move != end; ++move) {
        const int32_t target = move->second;
        const bool is_foreign =
            facts_[source].is_foreign || !can_stand_for(dataflow_.values[source], dataflow_.values[target]);
        const bool is_resized = result_.values[source].is_resized || tensor(source).layout.dynamic ||
                                tensor(source).nbytes != tensor(target).nbytes;
        if ((is_foreign && !std::exchange(facts_[target].is_foreign, true)) ||
            (is_resized && !std::exchange(result_.values[target].is_resized, true))) {
          pending.push_back(target);
        }
      }
    }
  }

  bool is_barrier(Index at) const {
    const Instruction instruction = plan_.instruction(at);
    const auto changes_something = [&](Use use) {
      const TensorSpec& written = tensor(use.value);
      return use.access != Access::kRead &&
             (use.access == Access::kUpdate || facts_[use.value].is_seen || state_.touches(written) ||
              (has_place(written) && instance_.shares(written.arena)));
    };
    const std::vector<Use>& uses = dataflow_.uses[at];
    const auto is_also_read = [&](Use written) {
      return written.access == Access::kWrite && !dataflow_.values[written.value].value.is_tensor() &&
             std::any_of(uses.begin(), uses.end(),
                         [&](Use use) { return use.value == written.value && use.access == Access::kRead; });
    };
    return instruction.type == Instruction::kJumpFalse || instruction.type == Instruction::kMove ||
           calls(instruction, wickop_et_copy_index) ||
           std::any_of(uses.begin(), uses.end(), [&](Use use) { return facts_[use.value].is_foreign; }) ||
           std::any_of(uses.begin(), uses.end(), changes_something) ||
           std::any_of(uses.begin(), uses.end(), is_also_read);
  }

  void take(Index at, bool is_landing) {
    const Instruction instruction = plan_.instruction(at);
    const bool moves = instruction.type == Instruction::kMove;
    std::vector<Stretch>& all = result_.all;
    const bool barrier = is_barrier(at);
    if (barrier || is_landing || all.empty() || all.back().is_barrier) all.push_back({at, at, barrier});
    all.back().end = at + 1;
    const Index current = std::ssize(all) - 1;
    for (const Use use : dataflow_.uses[at]) {
      if (use.access == Access::kWrite && !barrier) continue;
      Facts& source = facts_[use.access == Access::kWrite ? use.value : source_of(use.value, use.access)];
      source.is_needed |= source.stretch != current;
      source.is_changed |= barrier && (moves || use.access != Access::kRead);
    }
    // Neither a move nor a view writes bytes.
    const bool aliases = moves || calls(instruction, wickop_et_view);
    for (const Use use : dataflow_.uses[at]) {
      if (use.access == Access::kRead) continue;
      define(use.value, aliases);
      facts_[use.value].stretch = current;
    }
  }

  void define(int32_t index, bool aliases = false) {
    result_.values[index].varies = facts_[index].is_seen = true;
    if (has_place(tensor(index)) && !aliases) last_written_[place_of(tensor(index))] = index;
  }

  // The value whose writing gives `index` its contents. A loop's carry has none: it starts with an assignment to it.
  int32_t source_of(int32_t index, Access access = Access::kRead) {
    Facts& facts = facts_[index];
    const TensorSpec& read = tensor(index);
    if (!std::exchange(facts.is_seen, true) && has_place(read) && !instance_.shares(read.arena)) {
      const auto found = last_written_.find(place_of(read));
      const uint64_t written = found != last_written_.end() ? tensor(found->second).nbytes : 0;
      if (access == Access::kRead ? read.nbytes <= written : read.nbytes == written) {
        facts.base = found->second;
      } else if (access == Access::kRead) {
        result_.failure = "a tensor is read that is no plain view of one that was written";
      }
    }
    return facts.base >= 0 ? facts.base : index;
  }

  void need(int32_t index) {
    if (dataflow_.values[index].value.kind() > Kind::kTensor) result_.failure = "an output is a list";
    facts_[source_of(index)].is_needed = true;
  }

  // From the end, since a view that is needed needs its arguments.
  void find_results(Stretch& stretch) {
    for (Index at = stretch.end - 1; at >= stretch.begin; --at) {
      const std::vector<Use>& uses = dataflow_.uses[at];
      const auto is_result = [&](Use use) { return use.access == Access::kWrite && facts_[use.value].is_needed; };
      if (!calls(plan_.instruction(at), wickop_et_view)) {
        for (auto use = uses.rbegin(); use != uses.rend(); ++use) {
          if (is_result(*use)) stretch.results.push_back(use->value);
        }
      } else if (std::any_of(uses.begin(), uses.end(), is_result)) {
        stretch.views.push_back(at);
        for (const Use use : uses) facts_[source_of(use.value)].is_needed = true;
      }
    }
    std::reverse(stretch.results.begin(), stretch.results.end());
    std::reverse(stretch.views.begin(), stretch.views.end());
  }

  void find_constants() {
    // What changes a view changes its source.
    for (Index at = plan_.outline().instructions - 1; at >= 0; --at) {
      const Instruction view = plan_.instruction(at);
      if (calls(view, wickop_et_view) && facts_[view.arguments[2]].is_changed)
        facts_[source_of(view.arguments[0])].is_changed = true;
    }
    for (const Stretch& stretch : result_.all) {
      for (Index at = stretch.begin; at < stretch.end && !stretch.is_barrier; ++at) note_if_constant(at);
    }
    for (size_t index = 0; index < facts_.size(); ++index) {
      const int32_t base = facts_[index].base;
      if (base >= 0 && facts_[base].depth > 0 && tensor(base).nbytes == dataflow_.values[index].tensor.nbytes &&
          !result_.values[index].varies)
        result_.values[index].constant_base = base;
    }
  }

  void note_if_constant(Index at) {
    const Instruction instruction = plan_.instruction(at);
    if (instruction.type != Instruction::kOperator || !dataflow_.operators[instruction.subject]->is_pure) return;
    int depth = 0;
    for (const Use use : dataflow_.uses[at]) {
      const int32_t source = source_of(use.value);
      const bool is_literal = !result_.values[source].varies && !has_place(tensor(source));
      const bool is_static = dataflow_.values[source].value.is_tensor() && !tensor(source).layout.dynamic;
      if (use.access == Access::kWrite ? !is_static || facts_[source].is_changed
                                       : !is_literal && facts_[source].depth == 0) {
        return;
      }
      depth = std::max(depth, facts_[source].depth);
    }
    for (const Use use : dataflow_.uses[at]) {
      if (use.access != Access::kWrite || depth == kDeepestConstant) continue;
      facts_[use.value].depth = depth + 1;
      result_.values[use.value].constant_from = at;
    }
  }

  const Plan& plan_;
  const Dataflow& dataflow_;
  const Instance& instance_;
  Stretches result_;
  std::vector<Facts> facts_;  // By value.
  ByteSet state_;
  std::map<Place, int32_t> last_written_;
};

}  // namespace

bool has_control_flow(const Plan& plan) {
  for (Index i = 0; i < plan.outline().instructions; ++i) {
    const Instruction::Type type = plan.instruction(i).type;
    if (type == Instruction::kJumpFalse || type == Instruction::kMove) return true;
  }
  return false;
}

Stretches cut_into_stretches(const Plan& plan, const Dataflow& dataflow, const Instance& instance) {
  return Cutter(plan, dataflow, instance).cut();
}

}  // namespace wick::optimizer
