// What the two audio passes both look for.
#pragma once

#include <optional>

#include "backends/optimizer/graph.h"

namespace wick::optimizer {

// The fused operators hold a vector of frames for each thread. Longer frames are better off one at a time.
inline constexpr Index kLongestFrame = 16384;

// Whether `dim`, an int or a list of one, is known to name dimension `wanted` of `tensor`.
bool names_dim(const Operand& dim, const Operand& tensor, int wanted);
inline bool names_last_dim(const Operand& dim, const Operand& tensor) {
  return names_dim(dim, tensor, tensor.rank() - 1);
}

// Whether two ints, or Nones, are equal in every call.
bool same_int(const Operand& a, const Operand& b);

// The one tensor in a list of indices into `tensor`, if it is a vector and picks along the last dimension. Else null.
Operand* last_dim_index(const Operand& indices, const Operand& tensor);

// Whether `node` only casts between int32 and int64.
bool is_index_cast(const Node* node);

struct Arange {
  int64_t start;
  Operand* end;
};

// Of int32 or int64, with a step of 1.
std::optional<Arange> arange_of(const Operand& tensor);

// Whether it is a static float32 vector of `length`, perhaps with leading dimensions of 1.
bool is_weights(const Operand& tensor, Index length);

struct Windowed {
  Operand* frames;
  Operand* window;  // Null if `frames` is the product itself.
};

// Takes a product with weights along the last dimension apart.
Windowed split_window(Operand* product);

}  // namespace wick::optimizer
