// The plain attention loop. It takes a block of queries through the keys a block at a time, and rescales its sums
// whenever a higher score turns up, so its scratch does not grow with the sequence.
#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/matrix/multiply_add.h"
#include "portable_ops/llama/attention.h"
#include "portable_ops/support/arithmetic.h"

namespace wick::ops {
namespace {

constexpr Index kQueries = 16;
constexpr Index kKeys = 16;
constexpr float kHidden = -std::numeric_limits<float>::infinity();

constexpr int64_t scratch_length(int64_t head_size) {
  return (2 * kQueries + kKeys) * head_size + 2 * kQueries * kKeys;
}

// Neighbouring tokens of one head.
struct Tokens {
  Lane token(const Tensor& tensor, Index i) const {
    return lane_of(tensor, tensor.rank() - 1,
                   batch * tensor.stride(0) + head * tensor.stride(1) + (first + i) * tensor.stride(2));
  }

  Index batch;
  Index head;
  Index first;
  Index count;
};

class QueryBlock {
 public:
  QueryBlock(const Attention& attention, const TokenScales* scales, Tokens queries, float* scratch)
      : attention_(attention),
        scales_(scales),
        tokens_(queries),
        size_(attention.queries.size(3)),
        queries_{scratch, kQueries},
        sums_{queries_[size_], size_},
        operand_{sums_[kQueries], size_},
        scores_{operand_[kKeys], kQueries},
        weights_{scores_[kKeys], kKeys} {}

  void run() {
    load(kQuery, attention_.queries, tokens_, queries_.data, 1, kQueries);
    std::fill_n(sums_.data, tokens_.count * size_, 0.0F);
    std::fill_n(highest_, kQueries, kHidden);
    const Index visible =
        attention_.causal ? attention_.start + tokens_.first + tokens_.count : attention_.keys.size(2);
    for (Index first = 0; first < visible; first += kKeys) {
      add_keys({tokens_.batch, tokens_.head / attention_.heads_per_key(), first, std::min(kKeys, visible - first)});
    }
    for (Index i = 0; i < tokens_.count; ++i) {
      if (total_[i] != 0) scale_sums(i, 1 / total_[i]);
      convert(tokens_.token(attention_.out, i), sums_[i], size_);
    }
  }

 private:
  enum Role { kQuery, kKey, kValue };

  void load(Role role, const Tensor& tensor, Tokens tokens, float* to, Index token_step, Index step) const {
    for (Index i = 0; i < tokens.count; ++i, to += token_step) {
      convert({ScalarType::kFloat32, to, step * Index{sizeof(float)}}, tokens.token(tensor, i), size_);
      if (scales_ == nullptr) continue;
      const auto scale = read<float>(tokens.token(scales_[role].scales, i));
      const auto zero_point = read<float>(tokens.token(scales_[role].zero_points, i));
      for (Index d = 0; d < size_; ++d) to[d * step] = (to[d * step] - zero_point) * scale;
    }
  }

  void add_keys(Tokens keys) {
    load(kKey, attention_.keys, keys, operand_.data, size_, 1);
    std::fill_n(scores_.data, kKeys * kQueries, 0.0F);
    multiply_add<float>({keys.count, tokens_.count, size_}, {operand_.data, size_}, {queries_.data, kQueries}, scores_);
    for (Index i = 0; i < tokens_.count; ++i) weigh(i, keys);
    load(kValue, attention_.values, keys, operand_.data, size_, 1);
    multiply_add<float>({tokens_.count, size_, keys.count}, {weights_.data, kKeys}, {operand_.data, size_}, sums_);
  }

  float score(Index i, Index key, float product) const {
    const Index query = tokens_.first + i;
    if (attention_.causal && key > attention_.start + query) return kHidden;
    const Tensor* mask = attention_.mask;
    return product * attention_.scale +
           (mask != nullptr ? mask->data<float>()[query * mask->stride(0) + key * mask->stride(1)] : 0);
  }

  // Turns the scores of query `i` into weights, relative to its highest score so far.
  void weigh(Index i, Tokens keys) {
    float* const weights = weights_[i];
    float highest = highest_[i];
    for (Index j = 0; j < keys.count; ++j) {
      weights[j] = score(i, keys.first + j, scores_[j][i]);
      highest = larger(highest, weights[j]);
    }
    if (highest != highest_[i]) {
      const float correction = std::exp(highest_[i] - highest);
      scale_sums(i, correction);
      total_[i] *= correction;
      highest_[i] = highest;
    }
    float total = 0;
    for (Index j = 0; j < keys.count; ++j) {
      weights[j] = highest == kHidden ? 0 : std::exp(weights[j] - highest);
      total += weights[j];
    }
    total_[i] += total;
  }

  void scale_sums(Index i, float factor) {
    for (Index d = 0; d < size_; ++d) sums_[i][d] *= factor;
  }

  const Attention& attention_;
  const TokenScales* scales_;
  Tokens tokens_;
  Index size_;
  Rows<float> queries_;  // A column for each query, as in `scores_`.
  Rows<float> sums_;
  Rows<float> operand_;  // Keys, and then values.
  Rows<float> scores_;
  Rows<float> weights_;
  float highest_[kQueries];
  float total_[kQueries] = {};
};

}  // namespace

void prepare_attend(Needs& needs, const Tensor& queries) {
  if (queries.rank() == 4) needs.scratch_per_worker<float>(scratch_length(queries.size(3)));
}

Status attend_quantized(Context& ctx, const Attention& attention, const TokenScales* scales) {
  const Tensor& queries = attention.queries;
  if (queries.numel() == 0) return Status::kOk;
  PerWorker<float> scratch;
  WICK_TRY(ctx.scratch_per_worker(scratch, scratch_length(queries.size(3))));
  const Index heads = queries.size(1);
  const Index blocks = divide_up(queries.size(2), kQueries);
  const Index cost =
      std::min(attention.keys.size(2) * queries.size(3), Workers::kMinTaskCost) * std::min(queries.size(2), kQueries);
  ctx.workers.for_ranges(queries.size(0) * heads * blocks, cost, [&](Index begin, Index end, int worker) {
    for (Index task = begin; task < end; ++task) {
      const Index first = task % blocks * kQueries;
      const Tokens tokens{task / blocks / heads, task / blocks % heads, first,
                          std::min(kQueries, queries.size(2) - first)};
      QueryBlock(attention, scales, tokens, scratch[worker]).run();
    }
  });
  return Status::kOk;
}

Status attend(Context& ctx, const Attention& attention) { return attend_quantized(ctx, attention, nullptr); }

}  // namespace wick::ops
