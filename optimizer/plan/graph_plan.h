// Graphs written out as a plan, with their memory planned anew. It does not need them afterwards.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "optimizer/ir/graph.h"
#include "optimizer/ir/value_writer.h"
#include "optimizer/lift/stretches.h"
#include "optimizer/plan/optimized_plan.h"

namespace wick::optimizer {

class GraphPlan final : public OptimizedPlan {
 public:
  // A whole method. `shared_size` is that of the instance's shared arena if the method has a part in it, else 0.
  GraphPlan(const Graph& graph, std::string_view name, int64_t shared_size);

  // A method with control flow. It keeps the values and the arenas of `file`, which must outlive it. `write` is called
  // for each stretch that is no barrier, and gives false or calls add_stretch().
  GraphPlan(const Plan& file, const Dataflow& dataflow, const Stretches& stretches, Registry operators,
            FunctionRef<bool(const Stretch&, GraphPlan&)> write);
  // The graph's outputs are the stretch's results.
  void add_stretch(Graph& graph, const Dataflow& dataflow, const Stretch& stretch);

  GraphPlan(const GraphPlan&) = delete;
  GraphPlan& operator=(const GraphPlan&) = delete;

  const std::vector<int32_t>& state() const override { return state_; }

  Status value(Index index, ValueSpec& spec, Diagnostic& error) const override;
  Instruction instruction(Index index) const override { return instructions_[index]; }
  OperatorName operator_name(Index index) const override { return {operators_[index]->name, {}}; }
  const Operator* operator_at(Index index, Registry /*linked*/) const override { return operators_[index]; }
  Status delegate(Index index, DelegateSpec& spec, Diagnostic& error) const override;

 private:
  std::vector<int32_t> add_values(const std::vector<Operand*>& operands);
  void add_nodes(const Graph& graph);
  void add_call(const Operator* op, std::span<const int32_t> arguments);
  void add_call(const DelegateSpec& delegate, std::span<const int32_t> arguments);
  void add_as_written(const Dataflow& dataflow, Index at);
  void place_tensors(const Graph& graph);
  void write_outline(std::string_view name);

  const Plan* file_ = nullptr;  // Its values come first.
  Registry registry_;
  ValueWriter values_;
  size_t placed_values_ = 0;
  std::vector<int32_t> inputs_;
  std::vector<int32_t> outputs_;
  std::vector<int32_t> state_;
  std::vector<Instruction> instructions_;
  std::deque<std::vector<int32_t>> arguments_;
  std::vector<const Operator*> operators_;
  std::vector<DelegateSpec> delegates_;
  std::vector<std::shared_ptr<const void>> payload_owners_;
  std::vector<int64_t> arena_sizes_;
  uint32_t own_arena_;  // Stretches take turns in it.
};

}  // namespace wick::optimizer
