// What a plan's instructions read and write, and which of its tensors are state. The file says neither.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "runtime/instance.h"
#include "runtime/plan.h"

namespace wick {

enum class Access : uint8_t {
  kRead,
  kWrite,   // All of it, without looking at what was there.
  kUpdate,  // In place.
};

// How `op` uses its argument at `position`, or the tensors in it if that is a list.
Access access_of(const Operator& op, Index position);

struct Use {
  int32_t value;  // A tensor or a number, never a list.
  Access access;
};

// A plan that measure() has accepted, decoded.
struct Dataflow {
  std::vector<ValueSpec> values;
  std::vector<std::vector<Use>> uses;  // By instruction.
  std::vector<const Operator*> operators;
  std::vector<DelegateSpec> delegates;
  std::vector<Index> delegate_inputs;  // By delegate.

  // The tensors that carry something from one call to the next, in ascending order and without views of each other:
  // those with a stored first value or a name, and those whose bytes are read before they are written. Shared buffers
  // are the instance's state, and are not listed.
  std::vector<int32_t> state;
};

Status analyse(const Plan& plan, const Instance& instance, Dataflow& dataflow, Diagnostic& error);

}  // namespace wick
