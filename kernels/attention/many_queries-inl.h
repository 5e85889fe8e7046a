// Attention for a block of queries, with a softmax that is brought up to date after each block of keys.
//
// Everything is transposed, so that each query has a lane of its own: scores' = K Q', and sums' += V' weights'. Keys
// and values are then the operand that needs no packing, the scores come out packed, and the softmax never crosses
// lanes.
#if defined(WICK_ATTENTION_MANY_QUERIES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WICK_ATTENTION_MANY_QUERIES_INL_H
#undef WICK_ATTENTION_MANY_QUERIES_INL_H
#else
#define WICK_ATTENTION_MANY_QUERIES_INL_H
#endif

#include <algorithm>
#include <limits>

#include "kernels/attention/blocks.h"
#include "kernels/attention/mask-inl.h"
#include "kernels/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wick::HWY_NAMESPACE {

using namespace attention_internal;

class QueryBlock {
 public:
  QueryBlock(const AttentionProblem& attention, const Task& task, float* scratch)
      : attention_(attention), sizes_(attention.sizes), task_(task), scratch_(scratch), layout_(sizes_) {}

  void run() {
    start();
    const Index end = end_of_keys(attention_, task_.first_query + task_.queries - 1);
    for (Index first_key = 0, count = 0; first_key < end; first_key += count) {
      const Index left = end - first_key;
      count = std::min(left, round_up(divide_up(left, divide_up(left, kKeyBlock)), kTileRows));
      add_keys(first_key, count);
    }
    for (Index first = 0; first < task_.queries; first += width_) write_output(panel_at(first));
  }

 private:
  // As many queries as a tile is wide. Each array has one row for each of its items, and a lane for each query.
  struct Panel {
    Index first_query, queries;
    Index lanes;  // The queries, rounded up to whole vectors.
    float* transposed;
    float* sums;    // Of values times weights.
    float* peaks;   // The highest score so far, to which the weights are relative.
    float* totals;  // Of the weights.
  };

  Panel panel_at(Index first) const {
    const Index queries = std::min(width_, task_.queries - first);
    return {task_.first_query + first,
            queries,
            round_up(queries, kLanes),
            scratch_ + layout_.queries + first * sizes_.depth,
            scratch_ + layout_.sums + first * sizes_.value_depth,
            scratch_ + layout_.peaks + first,
            scratch_ + layout_.totals + first};
  }

  void start() const {
    const Index lanes = round_up(task_.queries, width_);
    float* queries = scratch_ + layout_.queries;
    const Matrix q = matrix_of(attention_.q, task_.batch, task_.first_head).from(task_.first_query, 0);
    pack_panels(q.transposed(), sizes_.depth, task_.queries, queries);
    const Floats scale = splat(attention_.scale);
    for (Index i = 0; i < sizes_.depth * lanes; i += kLanes) store(hn::Mul(load(queries + i), scale), queries + i);
    std::fill_n(scratch_ + layout_.sums, sizes_.value_depth * lanes, 0.F);
    std::fill_n(scratch_ + layout_.totals, lanes, 0.F);
    // A finite peak gives hidden keys the weight 0, where an infinite one would give NaN.
    std::fill_n(scratch_ + layout_.peaks, lanes, std::numeric_limits<float>::lowest());
  }

  // Rows that are far apart evict each other from the cache, so a block that several panels read is copied.
  Matrix block_of(const Heads<const float>& heads, Index first_key, Index keys, Index depth, float* copy) const {
    const Matrix block = matrix_of(heads, task_.batch, key_head_).from(first_key, 0);
    if (task_.queries <= width_ || (block.row_stride == depth && block.column_stride == 1)) return block;
    kernels_.copy(block, keys, depth, copy, depth);
    return {copy, depth};
  }

  // The same cache line of each key or value in the next block. Successive turns take different lines.
  Matrix lines_ahead(Index next_key, Index turn) const {
    const Heads<const float>& heads = turn % 2 == 0 ? attention_.k : attention_.v;
    const Index column = std::min(turn / 2 * kLineFloats, turn % 2 == 0 ? sizes_.depth : sizes_.value_depth);
    return matrix_of(heads, task_.batch, key_head_).from(next_key, column);
  }

  void add_keys(Index first_key, Index count) const {
    const Matrix k = block_of(attention_.k, first_key, count, sizes_.depth, scratch_ + layout_.keys);
    const Matrix v = block_of(attention_.v, first_key, count, sizes_.value_depth, scratch_ + layout_.values);
    for (Index first = 0; first < task_.queries; first += width_) {
      const Panel panel = panel_at(first);
      float* scores = scratch_ + layout_.scores;
      Index begin = 0;
      Index end = std::min(count, end_of_keys(attention_, panel.first_query + panel.queries - 1) - first_key);
      if (end <= 0) continue;
      const bool masked = write_mask(panel, first_key, end, scores);
      while (masked && end > 0 && is_hidden(panel, scores + (end - 1) * width_)) --end;
      if (end == 0) continue;
      while (masked && is_hidden(panel, scores + begin * width_)) ++begin;

      scores += begin * width_;
      const Index keys = end - begin;
      multiply(k.from(begin, 0), keys, sizes_.depth, panel.transposed, panel.lanes, scores, masked);
      for (Index lane = 0; lane < panel.lanes; lane += kLanes) {
        weigh(panel, lane, scores + lane, keys, lines_ahead(first_key + count, (first + lane) / kLanes));
      }
      multiply(v.from(begin, 0).transposed(), sizes_.value_depth, keys, scores, panel.lanes, panel.sums, true);
    }
  }

  void multiply(Matrix a, Index rows, Index depth, const float* b, Index lanes, float* c, bool accumulate) const {
    if (depth > 0) {
      kernels_.multiply({rows, lanes, depth, a, b, width_, 0, c, width_, accumulate ? c : nullptr, width_});
    } else if (!accumulate) {
      std::fill_n(c, rows * width_, 0.F);
    }
  }

  // Starts the scores at what the masks add to them. Returns false, and writes nothing, if no mask applies.
  bool write_mask(const Panel& panel, Index first_key, Index keys, float* scores) const {
    static constexpr float kNothing = 0;
    const bool on_diagonal = end_of_keys(attention_, panel.first_query) < first_key + keys;
    Matrix mask{&kNothing, 0, 0};
    if (attention_.added.data != nullptr) {
      mask = matrix_of(attention_.added, task_.batch, task_.first_head).from(panel.first_query, first_key);
    } else if (const auto& allowed = attention_.allowed; allowed.data != nullptr) {
      float* converted = scratch_ + layout_.mask;
      const uint8_t* first = allowed.at(task_.batch, task_.first_head, panel.first_query, first_key);
      const bool one_row = repeats_first_row(first, allowed.row_stride, allowed.column_stride, panel.queries, keys);
      mask = {converted, one_row ? 0 : keys};
      for (Index i = 0; i < (one_row ? 1 : panel.queries); ++i) {
        convert_mask(first + i * allowed.row_stride, allowed.column_stride, keys, converted + i * keys);
      }
    } else if (!on_diagonal) {
      return false;
    }
    for (Index key = 0; key < keys && panel.queries < panel.lanes; ++key) {
      store(splat(kHidden), scores + key * width_ + panel.lanes - kLanes);
    }
    kernels_.copy(mask.transposed(), keys, panel.queries, scores, width_);
    for (Index i = 0; i < panel.queries && on_diagonal; ++i) {
      const Index seen = std::max<Index>(end_of_keys(attention_, panel.first_query + i) - first_key, 0);
      for (Index key = seen; key < keys; ++key) scores[key * width_ + i] = kHidden;
    }
    return true;
  }

  // Whether a key's row of the mask leaves it without weight for every query.
  static bool is_hidden(const Panel& panel, const float* mask) {
    for (Index lane = 0; lane < panel.lanes; lane += kLanes) {
      const auto has_fair_score = hn::Gt(load(panel.peaks + lane), splat(kFairScore));
      const Floats limit = hn::IfThenElse(has_fair_score, splat(kAsGoodAsHidden), splat(kHidden));
      if (!hn::AllTrue(FloatTag(), hn::Le(load(mask + lane), limit))) return false;
    }
    return true;
  }

  // Turns one vector's scores into weights, and scales what came before to the new peak. A NaN spoils the total.
  // This leaves the memory system idle, so it also prefetches.
  void weigh(const Panel& panel, Index lane, float* scores, Index keys, Matrix ahead) const {
    const Index width = width_;
    const Floats old_peak = load(panel.peaks + lane);
    Floats even = old_peak;
    Floats odd = load(scores + (keys - 1) * width);
    for (Index key = 0; key + 1 < keys; key += 2) {
      even = hn::Max(even, load(scores + key * width));
      odd = hn::Max(odd, load(scores + (key + 1) * width));
    }
    const Floats peak = hn::Max(even, odd);

    Floats total = splat(0);
    for (Index key = 0; key < keys; ++key) {
      __builtin_prefetch(ahead.at(key, 0), 0, 2);
      const Floats weight = vector_exp_nonpositive(hn::Sub(load(scores + key * width), peak));
      store(weight, scores + key * width);
      total = hn::Add(total, weight);
    }

    const Floats shrink = vector_exp_nonpositive(hn::Sub(old_peak, peak));
    store(hn::MulAdd(load(panel.totals + lane), shrink, total), panel.totals + lane);
    store(peak, panel.peaks + lane);
    if (!hn::AllTrue(FloatTag(), hn::Eq(peak, old_peak))) scale_sums(panel, lane, shrink);
  }

  HWY_INLINE void scale_sums(const Panel& panel, Index lane, Floats factor) const {
    const Index width = width_;
    float* sum = panel.sums + lane;
    for (Index left = sizes_.value_depth; left > 0; --left, sum += width) store(hn::Mul(load(sum), factor), sum);
  }

  void write_output(const Panel& panel) const {
    for (Index i = 0; i < panel.queries; ++i) panel.totals[i] = normalizer(attention_, panel.totals[i]);
    for (Index lane = 0; lane < panel.lanes; lane += kLanes) scale_sums(panel, lane, load(panel.totals + lane));
    kernels_.copy({panel.sums, 1, width_}, panel.queries, sizes_.value_depth,
                  attention_.out.at(task_.batch, task_.first_head, panel.first_query), attention_.out.row_stride);
  }

  const AttentionProblem& attention_;
  const AttentionSizes& sizes_;
  const Task& task_;
  float* scratch_;
  BlockScratch layout_;
  Index key_head_ = key_head_of(sizes_, task_.first_head);
  const TileKernels& kernels_ = tile_kernels();
  Index width_ = kernels_.panel_width;
};

inline void attend_many_queries(const AttentionProblem& attention, const Task& task, float* scratch) {
  QueryBlock(attention, task, scratch).run();
}

}  // namespace wick::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
