#include "kernels/attention/attention.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "kernels/attention/blocks.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/attention/attention.cc"
#include <hwy/foreach_target.h>

#include "kernels/attention/many_queries-inl.h"
#include "kernels/attention/single_query-inl.h"

#if HWY_ONCE
namespace wick {
namespace {

using namespace attention_internal;

// The most that is worth sharing one copy of the keys, unless that would leave threads without work.
Index queries_per_task(const AttentionSizes& sizes, int threads) {
  const Index wanted_tasks = threads > 1 ? 4 * threads : 1;
  const Index blocks = std::max(divide_up(sizes.queries, kQueryBlock), divide_up(wanted_tasks, sizes.heads));
  return round_up(divide_up(sizes.queries, blocks), panel_width());
}

// The end of the keys in a row that are not marked, or `least` if that is later.
Index end_of_unmarked(const uint8_t* truths, Index keys, bool marks_true, Index least) {
  const uint64_t all_marked = marks_true ? 0x0101010101010101 : 0;
  for (uint64_t word = 0; keys - 8 >= least; keys -= 8) {
    std::memcpy(&word, truths + keys - 8, sizeof(word));
    if (word != all_marked) break;
  }
  while (keys > least && (truths[keys - 1] != 0) == marks_true) --keys;
  return keys;
}

// Most of a cache is hidden from every query. One look at the mask then spares each task reading that part of it.
Index keys_in_use(const AttentionProblem& attention) {
  const AttentionSizes& sizes = attention.sizes;
  if (!attention.reads_a_cache || attention.masks.size() != 1 || sizes.keys == 0) return sizes.keys;
  const AttentionMask& mask = attention.masks[0];
  const bool marks_true = mask.source == Masking::kWhereTrue;
  if (mask.value != kHidden || !(marks_true || mask.source == Masking::kWhereFalse)) return sizes.keys;
  Index end = 1;
  const uint8_t* last = nullptr;
  for (Index head = 0; head < sizes.heads; ++head) {
    const MatrixOf<uint8_t> truths = mask.elements.of<uint8_t>(head);
    if (truths.column_stride != 1) return sizes.keys;
    if (std::exchange(last, truths.data) == truths.data) continue;
    for (Index query = sizes.queries; query-- > 0;)
      end = end_of_unmarked(truths.at(query, 0), sizes.keys, marks_true, end);
  }
  return end;
}

}  // namespace

int64_t attention_scratch_floats(const AttentionSizes& sizes, size_t masks) {
  return std::max(SingleQueryScratch(sizes, masks).size(),
                  sizes.queries < kLeastQueriesForBlocks ? 0 : BlockScratch(sizes, masks).size());
}

void attend(Workers workers, const AttentionProblem& attention, float* scratch) {
  AttentionProblem trimmed = attention;
  AttentionSizes& sizes = trimmed.sizes;
  if (sizes.heads == 0 || sizes.queries == 0 || sizes.value_depth == 0) return;
  sizes.keys = keys_in_use(attention);
  const bool single = sizes.queries < kLeastQueriesForBlocks;
  const auto run = single ? WICK_DISPATCH(attend_single_query) : WICK_DISPATCH(attend_many_queries);
  const Index group = sizes.group;
  const Index queries = single ? 1 : queries_per_task(sizes, workers.count());
  const Index query_parts = divide_up(sizes.queries, queries);
  const Index heads = single ? divide_up(group, divide_up(group, kFewRows)) : 1;
  const Index group_parts = divide_up(group, heads);

  const int64_t each = attention_scratch_floats(sizes, attention.masks.size());
  const double multiplications = static_cast<double>(sizes.keys) *
                                 static_cast<double>(sizes.depth + sizes.value_depth) *
                                 static_cast<double>(heads * queries + kFewRows);
  const auto cost = static_cast<Index>(std::min<double>(multiplications / 4, Workers::kMinTaskCost));
  const Index tasks = sizes.heads / group * group_parts * query_parts;
  workers.for_ranges(tasks, cost, [&](Index begin, Index end, int worker) {
    for (Index i = begin; i < end; ++i) {
      const Index first_query = i % query_parts * queries;
      const Index head_in_group = i / query_parts % group_parts * heads;
      const Task task{i / query_parts / group_parts * group + head_in_group, std::min(heads, group - head_in_group),
                      first_query, std::min(queries, sizes.queries - first_query)};
      run(trimmed, task, scratch + worker * each);
    }
  });
}

}  // namespace wick
#endif
