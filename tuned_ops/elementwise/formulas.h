// What each elementwise operator computes, written as steps of a program. The tuned operators run one formula at a
// time, and the optimizer joins several in one program.
#pragma once

#include <optional>

#include "runtime/operator.h"
#include "tuned_ops/elementwise/term.h"

namespace wick::tuned {

// The arguments of one call, in the order of the operator's schema.
struct Call {
  static constexpr int kMaxArguments = 9;

  // The argument as it was given. It is None for a tensor.
  Value values[kMaxArguments];
  // For tensors and Scalars.
  std::optional<Term> terms[kMaxArguments];
  ScalarType out;
};

// Empty for a call that is left to the portable operator: one that is invalid, or that needs more than float32.
using Result = std::optional<Term>;
using Formula = Result (*)(const Call&);

// Null if the operator has none.
Formula formula_for(const Operator& tuned);

// Also empty unless the result has the dtype of the output.
Result write_formula(Formula formula, const Call& call);

}  // namespace wick::tuned
