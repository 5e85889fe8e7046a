#include "kernels/attention/attention.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <limits>
#include <vector>

#include "kernels/gemm/test_data.h"
#include "kernels/simd/every_level.h"

namespace wick {
namespace {

using Limits = std::numeric_limits<float>;

constexpr float kHidden = -Limits::infinity();

// Random operands in random layouts, and the attention of them in float64.
class Trial {
 public:
  Trial(TestData& data, const AttentionSizes& sizes) : data_(data), problem{.sizes = sizes, .scale = 1.5F} {
    problem.q = floats(sizes.queries, sizes.depth, 1);
    problem.k = {floats(sizes.keys, sizes.depth, sizes.group)};
    problem.v = {floats(sizes.keys, sizes.value_depth, sizes.group)};
    problem.zero_if_all_masked = data.below(2) == 0;
  }

  static float& at(const Heads& heads, Index head, Index row, Index column) {
    return *const_cast<float*>(heads.of(head).at(row, column));
  }

  // Each row lets through a range of keys, which is sometimes empty. Floats hide the others with `masking.value`.
  void add_mask(Masking masking) {
    const auto [heads, group, queries, keys, depth, value_depth] = problem.sizes;
    float* added = data_.random(heads * queries * keys);
    std::vector<uint8_t>& truths = truths_.emplace_back(heads * queries * keys);
    for (Index row = 0; row < heads * queries; ++row) {
      const Index begin = keys / 4 + data_.below(3);
      const Index end = data_.below(5) == 0 ? 0 : keys * 3 / 4 + data_.below(3);
      for (Index key = 0; key < keys; ++key) {
        const bool hidden = key < begin || key >= end;
        truths[row * keys + key] = hidden == (masking.source == Masking::kWhereTrue);
        if (hidden) added[row * keys + key] = masking.value;
      }
    }
    const bool adds_floats = masking.source == Masking::kFloats;
    if (adds_floats) masking.value = 1;
    masking.offset = keys - queries - data_.below(3);
    masks_.push_back({masking, lay_out(adds_floats ? static_cast<const void*>(added) : truths.data(), {heads, 0, 0},
                                       {data_.below(2) * queries * keys, data_.below(2) * keys, 1})});
    problem.masks = masks_;
  }

  void check(double tolerance = 3e-6) {
    const auto [heads, group, queries, keys, depth, value_depth] = problem.sizes;
    problem.out =
        lay_out(data_.filled(heads * queries * value_depth, 99), {heads, 0, 0}, {value_depth, heads * value_depth, 1});
    PretendPool pool(1 + static_cast<int>(data_.below(3)));
    attend(Workers(&pool), problem, data_.filled(pool.size() * attention_scratch_floats(problem.sizes, masks_.size())));
    for (Index n = 0; n < heads * queries; ++n) {
      const std::vector<double> wanted = exact_row(n / queries, n % queries);
      for (Index i = 0; i < value_depth; ++i) {
        const float found = at(problem.out, n / queries, n % queries, i);
        ASSERT_TRUE(std::isnan(wanted[i]) ? std::isnan(found) : std::abs(found - wanted[i]) < tolerance)
            << found << " is not " << wanted[i] << " in row " << n << ", with " << queries << " queries, " << keys
            << " keys";
      }
    }
  }

 private:
  Heads lay_out(const void* data, std::vector<Index> sizes, std::vector<Index> strides) {
    return {data, shapes_.emplace_back(std::move(sizes)), shapes_.emplace_back(std::move(strides))};
  }

  Heads floats(Index rows, Index columns, Index group) {
    const Index heads = problem.sizes.heads / group;
    const std::vector<Index> layouts[] = {
        {rows * columns, 0, columns, 1}, {columns, 0, heads * columns, 1}, {rows * columns, 0, 1, rows}};
    return lay_out(data_.random(heads * rows * columns), {heads, group, rows, columns}, layouts[data_.below(3)]);
  }

  static bool marks(const AttentionMask& mask, Index head, Index query, Index key) {
    if (mask.source == Masking::kWhereFuture) return key > query + mask.offset;
    return (*mask.elements.of<uint8_t>(head).at(query, key) != 0) == (mask.source == Masking::kWhereTrue);
  }

  std::vector<double> exact_row(Index head, Index query) const {
    std::vector<double> scores(problem.sizes.keys);
    double peak = kHidden;
    for (Index key = 0; key < problem.sizes.keys; ++key) {
      double& score = scores[key];
      for (Index i = 0; i < problem.sizes.depth; ++i)
        score += double{at(problem.q, head, query, i)} * at(problem.k, head, key, i) * problem.scale;
      for (const AttentionMask& mask : masks_) {
        if (mask.source == Masking::kFloats) {
          score = static_cast<float>(score + at(mask.elements, head, query, key));
        } else if (marks(mask, head, query, key)) {
          score = static_cast<float>(mask.replaces ? mask.value : score + mask.value);
        }
      }
      peak = std::isnan(score) ? score : std::max(peak, score);
    }
    double total = 0;
    for (double& score : scores) total += score = std::exp(score - peak);
    std::vector<double> row(problem.sizes.value_depth);
    for (Index key = 0; key < problem.sizes.keys; ++key) {
      const bool is_zeroed =
          (peak == kHidden && problem.zero_if_all_masked) ||
          (!masks_.empty() && masks_.back().zeroes_weights && marks(masks_.back(), head, query, key));
      for (Index i = 0; i < problem.sizes.value_depth; ++i)
        row[i] += (is_zeroed ? 0 : scores[key] / total) * at(problem.v, head, key, i);
    }
    return row;
  }

  TestData& data_;
  std::deque<std::vector<Index>> shapes_;
  std::deque<std::vector<uint8_t>> truths_;
  std::vector<AttentionMask> masks_;

 public:
  AttentionProblem problem;
};

// Scores that are added to -1e4 keep few digits, so only a value that replaces them is that small.
Masking random_masking(TestData& data) {
  constexpr float kValues[] = {kHidden, Limits::lowest(), -1e9F, -2, -1e4F};
  const auto source = static_cast<Masking::Source>(data.below(4));
  const bool replaces = source != Masking::kFloats && data.below(2) == 0;
  return {source, kValues[data.below(replaces ? 5 : 4)], replaces};
}

WICK_SIMD_SUITE(FusedAttention);

TEST_P(FusedAttention, MatchesTheSoftmaxOfAllScores) {
  constexpr AttentionSizes kSizes[] = {{1, 1, 1, 1, 1, 1},     {12, 3, 1, 301, 16, 20}, {14, 7, 3, 37, 9, 5},
                                       {4, 2, 4, 7, 3, 9},     {2, 1, 21, 420, 8, 7},   {1, 1, 395, 210, 4, 3},
                                       {2, 2, 70, 70, 17, 18}, {1, 1, 5, 3, 0, 2}};
  TestData data;
  for (const AttentionSizes& sizes : kSizes) {
    for (int draw = 0; draw < 24; ++draw) {
      Trial trial(data, sizes);
      trial.problem.reads_a_cache = data.below(2) == 0;
      for (int left = (draw + 2) / 3 % 3; left > 0; --left) {
        Masking masking = random_masking(data);
        if (masking.value == -1e4F && left > 1) masking.value = -1e9F;
        masking.zeroes_weights = masking.replaces && left == 1 && data.below(2) == 0;
        trial.add_mask(masking);
      }
      trial.check();
    }
  }
}

TEST_P(FusedAttention, ANanCountsWhereItDoesWithoutFusion) {
  TestData data;
  for (const Index queries : {3, 40}) {
    for (int draw = 0; draw < 60; ++draw) {
      Trial trial(data, {2, 1, queries, 60, 4, 4});
      trial.add_mask(random_masking(data));
      const Heads* operands[] = {&trial.problem.q, &trial.problem.k, &trial.problem.v};
      Trial::at(*operands[draw % 3], 1, draw % 3 == 0 ? 1 : 59, 2) = Limits::quiet_NaN();
      trial.check();
    }
  }
}

TEST_P(FusedAttention, TheHiddenPartOfACacheIsNotRead) {
  TestData data;
  for (const Index queries : {1, 11}) {
    Trial trial(data, {1, 1, queries, 150, 4, 4});
    const AttentionMask causal{{Masking::kWhereFuture, kHidden}};
    trial.problem.masks = {&causal, 1};
    trial.problem.reads_a_cache = true;
    Trial::at(trial.problem.k, 0, 100, 0) = Trial::at(trial.problem.v, 0, 100, 0) = Limits::quiet_NaN();
    const Index shape[] = {queries, 4};
    const Index strides[] = {4, 1};
    trial.problem.out = {data.filled(queries * 4), shape, strides};
    attend(Workers(), trial.problem, data.filled(attention_scratch_floats(trial.problem.sizes, 1)));
    EXPECT_FLOAT_EQ(Trial::at(trial.problem.out, 0, 0, 0), Trial::at(trial.problem.v, 0, 0, 0));
  }
}

}  // namespace
}  // namespace wick
