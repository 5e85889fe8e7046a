// Checking and readying the operands of operators that have many. A null stands for an absent operand, and is skipped.
#pragma once

#include <initializer_list>

#include "runtime/context.h"
#include "runtime/tensor.h"

namespace wick::ops {

using Operands = std::initializer_list<const Tensor*>;

// Indices may be stored as either.
inline constexpr DtypeSet kPositionDtypes = ScalarType::kInt32 | ScalarType::kInt64;

// For the operators that give some of the elements of `x` and their positions.
Status check_values_and_indices(Context& ctx, const Tensor& x, const Tensor& values, const Tensor& indices);

// Whether the others have the compute type of `x`, as float32 parameters and a bfloat16 input do.
Status check_computed_alike(Context& ctx, const Tensor& x, Operands others);

// Refuses an output that is also one of `others`, whose shape would change after it has been checked.
Status resize_outputs(Context& ctx, Shape shape, std::initializer_list<Tensor*> outputs, Operands others);

// The elements of a row-major tensor in its compute type: its own memory if possible, or else a copy in scratch.
Status widened(Context& ctx, const Tensor* tensor, const void*& elements);
void reserve_widened(Needs& needs, const Tensor* tensor);

}  // namespace wick::ops
