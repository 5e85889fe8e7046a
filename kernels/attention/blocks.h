// How attention is cut into tasks, and where each task keeps its data. Private to this folder.
#pragma once

#include <algorithm>
#include <cmath>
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
// A score that is this far below its row's highest has a weight of exactly 0.
inline constexpr float kUnderflow = 104;
// Keys whose scores are this low are put off, since others nearly always leave them no weight.
inline constexpr float kFaint = -1000;
// What the scores of a cache are taken to stay below.
inline constexpr float kHighestCachedScore = 1e20F;

// Queries of one head, or one query of heads that share their keys.
struct Task {
  Index first_head, heads;
  Index first_query, queries;
};

struct KeyRange {
  Index size() const { return end - begin; }

  Index begin, end;
};

// The keys or the values of one head.
struct StoredRows {
  StoredRows(const StoredHeads& heads, Index head)
      : format(heads.format), scales(heads.scales.data != nullptr ? heads.scales.of(head) : Matrix()) {
    const MatrixOf<std::byte> elements = heads.of<std::byte>(head);
    const auto* first = static_cast<const std::byte*>(heads.data);
    bytes = {first + (elements.data - first) * size_of(format), elements.row_stride, elements.column_stride};
  }

  bool is_narrow() const { return format != moves::Format::kFloat32; }
  template <class T = float>
  MatrixOf<T> from(Index row) const {
    return MatrixOf<T>{reinterpret_cast<const T*>(bytes.data), bytes.row_stride, bytes.column_stride}.from(row, 0);
  }
  const std::byte* address(Index row) const { return bytes.data + row * bytes.row_stride * size_of(format); }

  // Multiplies x[i] by the scale of row first + i.
  void scale(Index first, Index count, float* x) const {
    for (Index i = 0; i < count && scales.data != nullptr; ++i) x[i] *= *scales.at(first + i, 0);
  }

  moves::Format format;
  Matrix scales;
  MatrixOf<std::byte> bytes;  // Its strides count elements.
};

inline bool marks_every_key(const AttentionMask& mask, Index keys, Index head, Index query) {
  if (mask.source == Masking::kWhereFuture) return query + mask.offset < 0;
  const MatrixOf<uint8_t> truths = mask.elements.of<uint8_t>(head);
  for (Index key = 0; key < keys; ++key) {
    if ((*truths.at(query, key) != 0) != (mask.source == Masking::kWhereTrue)) return false;
  }
  return true;
}

// What turns a query's sum of weighted values into its output.
inline float normalizer(const AttentionProblem& attention, Index head, Index query, float total_weight) {
  if (total_weight != 0) return 1 / total_weight;
  const Index keys = attention.sizes.keys;
  const bool is_zeroed = !attention.masks.empty() && attention.masks.back().zeroes_weights &&
                         marks_every_key(attention.masks.back(), keys, head, query);
  return attention.zero_if_all_masked || keys == 0 || is_zeroed ? 0 : std::numeric_limits<float>::quiet_NaN();
}

// The keys up to which `query` and those before it need to look, if no score is beyond `limit` either way.
inline Index end_of_keys(const AttentionProblem& attention, Index query, float limit) {
  if (attention.masks.size() != 1) return attention.sizes.keys;
  const Masking& mask = attention.masks[0];
  const float future = mask.replaces && !std::isnan(limit) ? mask.value : limit + mask.value;
  const bool has_no_weight = future == kHidden || (mask.offset >= 0 && future + kUnderflow < -limit);
  if (mask.source != Masking::kWhereFuture || !has_no_weight) return attention.sizes.keys;
  return std::clamp<Index>(query + mask.offset + 1, 0, attention.sizes.keys);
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
  BlockScratch(const AttentionSizes& sizes, size_t masks) : sizes(sizes), mask_count(static_cast<Index>(masks)) {}

  const AttentionSizes& sizes;
  Index mask_count;
  Index lanes = round_up(std::min(sizes.queries, kQueryBlock), kWidestPanel);
  Index block = std::min(sizes.keys, kKeyBlock);
  int64_t queries = reserve(sizes.depth, lanes);
  int64_t sums = reserve(sizes.value_depth, lanes);
  int64_t peaks = reserve(1, lanes);
  int64_t totals = reserve(1, lanes);
  int64_t keys = reserve(block, sizes.depth);
  int64_t values = reserve(block, sizes.value_depth);
  int64_t scores = reserve(block, kWidestPanel);
  int64_t masks = reserve(mask_count * block, kWidestPanel);
  int64_t mask_rows = reserve(std::min<Index>(mask_count, 1) * kWidestPanel, block);
};

struct SingleQueryScratch : ScratchLayout {
  SingleQueryScratch(const AttentionSizes& sizes, size_t masks) : sizes(sizes), mask_count(static_cast<Index>(masks)) {}

  const AttentionSizes& sizes;
  Index mask_count;
  Index heads = std::min(sizes.heads, kFewRows);
  int64_t queries = reserve(heads, sizes.depth);
  int64_t scores = reserve(heads, sizes.keys);
  int64_t masks = reserve(mask_count * heads, sizes.keys);
  int64_t sums = reserve(heads, sizes.value_depth);
  int64_t product = reserve(
      1, std::max(gemm_scratch_floats(sizes.depth, sizes.keys), gemm_scratch_floats(sizes.keys, sizes.value_depth)));
};

}  // namespace wick::attention_internal
