// Checks all of a plan that can be checked once, and says exactly how much memory its Method needs. Takes none itself.
#pragma once

#include <cstdint>

#include "runtime/context.h"
#include "runtime/instance.h"
#include "runtime/plan.h"

namespace wick {

// In bytes. Each is a multiple of the target's alignment.
struct Footprint {
  uint64_t tables = 0;  // Values, tensors and their shapes, and what instructions refer to.
  uint64_t arenas = 0;  // The plan's arenas, except a shared one, and its unplanned tensors.
  uint64_t kept = 0;
  uint64_t scratch = 0;
  uint64_t transient = 0;  // The part of `arenas` that holds nothing between calls.

  uint64_t total() const { return tables + arenas + kept + scratch; }
  uint64_t lendable() const { return transient + scratch; }
};

Status measure(const Plan& plan, const Instance& instance, Target target, Footprint& footprint, Diagnostic& error);

// What the sums are made of, which the Method must match.
inline constexpr uint32_t kTensorWords = 7;

constexpr uint64_t aligned(uint64_t bytes, uint32_t alignment) {
  return (bytes + alignment - 1) & ~uint64_t{alignment - 1};
}
constexpr uint64_t arena_bytes(uint64_t size, uint32_t alignment) {
  return size == 0 ? 0 : aligned(size + kSpareBytes, alignment);
}

// Puts "forward #12 aten::mm.out: " before the message.
void locate(const Plan& plan, Index instruction, std::string_view name, Diagnostic& error);

}  // namespace wick
