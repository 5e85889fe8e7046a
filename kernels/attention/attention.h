// Fused float32 attention: out = softmax(masks(scale * Q K')) V, without the matrix of all scores.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/gemm/gemm.h"
#include "kernels/index.h"
#include "kernels/moves/moves.h"
#include "kernels/workers.h"

namespace wick {

// A matrix for each head. The last two dimensions are its rows and columns, and heads count through the others in
// row-major order. Strides count elements, and 0 repeats.
struct Heads {
  template <class T = float>
  MatrixOf<T> of(Index head) const {
    Index offset = 0;
    for (size_t d = sizes.size() - 2; d-- > 0; head /= sizes[d]) offset += head % sizes[d] * strides[d];
    return {static_cast<const T*>(data) + offset, strides.end()[-2], strides.back()};
  }

  const void* data = nullptr;
  std::span<const Index> sizes, strides;
};

// Keys or values. Those of a cache may be float16, bfloat16 or int8, and then each row is contiguous.
struct StoredHeads : Heads {
  moves::Format format = moves::Format::kFloat32;
  Heads scales;  // Without data, or a float32 factor for each row, in the first column.
};

struct AttentionSizes {
  Index heads;  // Of all batches.
  Index group;  // Divides `heads`. So many neighbouring heads have the same keys and values.
  Index queries, keys;
  Index depth, value_depth;
};

// What a mask does to the scores.
struct Masking {
  enum Source : uint8_t {
    kFloats,     // Are added, times `value`.
    kWhereTrue,  // The others mark the scores that get `value`.
    kWhereFalse,
    kWhereFuture,  // Query i has the keys after i + `offset` marked. It needs no elements.
  };

  Source source = kFloats;
  float value = 1;
  bool replaces = false;        // A marked score becomes `value`, whatever it was. Otherwise that is added.
  bool zeroes_weights = false;  // After the softmax, marked weights become 0. Only for a last mask that replaces.
  Index offset = 0;
};

struct AttentionMask : Masking {
  Heads elements;  // A row for each query and a column for each key.
};

inline constexpr size_t kMostMasks = 4;

struct AttentionProblem {
  AttentionSizes sizes;
  Heads q;
  StoredHeads k, v;
  Heads out;  // Its column stride must be 1.
  float scale = 1;
  std::span<const AttentionMask> masks;  // In the order in which they apply.
  // What a query whose scores are all -infinity gets: zeros, as from scaled_dot_product_attention, or NaN.
  bool zero_if_all_masked = true;
  // Keys that have no weight are skipped, once their elements are seen to be finite. Most of a cache is hidden, and
  // looking at that would cost more than the rest, so there they are taken to be.
  bool reads_a_cache = false;
};

// The scratch that one thread needs for any attention up to these sizes: whole cache lines.
int64_t attention_scratch_floats(const AttentionSizes& sizes, size_t masks);

// `scratch` holds one thread's scratch for each of them.
void attend(Workers workers, const AttentionProblem& attention, float* scratch);

}  // namespace wick
