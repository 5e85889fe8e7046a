// When each part of a method's planned memory is in use.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "runtime/host/dataflow.h"

namespace wick::inspect {

// A tensor and its views.
struct Block {
  enum Role : uint8_t { kTemporary, kInput, kOutput, kState };

  uint64_t offset;  // With the arenas end to end, and then the tensors that have no planned place.
  uint64_t size;
  Index first;  // Instructions.
  Index last;
  Role role;
  std::string label;

  bool is_alive_at(Index instruction) const { return first <= instruction && instruction <= last; }
};

struct Timeline {
  std::vector<Block> blocks;
  Index instructions = 0;
  uint64_t height = 0;  // The end of the highest block.

  // The first instruction at which the most bytes are in use.
  Index peak = 0;
  std::string peak_name;
  uint64_t peak_bytes = 0;
};

// A loop's body counts once.
Timeline timeline_of(const Plan& plan, const Instance& instance, const Dataflow& dataflow);

// With its overload; for a delegate its backend; empty for other instructions.
std::string name_of(const Plan& plan, const Instruction& instruction);
std::string full_name(OperatorName name);

}  // namespace wick::inspect
