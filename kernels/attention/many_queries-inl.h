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
#include <cmath>
#include <limits>
#include <optional>

#include "kernels/attention/blocks.h"
#include "kernels/attention/mask-inl.h"
#include "kernels/attention/narrow_rows-inl.h"
#include "kernels/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wick::HWY_NAMESPACE {

using namespace attention_internal;

class QueryBlock {
 public:
  QueryBlock(const AttentionProblem& attention, const Task& task, float* scratch)
      : attention_(attention),
        sizes_(attention.sizes),
        task_(task),
        scratch_(scratch),
        layout_(sizes_, attention.masks.size()) {}

  void run() {
    start();
    const Index end = end_for(task_.first_query + task_.queries - 1);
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
    pack_panels(q_.transposed(), sizes_.depth, task_.queries, queries);
    const Floats scale = splat(attention_.scale);
    for (Index i = 0; i < sizes_.depth * lanes; i += kLanes) store(hn::Mul(load(queries + i), scale), queries + i);
    std::fill_n(scratch_ + layout_.sums, sizes_.value_depth * lanes, 0.F);
    std::fill_n(scratch_ + layout_.totals, lanes, 0.F);
    // A finite peak gives hidden keys the weight 0, where an infinite one would give NaN.
    std::fill_n(scratch_ + layout_.peaks, lanes, std::numeric_limits<float>::lowest());
  }

  // No score is beyond this either way. NaN if an element is not finite, since then every key counts.
  float score_limit() {
    if (attention_.reads_a_cache) return kHighestCachedScore;
    if (!score_limit_) {
      const float limit = largest_magnitude(q_, task_.queries, sizes_.depth) * std::abs(attention_.scale) *
                          largest_magnitude(k_.from(0), sizes_.keys, sizes_.depth) * static_cast<float>(sizes_.depth);
      score_limit_ =
          std::isfinite(limit + largest_magnitude(v_.from(0), sizes_.keys, sizes_.value_depth)) ? limit : NAN;
    }
    return *score_limit_;
  }

  // Asks for the limit only where that might matter.
  Index end_for(Index query) {
    return end_of_keys(attention_, query, 0) == sizes_.keys ? sizes_.keys
                                                            : end_of_keys(attention_, query, score_limit());
  }

  // Rows that are far apart evict each other from the cache, so a block that several panels read is copied.
  Matrix block_of(const StoredRows& rows, Index first, Index keys, Index depth, float* copy) const {
    if (rows.is_narrow()) {
      widen_rows(rows, first, keys, depth, copy);
      return {copy, depth};
    }
    const Matrix block = rows.from(first);
    if (task_.queries <= width_ || (block.row_stride == depth && block.column_stride == 1)) return block;
    kernels_.copy(block, keys, depth, copy, depth);
    return {copy, depth};
  }

  // The same cache line of each key or value in the next block. Successive turns take different lines.
  Matrix lines_ahead(Index next_key, Index turn) const {
    const Index column = std::min(turn / 2 * kLineFloats, turn % 2 == 0 ? sizes_.depth : sizes_.value_depth);
    const StoredRows& rows = turn % 2 == 0 ? k_ : v_;
    return rows.is_narrow() ? Matrix{scratch_, 0} : rows.from(next_key).from(0, column);
  }

  // One block of keys, as one panel meets it.
  struct Keys {
    Index first, count;
    Matrix k, v;  // Without data until some key is needed, as most of a cache never is.
    bool is_masked;
  };

  void add_keys(Index first_key, Index count) {
    Keys keys{.first = first_key, .count = count};
    for (Index first = 0; first < task_.queries; first += width_) {
      const Panel panel = panel_at(first);
      const Index end = std::min(count, end_for(panel.first_query + panel.queries - 1) - first_key);
      if (end <= 0) continue;
      keys.is_masked = write_masks(panel, first_key, end);
      const KeyRange first_taken = keys.is_masked ? trim(panel, {0, end}, kFaint) : KeyRange{0, end};
      add_range(panel, keys, first_taken);
      if (first_taken.size() == end || outweighs_faint_keys(panel)) continue;
      add_range(panel, keys, trim(panel, {0, first_taken.begin}, kHidden));
      add_range(panel, keys, trim(panel, {first_taken.end, end}, kHidden));
    }
  }

  void add_range(const Panel& panel, Keys& keys, KeyRange range) const {
    if (range.size() == 0) return;
    if (keys.k.data == nullptr) {
      keys.k = block_of(k_, keys.first, keys.count, sizes_.depth, scratch_ + layout_.keys);
      keys.v = block_of(v_, keys.first, keys.count, sizes_.value_depth, scratch_ + layout_.values);
    }
    float* scores = scratch_ + layout_.scores;
    multiply(keys.k.from(range.begin, 0), range.size(), sizes_.depth, panel.transposed, panel.lanes, scores, false);
    for (size_t i = 0; keys.is_masked && i < attention_.masks.size(); ++i) {
      edit(panel, i, range,
           [mask = Masking(attention_.masks[i])](Floats read, Floats x) HWY_ATTR { return apply_mask(mask, read, x); });
    }
    for (Index lane = 0; lane < panel.lanes; lane += kLanes) {
      const Index turn = (panel.first_query - task_.first_query + lane) / kLanes;
      weigh(panel, lane, scores + lane, range.size(), lines_ahead(keys.first + keys.count, turn));
    }
    if (keys.is_masked && mask_after_softmax(attention_) != nullptr) {
      edit(panel, attention_.masks.size() - 1, range,
           [](Floats read, Floats x) HWY_ATTR { return hn::IfThenElseZero(hn::Eq(read, splat(0)), x); });
    }
    multiply(keys.v.from(range.begin, 0).transposed(), sizes_.value_depth, range.size(), scores, panel.lanes,
             panel.sums, true);
  }

  void multiply(Matrix a, Index rows, Index depth, const float* b, Index lanes, float* c, bool accumulate) const {
    if (depth > 0) {
      kernels_.multiply({rows, lanes, depth, a, b, width_, 0, c, width_, accumulate ? c : nullptr, width_});
    } else if (!accumulate) {
      std::fill_n(c, rows * width_, 0.F);
    }
  }

  float* mask_at(size_t mask, Index key) const {
    return scratch_ + layout_.masks + (static_cast<Index>(mask) * layout_.block + key) * width_;
  }

  // Lays the masks out like the scores. Returns false, and writes nothing, if they leave these keys alone.
  bool write_masks(const Panel& panel, Index first_key, Index keys) const {
    const auto is_idle = [&](const Masking& mask) {
      return mask.source == Masking::kWhereFuture && panel.first_query + mask.offset + 1 >= first_key + keys;
    };
    if (std::all_of(attention_.masks.begin(), attention_.masks.end(), is_idle)) return false;
    for (size_t i = 0; i < attention_.masks.size(); ++i) {
      const Matrix read = read_mask(attention_.masks[i], task_.first_head,
                                    {panel.first_query, panel.queries, first_key, keys}, scratch_ + layout_.mask_rows);
      kernels_.copy(read.transposed(), keys, panel.queries, mask_at(i, 0), width_);
      // Spare lanes do as the last query does.
      for (Index key = 0; key < keys && panel.queries < panel.lanes; ++key)
        std::fill(mask_at(i, key) + panel.queries, mask_at(i, key) + panel.lanes, mask_at(i, key)[panel.queries - 1]);
    }
    return true;
  }

  template <class Edit>
  HWY_INLINE void edit(const Panel& panel, size_t mask, KeyRange range, Edit change) const {
    const Index width = width_;
    const Index lanes = panel.lanes;
    const float* read = mask_at(mask, range.begin);
    float* scores = scratch_ + layout_.scores;
    for (Index left = range.size(); left > 0; --left, read += width, scores += width) {
      for (Index lane = 0; lane < lanes; lane += kLanes)
        store(change(load(read + lane), load(scores + lane)), scores + lane);
    }
  }

  // Whether the masks bring any score up to `highest` down to `level`, for every query.
  bool is_at_most(const Panel& panel, Index key, float highest, float level) const {
    for (Index lane = 0; lane < panel.lanes; lane += kLanes) {
      Floats scores = splat(highest);
      for (size_t i = 0; i < attention_.masks.size(); ++i)
        scores = apply_mask(attention_.masks[i], load(mask_at(i, key) + lane), scores);
      if (!hn::AllTrue(FloatTag(), hn::Le(scores, splat(level)))) return false;
    }
    return true;
  }

  // Drops the keys at either end whose scores are sure to be at most `level`.
  KeyRange trim(const Panel& panel, KeyRange range, float level) {
    if (range.size() == 0 || !(is_at_most(panel, range.begin, 0, level) || is_at_most(panel, range.end - 1, 0, level)))
      return range;
    const float highest = score_limit();
    if (std::isnan(highest)) return range;
    while (range.size() > 0 && is_at_most(panel, range.end - 1, highest, level)) --range.end;
    while (range.size() > 0 && is_at_most(panel, range.begin, highest, level)) ++range.begin;
    return range;
  }

  static bool outweighs_faint_keys(const Panel& panel) {
    return std::all_of(panel.peaks, panel.peaks + panel.queries, [](float peak) { return peak > kFaint + kUnderflow; });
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
    for (Index i = 0; i < panel.queries; ++i)
      panel.totals[i] = normalizer(attention_, task_.first_head, panel.first_query + i, panel.totals[i]);
    for (Index lane = 0; lane < panel.lanes; lane += kLanes) scale_sums(panel, lane, load(panel.totals + lane));
    const Matrix out = attention_.out.of(task_.first_head).from(panel.first_query, 0);
    kernels_.copy({panel.sums, 1, width_}, panel.queries, sizes_.value_depth, const_cast<float*>(out.data),
                  out.row_stride);
  }

  const AttentionProblem& attention_;
  const AttentionSizes& sizes_;
  const Task& task_;
  float* scratch_;
  BlockScratch layout_;
  Matrix q_ = attention_.q.of(task_.first_head).from(task_.first_query, 0);
  StoredRows k_{attention_.k, task_.first_head};
  StoredRows v_{attention_.v, task_.first_head};
  std::optional<float> score_limit_;
  const TileKernels& kernels_ = tile_kernels();
  Index width_ = kernels_.panel_width;
};

inline void attend_many_queries(const AttentionProblem& attention, const Task& task, float* scratch) {
  QueryBlock(attention, task, scratch).run();
}

}  // namespace wick::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
