// Checks a call's inputs and executes the instructions.
#include <algorithm>

#include "runtime/method.h"

namespace wick {
namespace {

Status check_tensor_input(const Tensor& slot, const Tensor& input, Diagnostic& error) {
  WICK_REQUIRE(error, slot.is_writable(), kInvalidFile, "the file makes it a constant");
  WICK_REQUIRE(error, input.dtype() == slot.dtype() && slot.accepts(input.sizes()), kInvalidInput,
               "expected {} {}{}, got {} {}", slot.dtype(), slot.is_dynamic() ? "up to " : "",
               View(slot.layout(), nullptr).sizes(), input.dtype(), input.sizes());
  return Status::kOk;
}

// The exporter builds plain numbers and strings into the graph, so any other value would give a wrong result.
Status check_input(const Value& slot, const Value& input, Diagnostic& error) {
  WICK_REQUIRE(error, input.kind() == slot.kind(), kInvalidInput, "expected {}, got {}", slot.kind(), input.kind());
  if (slot.is_tensor()) return check_tensor_input(slot.tensor(), input.tensor(), error);
  if (slot.is_scalar()) {
    WICK_REQUIRE(error, input.integer() == slot.integer(), kInvalidInput, "was fixed at {} on export, but is {}",
                 slot.scalar(), input.scalar());
  } else if (slot.kind() == Kind::kString) {
    WICK_REQUIRE(error, input.string() == slot.string(), kInvalidInput, "was fixed at '{}' on export, but is '{}'",
                 slot.string(), input.string());
  }
  return Status::kOk;
}

// A tensor is false if any of its elements is.
Status test(const Value& condition, bool& holds, Diagnostic& error) {
  if (condition.kind() == Kind::kBool || condition.kind() == Kind::kInt) {
    holds = condition.integer() != 0;
    return Status::kOk;
  }
  WICK_REQUIRE(error, condition.is_tensor() && condition.tensor().dtype() == ScalarType::kBool, kInvalidFile,
               "a condition must be a bool or a bool tensor");
  const Tensor& tensor = condition.tensor();
  holds = true;
  for (Index i = tensor.numel(); holds && i > 0; --i) holds = tensor.data<uint8_t>()[i - 1] != 0;
  return Status::kOk;
}

}  // namespace

const Value& Method::input(Index position) {
  if (values_disturbed_) build_values(false);
  return values_[plan_->outline().inputs[position]];
}

Status Method::run(size_t input_count, FunctionRef<Value(size_t)> input, const RunOptions& options, Diagnostic& error) {
  if (values_disturbed_) build_values(false);
  WICK_TRY(set_inputs(input_count, input, options.workers, error));
  const Status status = execute(options, error);
  values_disturbed_ |= status != Status::kOk;
  return status;
}

Status Method::set_inputs(size_t count, FunctionRef<Value(size_t)> input, Workers workers, Diagnostic& error) {
  const Plan::Outline& outline = plan_->outline();
  WICK_REQUIRE(error, count == outline.inputs.size(), kInvalidInput, "{} takes {} inputs, but got {}", outline.name,
               outline.inputs.size(), count);
  for (size_t i = 0; i < count; ++i) {
    if (const Status status = check_input(values_[outline.inputs[i]], input(i), error); status != Status::kOk) {
      WICK_SAY(error.prefix("{}: input {}: ", outline.name, i));
      return status;
    }
  }
  for (size_t i = 0; i < count; ++i) {
    const Value given = input(i);
    if (!given.is_tensor()) continue;
    Tensor& slot = values_[outline.inputs[i]].tensor();
    WICK_TRY(slot.resize(given.tensor().sizes(), error));
    if (slot.data() != given.tensor().data() || slot.numel() == 0) {
      copy_elements(slot, given.tensor(), workers);
      continue;
    }
    for (int d = 0; d < slot.rank(); ++d) {
      WICK_REQUIRE(error, slot.size(d) == 1 || slot.stride(d) == given.tensor().stride(d), kInvalidInput,
                   "{}: input {} lies in its place, and so must have the strides {}", outline.name, i, slot.strides());
    }
  }
  return Status::kOk;
}

Status Method::execute(const RunOptions& options, Diagnostic& error) {
  const Plan::Outline& outline = plan_->outline();
  uint64_t allowance = options.instruction_limit;
  for (Index at = 0, next = 0; at < outline.instructions; at = next) {
    WICK_REQUIRE(error, options.cancelled == nullptr || !options.cancelled->load(std::memory_order_relaxed), kCancelled,
                 "{} was cancelled", outline.name);
    WICK_REQUIRE(error, allowance-- > 0, kLimitExceeded, "{} did not end within the limit of {} instructions",
                 outline.name, options.instruction_limit);
    const Instruction instruction = plan_->instruction(at);
    Status status = Status::kOk;
    next = at + 1;
    switch (instruction.type) {
      case Instruction::kOperator:
      case Instruction::kDelegate:
        status = call(at, instruction, options, error);
        break;
      case Instruction::kMove:
        values_[instruction.target] = values_[instruction.subject];
        values_disturbed_ = true;
        break;
      case Instruction::kJumpFalse: {
        bool holds = true;
        status = test(values_[instruction.subject], holds, error);
        if (!holds) next = instruction.target;
        break;
      }
      case Instruction::kFree:  // No tensor owns memory.
        break;
    }
    if (status != Status::kOk) {
      WICK_SAY(locate(*plan_, at, name_of(instruction), error));
      return status;
    }
  }
  return Status::kOk;
}

Status Method::call(Index at, const Instruction& instruction, const RunOptions& options, Diagnostic& error) {
  const Arguments arguments(*this, instruction.arguments);
  Context ctx(error, options.workers, scratch_, {kept_[at], kept_[at + 1]}, random_state_);
  if (options.observer != nullptr) options.observer->before();
  if (instruction.type == Instruction::kDelegate) {
    WICK_TRY(delegates_[instruction.subject]->run(ctx, arguments));
  } else {
    // Moves, views and operators that return numbers change values after load, so its check alone is not enough.
    WICK_TRY(run_operator(*operators_[instruction.subject], ctx, arguments));
  }
  if (options.observer != nullptr) options.observer->after(at, name_of(instruction), arguments);
  return Status::kOk;
}

std::string_view Method::name_of(const Instruction& instruction) const {
  if (instruction.type == Instruction::kOperator) return operators_[instruction.subject]->name;
  DelegateSpec spec{};
  Diagnostic unused;
  if (instruction.type == Instruction::kDelegate) static_cast<void>(plan_->delegate(instruction.subject, spec, unused));
  return spec.backend;
}

}  // namespace wick
