// Spells the instructions of real programs as inputs of call_operator().
#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "runtime/file_plan.h"
#include "runtime/registry.h"
#include "test/safety/operator_call.h"
#include "test/safety/spelling.h"

namespace wick::fuzz {
namespace {

class Speller {
 public:
  explicit Speller(const Plan& plan) : plan_(plan) {}

  void add(Parameter parameter, int64_t index) {
    ValueSpec spec{};
    Diagnostic unused;
    // A tensor that is in an absent .ptd file still has its layout.
    if (index >= 0) static_cast<void>(plan_.value(static_cast<Index>(index), spec, unused));
    const Value& value = spec.value;
    if (parameter.optional) put(value.is_none() ? 0 : 1);
    if (value.is_none()) return;
    if (parameter.type == Parameter::kScalar) put(static_cast<int>(value.kind()));
    if (value.is_tensor()) return add_tensor(spec.tensor.layout, parameter.type == Parameter::kOutTensor);
    if (value.kind() == Kind::kDouble || parameter.type == Parameter::kDouble) {
      return add_real(value.scalar().to<double>());
    }
    if (value.is_scalar()) return put(std::clamp<int64_t>(value.integer(), -100, 127));
    add_list(parameter, value);
  }

  std::string text;

 private:
  void put(int64_t byte) { text.push_back(static_cast<char>(byte)); }

  void add_real(double x) {
    const auto nearer = [x](double a, double b) { return a == x || std::abs(a - x) < std::abs(b - x); };
    put(std::min_element(std::begin(kRealNumbers), std::end(kRealNumbers), nearer) - kRealNumbers);
  }

  void add_tensor(const TensorLayout& layout, bool is_output) {
    const size_t rank = layout.bounds.size();
    const bool long_axis = rank > 0 && layout.bounds.back() > UINT8_MAX;
    put((is_output ? kRoomy : layout.dynamic ? kDynamic : 0) | (long_axis ? kLongAxis : 0));
    put(static_cast<int>(layout.dtype));
    put(static_cast<int>(rank));
    for (size_t d = 0; d < rank; ++d) {
      put(std::min(layout.bounds[d] / (long_axis && d == rank - 1 ? 8 : 1), UINT8_MAX));
      put(std::find(layout.dim_order.begin(), layout.dim_order.end(), d) - layout.dim_order.begin());
    }
    // Zeros are valid indices and offsets, and ones are valid divisors and scales.
    for (int i = 0; i < kPatternLength; ++i) put(kIntegers.has(layout.dtype) ? 0 : 1 + i % 2);
  }

  void add_list(Parameter parameter, const Value& list) {
    const size_t count = std::min<size_t>(list.items<char>().size(), kMostItems);
    put(static_cast<int>(count));
    for (size_t i = 0; i < count; ++i) {
      if (list.kind() == Kind::kString || list.kind() == Kind::kBoolList) {
        put(list.items<char>()[i]);
      } else if (list.kind() == Kind::kDoubleList) {
        add_real(list.items<double>()[i]);
      } else if (list.kind() == Kind::kIntList) {
        add({Parameter::kInt}, list.items<int64_t>()[i]);
      } else {
        add({parameter.type == Parameter::kOutTensorList ? Parameter::kOutTensor : Parameter::kTensor,
             parameter.type == Parameter::kOptionalTensorList},
            list.items<int32_t>()[i]);
      }
    }
  }

  const Plan& plan_;
};

using Spellings = std::map<std::string_view, std::set<std::string>>;  // By operator.

void add_instructions(const Plan& plan, Spellings& spellings) {
  constexpr size_t kEach = 8;
  for (Index i = 0; i < plan.outline().instructions; ++i) {
    const Instruction instruction = plan.instruction(i);
    if (instruction.type != Instruction::kOperator) continue;
    const OperatorName name = plan.operator_name(instruction.subject);
    const Operator* op = find_operator(linked_operators(), name.name, name.overload);
    if (op == nullptr || spellings[op->name].size() == kEach) continue;
    Speller speller(plan);
    for (size_t k = 0; k < op->parameters.size(); ++k) speller.add(op->parameters[k], instruction.arguments[k]);
    spellings[op->name].insert(speller.text);
  }
}

}  // namespace

std::vector<std::string> operator_calls_in(const std::vector<std::string>& programs) {
  Spellings spellings;
  for (const std::string& bytes : programs) {
    Diagnostic unused;
    Program program;
    if (program.open(std::as_bytes(std::span(bytes)), unused) != Status::kOk) continue;
    for (Index method = 0; method < program.method_count(); ++method) {
      FilePlan plan;
      if (plan.open(program, method, unused) == Status::kOk) add_instructions(plan, spellings);
    }
  }
  // Those that no program calls start from arguments that are all ones: vectors of one element, lists of one item.
  for (const Operator* op : linked_operators()) {
    if (spellings[op->name].empty()) spellings[op->name].insert(std::string(8 * op->parameters.size(), '\1'));
  }
  std::vector<std::string> seeds;
  for (const auto& [name, texts] : spellings) {
    for (const std::string& text : texts) seeds.push_back(std::string(name) + "\n" + text);
  }
  return seeds;
}

}  // namespace wick::fuzz
