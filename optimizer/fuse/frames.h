// What the rules for both short-time transforms look for.
#pragma once

#include "optimizer/ir/operators.h"

namespace wick::optimizer {

// The fused operators hold a vector of frames for each thread. Longer frames are better off one at a time.
inline constexpr Index kLongestFrame = 16384;

// Whether two ints, or nulls, are equal in every call.
bool same_int(const Operand* a, const Operand* b);

// The one tensor among the indices into `tensor`, if it is a vector and picks along the last dimension. Else null.
Operand* last_dim_index(const Inputs& indices, const Operand& tensor);

// What `tensor` was before any casts between int32 and int64.
Operand* before_index_casts(Operand* tensor);

// The source of `tensor`, if that is a view of this type. Else null.
Operand* source_of(const Operand& tensor, ViewStep::Type type);

// Whether it is a static float32 vector of `length`, perhaps with leading dimensions of 1.
bool is_weights(const Operand& tensor, Index length);

struct Windowed {
  Operand* frames;
  Operand* window;  // Null if `frames` is the product itself.
};

// Takes a product with weights along the last dimension apart.
Windowed split_window(Operand* product);

}  // namespace wick::optimizer
