// Runs elementwise programs on tensors.
#pragma once

#include <span>

#include "runtime/operator.h"
#include "tuned_ops/elementwise/formulas.h"
#include "tuned_ops/support/fallback.h"

namespace wick::tuned {

inline constexpr int kMaxInputs = moves::kMaxArrays - 1;

// The inputs, which are the program's arrays from 1 on, must broadcast to `out`. That may be a temporary View.
void run_program(Context& ctx, const elementwise::Program& program, std::span<const Tensor* const> inputs,
                 const Tensor& out);

// The same, after resizing `out` to the inputs' broadcast shape.
Status evaluate(Context& ctx, const elementwise::Program& program, std::span<const Tensor* const> inputs, Tensor& out);

// Runs one operator by its formula, or else by its portable record.
Status run_formula(Context& ctx, const Arguments& arguments, Formula formula, const Operator& portable);

// As ops::copy_into and ops::assign, with the tuned loops.
Status copy_into(Context& ctx, const Tensor& to, const Tensor& from);
Status assign(Context& ctx, Tensor& out, const Tensor& from);

}  // namespace wick::tuned
