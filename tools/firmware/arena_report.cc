#include "tools/firmware/arena_report.h"

#include <algorithm>
#include <string>
#include <vector>

#include "tools/firmware/model_files.h"

namespace wick::tools {
namespace {

constexpr size_t kTensorsShown = 3;

struct Written {
  TensorSpec tensor;
  std::string writer;
};

// Of a plan that has been measured.
std::vector<Written> largest_tensors(const Plan& plan, const Instance& instance) {
  std::vector<Written> tensors;
  const auto add = [&](int32_t index, const std::string& writer) {
    ValueSpec spec;
    Diagnostic unused;
    if (plan.value(index, spec, unused) == Status::kOk && spec.tensor.storage == Storage::kPlanned) {
      tensors.push_back({spec.tensor, writer});
    }
  };
  for (size_t i = 0; i < plan.outline().inputs.size(); ++i) add(plan.outline().inputs[i], "input " + std::to_string(i));
  for (Index at = 0; at < plan.outline().instructions; ++at) {
    const Instruction instruction = plan.instruction(at);
    if (instruction.type != Instruction::kOperator) continue;
    const Operator& op = *plan.operator_at(instruction.subject, instance.operators());
    for (size_t i = 0; i < op.parameters.size(); ++i) {
      if (op.parameters[i].type != Parameter::kOutTensor) continue;
      add(instruction.arguments[i], "#" + std::to_string(at) + " " + std::string(op.name));
    }
  }
  std::ranges::stable_sort(tensors, std::greater(), [](const Written& each) { return each.tensor.nbytes; });
  tensors.resize(std::min(tensors.size(), kTensorsShown));
  return tensors;
}

}  // namespace

Status report_arena(const Instance& instance, std::ostream& out, Diagnostic& error) {
  if (instance.shared_bytes() > 0) out << "  state that the methods share: " << instance.shared_bytes() << '\n';
  for (Index method = 0; method < instance.program().method_count(); ++method) {
    FilePlan plan;
    Footprint footprint;
    WICK_TRY(plan.open(instance.program(), method, error));
    WICK_TRY(measure(plan, instance, {.pointer_bytes = kFirmwarePointerBytes}, footprint, error));
    if (footprint.arenas == 0) continue;
    out << "  " << plan.outline().name << ": tensors " << footprint.arenas << ", scratch " << footprint.scratch
        << ", tables " << footprint.tables + footprint.kept << '\n';
    for (const auto& [tensor, writer] : largest_tensors(plan, instance)) {
      out << "    " << tensor.nbytes << " for " << name_of(tensor.layout.dtype) << " [";
      for (size_t d = 0; d < tensor.layout.bounds.size(); ++d) out << (d > 0 ? ", " : "") << tensor.layout.bounds[d];
      out << "] from " << writer << '\n';
    }
  }
  return Status::kOk;
}

}  // namespace wick::tools
