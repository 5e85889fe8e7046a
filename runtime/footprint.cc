#include "runtime/footprint.h"

#include <algorithm>
#include <optional>

namespace wick {
namespace {

// Decodes one value at a time, which lets operators check and prepare their arguments before there is a value table.
class DecodingTable final : public ValueTable {
 public:
  explicit DecodingTable(const Plan& plan) : plan_(plan) {}

  Value& at(Index index) override {
    Diagnostic unused;
    static_cast<void>(plan_.value(index, spec_, unused));  // Every value has been decoded once before.
    if (spec_.value.is_tensor()) {
      const TensorSpec& tensor = spec_.tensor;
      spec_.value = Value(tensor_.emplace(tensor.layout, nullptr, tensor.storage != Storage::kConstant, storage_));
    }
    return spec_.value;
  }

 private:
  const Plan& plan_;
  ValueSpec spec_;
  std::optional<Tensor> tensor_;
  Index storage_[2 * kMaxRank];
};

class Surveyor {
 public:
  Surveyor(const Plan& plan, const Instance& instance, Target target, Footprint& footprint, Diagnostic& error)
      : plan_(plan),
        outline_(plan.outline()),
        instance_(instance),
        target_(target),
        alignment_(alignment_for(target.pointer_bytes)),
        footprint_(footprint),
        error_(error) {}

  Status survey() {
    footprint_ = {};
    WICK_TRY(check_support());
    for (uint32_t arena = 1; arena < outline_.arena_sizes.size(); ++arena) {
      const uint64_t before = footprint_.arenas;
      if (!instance_.shares(arena)) add_arena(static_cast<uint64_t>(std::max<int64_t>(outline_.arena_sizes[arena], 0)));
      if (outline_.is_transient(arena)) footprint_.transient = footprint_.arenas - before;
    }
    for (Index i = 0; i < outline_.values; ++i) {
      if (const Status status = add_value(i); status != Status::kOk) {
        WICK_SAY(error_.prefix("{}: value {}: ", outline_.name, i));
        return status;
      }
    }
    WICK_TRY(check_indices(outline_.inputs));
    WICK_TRY(check_indices(outline_.outputs));
    for (Index i = 0; i < outline_.instructions; ++i) {
      std::string_view name;
      if (const Status status = add_instruction(plan_.instruction(i), name); status != Status::kOk) {
        WICK_SAY(locate(plan_, i, name, error_));
        return status;
      }
    }
    words_ += outline_.arena_sizes.size() + outline_.operators + outline_.delegates + outline_.instructions + 2;
    footprint_.tables = aligned(uint64_t{sizeof(Value)} * outline_.values + words_ * target_.pointer_bytes, alignment_);
    return Status::kOk;
  }

 private:
  static void add(uint64_t& total, uint64_t bytes) { total = std::min(total + bytes, Needs::kTooMuch); }
  void add_arena(uint64_t size) { add(footprint_.arenas, arena_bytes(size, alignment_)); }

  const Operator* find(Index index) const { return plan_.operator_at(index, instance_.operators()); }

  // Names everything that is missing in one message, so that nobody finds out one build at a time.
  Status check_support() {
    int missing = 0;
    const auto lacks = [&](const char* kind, std::string_view name) {
      if (missing++ == 0) WICK_SAY(error_.set("{} needs what this build of Wick lacks:", outline_.name));
      WICK_SAY(error_.add(missing == 1 ? " {} {}" : ", {} {}", kind, name));
    };
    std::string_view last_backend;
    for (Index i = 0; i < outline_.delegates; ++i) {
      DelegateSpec spec;
      WICK_TRY(plan_.delegate(i, spec, error_));
      if (instance_.find_backend(spec.backend) != nullptr || (missing > 0 && spec.backend == last_backend)) continue;
      lacks("backend", last_backend = spec.backend);
    }
    for (Index i = 0; i < outline_.operators; ++i) {
      if (find(i) != nullptr) continue;
      const OperatorName name = plan_.operator_name(i);
      lacks("operator", name.name);
      if (!name.overload.empty()) WICK_SAY(error_.add(".{}", name.overload));
    }
    return missing == 0 ? Status::kOk : Status::kUnsupported;
  }

  Status check_index(int64_t index, Index count, const char* kind) {
    WICK_REQUIRE(error_, index >= 0 && index < count, kInvalidFile, "the file refers to {} {}, but has {}", kind, index,
                 count);
    return Status::kOk;
  }
  Status check_value_index(int64_t index) {
    return check_index(index, outline_.values, WICK_MESSAGES ? "value" : nullptr);
  }

  Status check_indices(std::span<const int32_t> indices, bool allow_none = false) {
    for (const int32_t index : indices) {
      if (!allow_none || index != -1) WICK_TRY(check_value_index(index));
    }
    return Status::kOk;
  }

  Status add_value(Index index) {
    ValueSpec spec;
    WICK_TRY(plan_.value(index, spec, error_));
    switch (spec.value.kind()) {
      case Kind::kTensor:
        words_ += kTensorWords + 2 * spec.tensor.layout.bounds.size();
        if (spec.tensor.storage == Storage::kUnplanned) add_arena(spec.tensor.nbytes);
        return spec.tensor.storage == Storage::kPlanned ? check_placement(spec.tensor, outline_.arena_sizes, error_)
                                                        : Status::kOk;
      case Kind::kIntList:
        for (const int64_t item : spec.value.items<int64_t>()) WICK_TRY(check_value_index(item));
        return Status::kOk;
      case Kind::kTensorList:
      case Kind::kOptionalTensorList:
        return check_indices(spec.value.items<int32_t>(), true);
      default:
        return Status::kOk;
    }
  }

  Status add_instruction(const Instruction& instruction, std::string_view& name) {
    WICK_TRY(check_indices(instruction.arguments));
    switch (instruction.type) {
      case Instruction::kOperator: {
        WICK_TRY(check_index(instruction.subject, outline_.operators, "operator"));
        const Operator& op = *find(instruction.subject);
        name = op.name;
        return add_call(op, instruction.arguments);
      }
      case Instruction::kDelegate:
        return check_index(instruction.subject, outline_.delegates, "delegate");
      case Instruction::kMove:
        WICK_TRY(check_value_index(instruction.target));
        break;
      case Instruction::kJumpFalse:
        WICK_TRY(check_index(instruction.target, outline_.instructions + 1, "jump target"));
        break;
      case Instruction::kFree:
        break;
    }
    return check_value_index(instruction.subject);
  }

  Status add_call(const Operator& op, std::span<const int32_t> positions) {
    DecodingTable table(plan_);
    const Arguments arguments(table, positions);
    WICK_TRY(check_arguments(op, arguments, error_));
    if (op.prepare == nullptr) return Status::kOk;
    Needs needs(target_);
    op.prepare(needs, arguments);
    add(footprint_.kept, needs.kept_bytes());
    footprint_.scratch = std::max(footprint_.scratch, needs.scratch_bytes());
    return Status::kOk;
  }

  const Plan& plan_;
  const Plan::Outline& outline_;
  const Instance& instance_;
  const Target target_;
  const uint32_t alignment_;
  Footprint& footprint_;
  Diagnostic& error_;
  uint64_t words_ = 0;
};

}  // namespace

Status measure(const Plan& plan, const Instance& instance, Target target, Footprint& footprint, Diagnostic& error) {
  return Surveyor(plan, instance, target, footprint, error).survey();
}

void locate(const Plan& plan, Index instruction, std::string_view name, Diagnostic& error) {
  error.prefix("{} #{}{}{}: ", plan.outline().name, instruction, name.empty() ? "" : " ", name);
}

}  // namespace wick
