#include "runtime/host/dataflow.h"

#include <algorithm>
#include <iterator>

#include "runtime/host/places.h"

namespace wick {
namespace {

bool is_output(Parameter parameter) {
  return parameter.type == Parameter::kOutTensor || parameter.type == Parameter::kOutTensorList;
}

void add_use(const Dataflow& dataflow, int32_t index, Access access, std::vector<Use>& uses) {
  const Value& value = dataflow.values[index].value;
  if (value.kind() == Kind::kIntList) {
    for (const int64_t item : value.items<int64_t>()) uses.push_back({static_cast<int32_t>(item), access});
  } else if (value.kind() == Kind::kTensorList || value.kind() == Kind::kOptionalTensorList) {
    for (const int32_t item : value.items<int32_t>()) {
      if (item >= 0) uses.push_back({item, access});
    }
  } else {
    uses.push_back({index, access});
  }
}

std::vector<Use> uses_of(const Instruction& instruction, const Dataflow& dataflow) {
  std::vector<Use> uses;
  if (instruction.type == Instruction::kOperator) {
    const Operator& op = *dataflow.operators[instruction.subject];
    for (Index i = 0; i < std::ssize(op.parameters); ++i)
      add_use(dataflow, instruction.arguments[i], access_of(op, i), uses);
  } else if (instruction.type == Instruction::kDelegate) {
    for (Index i = 0; i < std::ssize(instruction.arguments); ++i) {
      const bool is_input = i < dataflow.delegate_inputs[instruction.subject];
      add_use(dataflow, instruction.arguments[i], is_input ? Access::kRead : Access::kWrite, uses);
    }
  } else if (instruction.type != Instruction::kFree) {
    add_use(dataflow, instruction.subject, Access::kRead, uses);
    if (instruction.type == Instruction::kMove) uses.push_back({instruction.target, Access::kWrite});
  }
  return uses;
}

// One pass in the order of the file is enough: the exporter's branches and loops write only their own temporaries.
std::vector<int32_t> find_state(const Plan& plan, const Instance& instance, const Dataflow& dataflow) {
  std::vector<int32_t> state;
  std::vector<bool> defined(dataflow.values.size());
  ByteSet known;
  const auto visit = [&](int32_t index, bool reads) {
    const TensorSpec& tensor = dataflow.values[index].tensor;
    const bool planned = tensor.storage == Storage::kPlanned;
    if (defined[index] || tensor.storage == Storage::kConstant || tensor.nbytes == 0) return;
    defined[index] = true;
    if (reads && !(planned && (instance.shares(tensor.arena) || known.covers(tensor)))) state.push_back(index);
    known.add(tensor);
  };

  for (const int32_t input : plan.outline().inputs) visit(input, false);
  for (int32_t i = 0; i < std::ssize(dataflow.values); ++i) {
    const TensorSpec& tensor = dataflow.values[i].tensor;
    if (tensor.data != nullptr || !tensor.name.empty()) visit(i, true);
  }
  for (const std::vector<Use>& uses : dataflow.uses) {
    for (const bool reads : {true, false}) {
      for (const Use use : uses) {
        if ((use.access != Access::kWrite) == reads) visit(use.value, reads);
      }
    }
  }
  for (const int32_t output : plan.outline().outputs) visit(output, true);
  std::sort(state.begin(), state.end());
  return state;
}

}  // namespace

Access access_of(const Operator& op, Index position) {
  const std::span<const Parameter> rest = op.parameters.subspan(position);
  if (rest[0].type == Parameter::kResult) return Access::kWrite;
  if (!is_output(rest[0])) return Access::kRead;
  // A loop fills its stack row by row, and never looks at the old rows.
  if (op.name == "executorch_prim::et_copy_index.tensor") return Access::kWrite;
  const bool named_in_place = op.name.substr(0, op.name.find('.')).ends_with('_') && !op.name.ends_with("out");
  return named_in_place || !std::all_of(rest.begin(), rest.end(), is_output) ? Access::kUpdate : Access::kWrite;
}

Status analyse(const Plan& plan, const Instance& instance, Dataflow& dataflow, Diagnostic& error) {
  const Plan::Outline& outline = plan.outline();
  dataflow = {};
  dataflow.values.resize(outline.values);
  for (Index i = 0; i < outline.values; ++i) WICK_TRY(plan.value(i, dataflow.values[i], error));
  for (Index i = 0; i < outline.operators; ++i) dataflow.operators.push_back(plan.operator_at(i, instance.operators()));
  dataflow.delegate_inputs.resize(outline.delegates);
  for (Index i = 0; i < outline.delegates; ++i) {
    DelegateSpec& spec = dataflow.delegates.emplace_back();
    WICK_TRY(plan.delegate(i, spec, error));
    if (const Status status =
            instance.find_backend(spec.backend)->count_inputs(spec, dataflow.delegate_inputs[i], error);
        status != Status::kOk) {
      WICK_SAY(error.prefix("{}: {} delegate {}: ", outline.name, spec.backend, i));
      return status;
    }
  }
  for (Index i = 0; i < outline.instructions; ++i) dataflow.uses.push_back(uses_of(plan.instruction(i), dataflow));
  dataflow.state = find_state(plan, instance, dataflow);
  return Status::kOk;
}

}  // namespace wick
