#include "api/limits.h"

#include <vector>

namespace wick::api {

Status check_memory_limit(const wick_instance& instance, std::string_view user, uint64_t size, Diagnostic& error) {
  const uint64_t limit = instance.options.memory_limit;
  if (size <= limit - instance.memory_used) return Status::kOk;
  WICK_SAY(error.set("{} needs {} bytes of memory, which is over the limit of {}", user, size, limit));
  if (instance.memory_used > 0) WICK_SAY(error.add(" with {} in use", instance.memory_used));
  return Status::kLimitExceeded;
}

Status check_plan_limits(const wick_instance& instance, const Plan& plan, Diagnostic& error) {
  const Plan::Outline& outline = plan.outline();
  std::vector<uint32_t> list_sizes(outline.values);
  uint64_t items = 0;
  for (Index i = 0; i < outline.values; ++i) {
    ValueSpec spec;
    Diagnostic unused;
    if (plan.value(i, spec, unused) != Status::kOk) continue;  // measure() names missing operators first, then this.
    const size_t rank = spec.tensor.layout.bounds.size();
    WICK_REQUIRE(error, rank <= instance.options.rank_limit, kLimitExceeded,
                 "{}: value {}: rank {} is over the limit of {}", outline.name, i, rank, instance.options.rank_limit);
    if (spec.value.kind() >= Kind::kIntList) list_sizes[i] = static_cast<uint32_t>(spec.value.items<char>().size());
    items += list_sizes[i];
  }

  // An exporter writes each list out, at 4 bytes or more for an item. A file that uses one long list over and over
  // could ask for time and memory in the square of its size.
  constexpr uint64_t kAlwaysAllowed = 1 << 16;
  const uint64_t allowed = kAlwaysAllowed + instance.loaded->bytes.size();
  const auto count = [&](std::span<const int32_t> values) {
    for (const int32_t value : values) items += 1 + (value >= 0 && value < outline.values ? list_sizes[value] : 0);
  };
  count(outline.inputs);
  count(outline.outputs);
  for (Index i = 0; i < outline.instructions && items <= allowed; ++i) {
    const Instruction instruction = plan.instruction(i);
    count(instruction.type <= Instruction::kDelegate ? instruction.arguments : std::span(&instruction.subject, 1));
  }
  WICK_REQUIRE(error, items <= allowed, kLimitExceeded,
               "{} has more than {} arguments and list items, which is over the limit for a file of its size",
               outline.name, allowed);
  return Status::kOk;
}

}  // namespace wick::api
