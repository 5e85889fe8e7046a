// Attention for one query, as in decoding. Heads that share keys go together, so that the cache is read only once.
#if defined(WICK_ATTENTION_SINGLE_QUERY_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WICK_ATTENTION_SINGLE_QUERY_INL_H
#undef WICK_ATTENTION_SINGLE_QUERY_INL_H
#else
#define WICK_ATTENTION_SINGLE_QUERY_INL_H
#endif

#include <algorithm>
#include <limits>

#include "kernels/attention/blocks.h"
#include "kernels/attention/mask-inl.h"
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
inline float turn_into_weights(float* scores, Index count) {
  const Floats peak = splat(peak_of(scores, count));
  Floats total = splat(0);
  for (Index i = 0; i < count; i += kLanes) {
    const Floats weight = vector_exp_nonpositive(hn::Sub(load_scores(scores + i, count - i), peak));
    store(weight, scores + i, count - i);
    total = hn::Add(total, weight);
  }
  return hn::ReduceSum(FloatTag(), total);
}

struct KeyRange {
  Index begin, end;
};

// Writes the mask as an additive one with a row for each head, and gives the keys outside which it hides all.
inline KeyRange read_mask(const AttentionProblem& attention, const Task& task, Index keys, Index rows, float* mask) {
  KeyRange seen{keys, 0};
  for (Index row = 0; row < rows; ++row, mask += keys) {
    const Index head = task.first_head + row;
    if (attention.added.data != nullptr) {
      tile_kernels().copy(matrix_of(attention.added, task.batch, head).from(task.first_query, 0), 1, keys, mask, keys);
    } else {
      const auto& allowed = attention.allowed;
      convert_mask(allowed.at(task.batch, head, task.first_query), allowed.column_stride, keys, mask);
    }
    const float limit = peak_of(mask, keys) > kFairScore ? kAsGoodAsHidden : kHidden;
    Index begin = 0;
    Index end = keys;
    while (end >= kLanes && hn::AllTrue(FloatTag(), hn::Le(load(mask + end - kLanes), splat(limit)))) end -= kLanes;
    while (end > 0 && mask[end - 1] <= limit) --end;
    while (begin < end && mask[begin] <= limit) ++begin;
    seen = {std::min(seen.begin, begin), std::max(seen.end, end)};
  }
  return seen;
}

inline void attend_single_query(const AttentionProblem& attention, const Task& task, float* scratch) {
  const AttentionSizes& sizes = attention.sizes;
  const SingleQueryScratch layout(sizes);
  const Index key_head = key_head_of(sizes, task.first_head);
  KeyRange seen{0, end_of_keys(attention, task.first_query)};
  Matrix mask;
  if (attention.added.data != nullptr || attention.allowed.data != nullptr) {
    const bool shared =
        (attention.added.data != nullptr ? attention.added.head_stride : attention.allowed.head_stride) == 0;
    mask = {scratch + layout.mask, shared ? 0 : seen.end};
    seen = read_mask(attention, task, seen.end, shared ? 1 : task.heads, scratch + layout.mask);
    mask = mask.from(0, seen.begin);
  }

  const Index keys = seen.end - seen.begin;
  float* scores = scratch + layout.scores;
  const auto& q = attention.q;
  gemm({.rows = task.heads,
        .columns = keys,
        .depth = sizes.depth,
        .a = {q.at(task.batch, task.first_head, task.first_query), q.head_stride, q.column_stride},
        .b = matrix_of(attention.k, task.batch, key_head).from(seen.begin, 0).transposed(),
        .c = scores,
        .c_stride = keys,
        .epilogue = {.scale = attention.scale, .bias = mask}},
       scratch + layout.product);

  float factors[kFewRows];
  for (Index i = 0; i < task.heads; ++i) factors[i] = normalizer(attention, turn_into_weights(scores + i * keys, keys));
  float* out = attention.out.at(task.batch, task.first_head, task.first_query);
  gemm({.rows = task.heads,
        .columns = sizes.value_depth,
        .depth = keys,
        .a = {scores, keys},
        .b = matrix_of(attention.v, task.batch, key_head).from(seen.begin, 0),
        .c = out,
        .c_stride = attention.out.head_stride},
       scratch + layout.product);
  for (Index i = 0; i < task.heads; ++i, out += attention.out.head_stride) {
    for (Index j = 0; j < sizes.value_depth; ++j) out[j] *= factors[i];
  }
}

}  // namespace wick::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
