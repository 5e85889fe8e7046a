// How attention is cut into tasks, and where each task keeps its data. Private to this folder.
#pragma once

#include <algorithm>
#include <limits>

#include "kernels/attention/attention.h"
#include "kernels/gemm/gemm.h"
#include "kernels/gemm/tiles.h"

namespace wick::attention_internal {

inline constexpr Index kKeyBlock = 32 * kTileRows;
inline constexpr Index kQueryBlock = 384;
// Fewer queries than this would leave most lanes of a vector empty, so they go one by one.
inline constexpr Index kLeastQueriesForBlocks = 4;

inline constexpr float kHidden = -std::numeric_limits<float>::infinity();
// Many models hide a key by adding the lowest finite float. That gives it no weight if another key has a fair score.
inline constexpr float kAsGoodAsHidden = -1e30F;
inline constexpr float kFairScore = -1e20F;

// Queries of one head, or one query of heads that share their keys.
struct Task {
  Index batch;
  Index first_head, heads;
  Index first_query, queries;
};

template <class T>
Matrix matrix_of(const Heads<T>& heads, Index batch, Index head) {
  return {heads.at(batch, head), heads.row_stride, heads.column_stride};
}

inline Index key_head_of(const AttentionSizes& sizes, Index head) { return head / (sizes.heads / sizes.key_heads); }

// The end of the keys that causality lets a query see.
inline Index end_of_keys(const AttentionProblem& attention, Index query) {
  if (!attention.causal_offset) return attention.sizes.keys;
  return std::clamp<Index>(query + *attention.causal_offset + 1, 0, attention.sizes.keys);
}

// What turns a query's sum of weighted values into its output.
inline float normalizer(const AttentionProblem& attention, float total_weight) {
  if (total_weight != 0) return 1 / total_weight;
  return attention.zero_if_all_masked ? 0 : std::numeric_limits<float>::quiet_NaN();
}

// Offsets into a thread's scratch, in floats.
class ScratchLayout {
 public:
  int64_t size() const { return size_; }

 protected:
  int64_t reserve(int64_t rows, int64_t columns) {
    const int64_t offset = size_;
    size_ += (rows * columns + kLineFloats - 1) / kLineFloats * kLineFloats;
    return offset;
  }

 private:
  int64_t size_ = 0;
};

struct BlockScratch : ScratchLayout {
  explicit BlockScratch(const AttentionSizes& sizes) : sizes(sizes) {}

  const AttentionSizes& sizes;
  Index lanes = round_up(std::min(sizes.queries, kQueryBlock), kWidestPanel);
  Index block = std::min(sizes.keys, kKeyBlock);
  int64_t queries = reserve(sizes.depth, lanes);
  int64_t sums = reserve(sizes.value_depth, lanes);
  int64_t peaks = reserve(1, lanes);
  int64_t totals = reserve(1, lanes);
  int64_t keys = reserve(block, sizes.depth);
  int64_t values = reserve(block, sizes.value_depth);
  int64_t scores = reserve(block, kWidestPanel);
  int64_t mask = reserve(kWidestPanel, block);
};

struct SingleQueryScratch : ScratchLayout {
  explicit SingleQueryScratch(const AttentionSizes& sizes) : sizes(sizes) {}

  const AttentionSizes& sizes;
  int64_t scores = reserve(std::min(sizes.heads, kFewRows), sizes.keys);
  int64_t mask = reserve(std::min(sizes.heads, kFewRows), sizes.keys);
  int64_t product = reserve(
      1, std::max(gemm_scratch_floats(sizes.depth, sizes.keys), gemm_scratch_floats(sizes.keys, sizes.value_depth)));
};

}  // namespace wick::attention_internal
