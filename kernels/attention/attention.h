// Fused float32 attention: out = softmax(scale * Q K' + mask) V, without the matrix of all scores.
#pragma once

#include <cstdint>
#include <optional>

#include "kernels/index.h"
#include "kernels/workers.h"

namespace wick {

// A matrix for each batch and head. Strides count elements, and 0 broadcasts.
template <class T>
struct Heads {
  T* at(Index batch, Index head, Index row = 0, Index column = 0) const {
    return data + batch * batch_stride + head * head_stride + row * row_stride + column * column_stride;
  }

  T* data = nullptr;
  Index batch_stride = 0, head_stride = 0, row_stride = 0, column_stride = 0;
};

struct AttentionSizes {
  Index batches;
  Index heads;
  Index key_heads;  // Divides `heads`. Neighbouring heads share their keys and values.
  Index queries, keys;
  Index depth, value_depth;
};

// Keys that a mask hides may be skipped, so a NaN in one of them or in its value need not reach the output.
struct AttentionProblem {
  AttentionSizes sizes;
  Heads<const float> q, k, v;
  Heads<float> out;  // Its column stride must be 1.
  float scale = 1;
  // Masks have a row for each query and a column for each key. At most one of these two has data.
  Heads<const float> added;
  Heads<const uint8_t> allowed;
  // Query i sees only the keys up to i plus this.
  std::optional<Index> causal_offset;
  // What a query that sees no key gets: zeros, as from scaled_dot_product_attention, or NaN, as from softmax.
  bool zero_if_all_masked = true;
};

// The scratch that one thread needs for any attention up to these sizes: whole cache lines.
int64_t attention_scratch_floats(const AttentionSizes& sizes);

// `scratch` holds one thread's scratch for each of them.
void attend(Workers workers, const AttentionProblem& attention, float* scratch);

}  // namespace wick
