#include "kernels/attention/attention.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "kernels/gemm/test_data.h"
#include "kernels/simd/every_level.h"

namespace wick {
namespace {

using Limits = std::numeric_limits<float>;

enum class Mask { kNone, kBoolean, kBias, kInfinite, kLowest };

Heads<const float> random_heads(TestData& data, Index batches, Index heads, Index rows, Index columns) {
  const float* values = data.random(batches * heads * rows * columns);
  const Heads<const float> layouts[] = {{values, heads * rows * columns, rows * columns, columns, 1},
                                        {values, heads * rows * columns, columns, heads * columns, 1},
                                        {values, heads * rows * columns, rows * columns, 1, rows}};
  return layouts[data.below(3)];
}

std::vector<double> exact_row(const AttentionProblem& a, Index batch, Index head, Index query) {
  const Index key_head = head / (a.sizes.heads / a.sizes.key_heads);
  std::vector<double> scores(a.sizes.keys);
  double peak = -Limits::infinity();
  for (Index key = 0; key < a.sizes.keys; ++key) {
    double& score = scores[key];
    for (Index i = 0; i < a.sizes.depth; ++i) {
      score += double{*a.q.at(batch, head, query, i)} * *a.k.at(batch, key_head, key, i) * a.scale;
    }
    if (a.added.data != nullptr) score += *a.added.at(batch, head, query, key);
    if (a.allowed.data != nullptr && *a.allowed.at(batch, head, query, key) == 0) score = -Limits::infinity();
    if (a.causal_offset && key > query + *a.causal_offset) score = -Limits::infinity();
    peak = std::max(peak, score);
  }
  std::vector<double> row(a.sizes.value_depth);
  if (peak == -Limits::infinity() && a.zero_if_all_masked) return row;
  double total = 0;
  for (double& score : scores) total += score = std::exp(score - peak);
  for (Index key = 0; key < a.sizes.keys; ++key) {
    for (Index i = 0; i < a.sizes.value_depth; ++i) row[i] += scores[key] / total * *a.v.at(batch, key_head, key, i);
  }
  return row;
}

void run_and_compare(TestData& data, AttentionProblem& attention) {
  const auto [batches, heads, key_heads, queries, keys, depth, value_depth] = attention.sizes;
  const Index batch_size = heads * queries * value_depth;
  attention.out = {data.filled(batches * batch_size, 99), batch_size, value_depth, heads * value_depth, 1};
  PretendPool pool(1 + static_cast<int>(data.below(3)));
  attend(Workers(&pool), attention, data.filled(pool.size() * attention_scratch_floats(attention.sizes)));
  for (Index n = 0; n < batches * heads * queries; ++n) {
    const std::vector<double> wanted = exact_row(attention, n / queries / heads, n / queries % heads, n % queries);
    const float* row = attention.out.at(n / queries / heads, n / queries % heads, n % queries);
    for (Index i = 0; i < value_depth; ++i) {
      ASSERT_TRUE(std::isnan(wanted[i]) ? std::isnan(row[i]) : std::abs(row[i] - wanted[i]) < 3e-6)
          << row[i] << " is not " << wanted[i] << " in row " << n << ", with " << queries << " queries, " << keys
          << " keys";
    }
  }
}

// Each row of the mask lets through a range of keys, which is sometimes empty.
void check_attention(TestData& data, const AttentionSizes& sizes, Mask mask) {
  AttentionProblem attention{.sizes = sizes,
                             .q = random_heads(data, sizes.batches, sizes.heads, sizes.queries, sizes.depth),
                             .k = random_heads(data, sizes.batches, sizes.key_heads, sizes.keys, sizes.depth),
                             .v = random_heads(data, sizes.batches, sizes.key_heads, sizes.keys, sizes.value_depth),
                             .scale = 1.5F,
                             .zero_if_all_masked = data.below(2) == 0};
  if (data.below(3) == 0) attention.causal_offset = sizes.keys - sizes.queries - data.below(3);

  const Index rows = sizes.batches * sizes.heads * sizes.queries;
  float* added = data.random(rows * sizes.keys);
  std::vector<uint8_t> allowed(rows * sizes.keys);
  for (Index row = 0; row < rows && mask != Mask::kBias; ++row) {
    const Index begin = sizes.keys / 4 + data.below(3);
    const Index end = data.below(5) == 0 ? 0 : sizes.keys * 3 / 4 + data.below(3);
    for (Index key = 0; key < sizes.keys; ++key) {
      allowed[row * sizes.keys + key] = key >= begin && key < end;
      if (key < begin || key >= end)
        added[row * sizes.keys + key] = mask == Mask::kLowest ? Limits::lowest() : -Limits::infinity();
    }
  }
  const Index row_stride = data.below(2) * sizes.keys;
  const Index head_stride = data.below(2) * sizes.queries * sizes.keys;
  const Index batch_stride = sizes.heads * sizes.queries * sizes.keys;
  if (mask == Mask::kBoolean) {
    attention.allowed = {allowed.data(), batch_stride, head_stride, row_stride, 1};
  } else if (mask != Mask::kNone) {
    attention.added = {added, batch_stride, head_stride, row_stride, 1};
  }
  run_and_compare(data, attention);
}

WICK_SIMD_SUITE(FusedAttention);

TEST_P(FusedAttention, MatchesTheSoftmaxOfAllScores) {
  constexpr AttentionSizes kSizes[] = {{1, 1, 1, 1, 1, 1, 1},     {2, 6, 2, 1, 301, 16, 20}, {1, 14, 2, 3, 37, 9, 5},
                                       {2, 2, 1, 4, 7, 3, 9},     {1, 2, 2, 21, 420, 8, 7},  {1, 1, 1, 395, 210, 4, 3},
                                       {1, 2, 1, 70, 70, 17, 18}, {1, 1, 1, 5, 3, 0, 2}};
  TestData data;
  for (const AttentionSizes& sizes : kSizes) {
    for (const Mask mask : {Mask::kNone, Mask::kBoolean, Mask::kBias, Mask::kInfinite, Mask::kLowest}) {
      for (int draw = 0; draw < 3; ++draw) check_attention(data, sizes, mask);
    }
  }
}

TEST_P(FusedAttention, AScoreThatIsNanOrInfiniteSpoilsOnlyItsQuery) {
  TestData data;
  for (const Index queries : {3, 11}) {
    float* added = data.random(queries * 150);
    added[5] = Limits::quiet_NaN();
    added[2 * 150 + 140] = Limits::infinity();
    AttentionProblem attention{.sizes = {1, 1, 1, queries, 150, 4, 4},
                               .q = random_heads(data, 1, 1, queries, 4),
                               .k = random_heads(data, 1, 1, 150, 4),
                               .v = random_heads(data, 1, 1, 150, 4),
                               .added = {added, 0, 0, 150, 1}};
    run_and_compare(data, attention);
    EXPECT_TRUE(std::isnan(*attention.out.at(0, 0, 0)) && std::isfinite(*attention.out.at(0, 0, 1)));
  }
}

}  // namespace
}  // namespace wick
