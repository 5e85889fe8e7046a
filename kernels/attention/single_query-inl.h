// Attention for one query, as in decoding. Heads that share keys go together, so that the cache is read only once.
#if defined(WICK_ATTENTION_SINGLE_QUERY_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WICK_ATTENTION_SINGLE_QUERY_INL_H
#undef WICK_ATTENTION_SINGLE_QUERY_INL_H
#else
#define WICK_ATTENTION_SINGLE_QUERY_INL_H
#endif

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/attention/blocks.h"
#include "kernels/attention/mask-inl.h"
#include "kernels/attention/narrow_rows-inl.h"
#include "kernels/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wick::HWY_NAMESPACE {

using namespace attention_internal;

// Missing lanes are hidden keys.
HWY_INLINE Floats load_scores(const float* scores, Index count) {
  return count >= kLanes ? load(scores) : hn::LoadNOr(splat(kHidden), FloatTag(), scores, static_cast<size_t>(count));
}

// Never infinite below, which would turn the weights of hidden keys into NaN.
inline float peak_of(const float* scores, Index count) {
  Floats peak = splat(std::numeric_limits<float>::lowest());
  for (Index i = 0; i < count; i += kLanes) peak = hn::Max(peak, load_scores(scores + i, count - i));
  return hn::ReduceMax(FloatTag(), peak);
}

// Returns the total of the weights.
inline float turn_into_weights(float* scores, Index count, float peak) {
  Floats total = splat(0);
  for (Index i = 0; i < count; i += kLanes) {
    const Floats weight = vector_exp_nonpositive(hn::Sub(load_scores(scores + i, count - i), splat(peak)));
    store(weight, scores + i, count - i);
    total = hn::Add(total, weight);
  }
  return hn::ReduceSum(FloatTag(), total);
}

class SingleQuery {
 public:
  SingleQuery(const AttentionProblem& attention, const Task& task, float* scratch)
      : attention_(attention),
        sizes_(attention.sizes),
        task_(task),
        scratch_(scratch),
        layout_(sizes_, attention.masks.size()) {}

  void run() {
    const Index end = end_of_keys(attention_, task_.first_query, attention_.reads_a_cache ? kHighestCachedScore : NAN);
    read_operands(end);
    KeyRange range = trim({0, end}, kFaint);
    if (!score(range) && range.size() < end) score(range = trim({0, end}, kHidden));

    float factors[kFewRows];
    for (Index row = 0; row < task_.heads; ++row) {
      float* weights = scratch_ + layout_.scores + row * range.size();
      const float total = turn_into_weights(weights, range.size(), peaks_[row]);
      factors[row] = normalizer(attention_, task_.first_head + row, task_.first_query, total);
      v_.scale(range.begin, range.size(), weights);
      if (mask_after_softmax(attention_) == nullptr) continue;
      const float* marks = masks_[attention_.masks.size() - 1][row] + range.begin;
      for (Index key = 0; key < range.size(); ++key) weights[key] = marks[key] != 0 ? 0 : weights[key];
    }
    float* sums = scratch_ + layout_.sums;
    const Matrix weights{scratch_ + layout_.scores, range.size()};
    if (v_.is_narrow()) {
      weigh_rows(v_, range, sizes_.value_depth, weights, task_.heads, sums);
    } else {
      multiply(weights, v_.from(range.begin), range.size(), sizes_.value_depth, 1, sums);
    }
    for (Index row = 0; row < task_.heads; ++row, sums += sizes_.value_depth) {
      auto* out = const_cast<float*>(attention_.out.of(task_.first_head + row).at(task_.first_query, 0));
      for (Index i = 0; i < sizes_.value_depth; ++i) out[i] = sums[i] * factors[row];
    }
  }

 private:
  void read_operands(Index keys) {
    const auto copy_row = [](Matrix from, Index count, float* to) { tile_kernels().copy(from, 1, count, to, count); };
    for (Index row = 0; row < task_.heads; ++row) {
      const Index head = task_.first_head + row;
      copy_row(attention_.q.of(head).from(task_.first_query, 0), sizes_.depth,
               scratch_ + layout_.queries + row * sizes_.depth);
      for (size_t i = 0; i < attention_.masks.size(); ++i) {
        const AttentionMask& mask = attention_.masks[i];
        if (row > 0 && (mask.source == Masking::kWhereFuture ||
                        mask.elements.of<uint8_t>(head).data == mask.elements.of<uint8_t>(task_.first_head).data)) {
          masks_[i][row] = masks_[i][0];
          continue;
        }
        float* spare = scratch_ + layout_.masks + (static_cast<Index>(i) * task_.heads + row) * keys;
        const Matrix read = read_mask(mask, head, {task_.first_query, 1, 0, keys}, spare);
        if (read.column_stride != 1) copy_row(read, keys, spare);
        masks_[i][row] = read.column_stride == 1 ? read.data : spare;
      }
    }
  }

  HWY_INLINE Floats masked(Floats scores, Index row, Index key, Index count) const {
    for (size_t i = 0; i < attention_.masks.size(); ++i)
      scores = apply_mask(attention_.masks[i], load(masks_[i][row] + key, count), scores);
    return scores;
  }

  // Drops the keys at either end of a cache whose scores are sure to be at most `level`.
  KeyRange trim(KeyRange range, float level) const {
    const auto are_at_most = [&](Index key, Index count) HWY_ATTR {
      for (Index row = 0; row < task_.heads; ++row) {
        const auto is_low = hn::Le(masked(splat(kHighestCachedScore), row, key, count), splat(level));
        if (!hn::AllFalse(FloatTag(), hn::AndNot(is_low, hn::FirstN(FloatTag(), static_cast<size_t>(count)))))
          return false;
      }
      return true;
    };
    if (!attention_.reads_a_cache) return range;
    for (const Index count : {kLanes, Index{1}}) {
      while (range.size() >= count && are_at_most(range.end - count, count)) range.end -= count;
      while (range.size() >= count && are_at_most(range.begin, count)) range.begin += count;
    }
    return range;
  }

  // Returns whether these keys leave faint ones no weight.
  bool score(KeyRange range) {
    const Index keys = range.size();
    float* scores = scratch_ + layout_.scores;
    const Matrix queries{scratch_ + layout_.queries, sizes_.depth};
    if (k_.is_narrow()) {
      score_rows(k_, range, sizes_.depth, queries, task_.heads, attention_.scale, scores);
    } else {
      multiply(queries, k_.from(range.begin).transposed(), sizes_.depth, keys, attention_.scale, scores);
    }
    for (Index row = 0; row < task_.heads; ++row, scores += keys) {
      k_.scale(range.begin, keys, scores);
      for (Index i = 0; i < keys && !attention_.masks.empty(); i += kLanes)
        store(masked(load(scores + i, keys - i), row, range.begin + i, keys - i), scores + i, keys - i);
      peaks_[row] = peak_of(scores, keys);
    }
    return std::all_of(peaks_, peaks_ + task_.heads, [](float peak) { return peak > kFaint + kUnderflow; });
  }

  void multiply(Matrix a, Matrix b, Index depth, Index columns, float scale, float* c) const {
    gemm({.rows = task_.heads,
          .columns = columns,
          .depth = depth,
          .a = a,
          .b = b,
          .c = c,
          .c_stride = columns,
          .epilogue = {.scale = scale}},
         scratch_ + layout_.product);
  }

  const AttentionProblem& attention_;
  const AttentionSizes& sizes_;
  const Task& task_;
  float* scratch_;
  SingleQueryScratch layout_;
  StoredRows k_{attention_.k, task_.first_head};
  StoredRows v_{attention_.v, task_.first_head};
  const float* masks_[kMostMasks][kFewRows] = {};  // For each head, the mask's row as read_mask() gives it.
  float peaks_[kFewRows] = {};
};

inline void attend_single_query(const AttentionProblem& attention, const Task& task, float* scratch) {
  SingleQuery(attention, task, scratch).run();
}

}  // namespace wick::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
