// A graph written out as a plan, with its memory planned anew. It does not need the graph afterwards.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "backends/optimizer/graph.h"
#include "backends/optimizer/value_writer.h"

namespace wick::optimizer {

class GraphPlan final : public Plan {
 public:
  // `shared_size` is that of the instance's shared arena if the method has a part in it, else 0.
  GraphPlan(const Graph& graph, std::string_view name, int64_t shared_size);
  GraphPlan(const GraphPlan&) = delete;
  GraphPlan& operator=(const GraphPlan&) = delete;

  // This plan's indices for Dataflow::state.
  const std::vector<int32_t>& state() const { return state_; }

  Status value(Index index, ValueSpec& spec, Diagnostic& error) const override;
  Instruction instruction(Index index) const override { return instructions_[index]; }
  OperatorName operator_name(Index index) const override { return {operators_[index]->name, {}}; }
  Status delegate(Index index, DelegateSpec& spec, Diagnostic& error) const override;

 private:
  std::vector<int32_t> add_values(const std::vector<Operand*>& operands);
  void add_instruction(const Node& node);

  ValueWriter values_;
  std::vector<int32_t> inputs_;
  std::vector<int32_t> outputs_;
  std::vector<int32_t> state_;
  std::vector<Instruction> instructions_;
  std::deque<std::vector<int32_t>> arguments_;
  std::vector<const Operator*> operators_;
  std::vector<DelegateSpec> delegates_;
  std::vector<std::shared_ptr<const void>> payload_owners_;
  int64_t arena_sizes_[3];
};

}  // namespace wick::optimizer
