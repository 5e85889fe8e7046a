// The linear attention of Gated DeltaNet. Each head's state S is a matrix from keys to values, and for each token
//
//   S = decay S;   S += beta key (value - key S);   out = query S
//
// where the decay is one number, or one for each row of S. Several heads of queries may share a state.
#include <algorithm>
#include <cstring>

#include "portable_ops/reduce/operands.h"
#include "portable_ops/support/dense.h"
#include "portable_ops/support/shapes.h"

namespace wick::ops {
namespace {

// One state's part of each operand.
struct Head {
  const float* queries;  // [group, tokens, key_size]
  const float* keys;     // [tokens, key_size]
  const float* values;   // [tokens, value_size]
  const float* decays;   // [tokens], or [tokens, key_size]
  const float* betas;    // [tokens]
  const float* first_state;
  float* state;  // [key_size, value_size]
  float* out;    // [group, tokens, value_size]
};

struct DeltaSizes {
  Index group;
  Index tokens;
  Index key_size;
  Index value_size;
  bool decays_by_row;
};

// Columns of the state never mix, so a strip of them goes through all tokens while it stays in the cache. Loops over
// its width become vectors.
constexpr int kStripWidth = 16;

struct Row {
  float at[kStripWidth];
};

Row load_row(const float* from, Index width) {
  Row row{};
  if (width == kStripWidth) {
    std::memcpy(row.at, from, sizeof(row));
  } else {
    std::copy_n(from, width, row.at);
  }
  return row;
}

void store_row(const Row& row, float* to, Index width) {
  if (width == kStripWidth) {
    std::memcpy(to, row.at, sizeof(row));
  } else {
    std::copy_n(row.at, width, to);
  }
}

// The sum of the strip's rows, each times weight(row).
template <class Weight>
Row combine(const Row* strip, Index rows, const Weight& weight) {
  Row sums{};
  for (Index i = 0; i < rows; ++i) {
    const float factor = weight(i);
#pragma GCC unroll 16
    for (int j = 0; j < kStripWidth; ++j) sums.at[j] += factor * strip[i].at[j];
  }
  return sums;
}

void run_strip(const DeltaSizes& sizes, const Head& head, Index column, Row* strip) {
  const Index key_size = sizes.key_size;
  const Index value_size = sizes.value_size;
  const Index width = std::min<Index>(kStripWidth, value_size - column);
  const Index decay_step = sizes.decays_by_row ? 1 : 0;
  for (Index i = 0; i < key_size; ++i) strip[i] = load_row(head.first_state + i * value_size + column, width);
  for (Index t = 0; t < sizes.tokens; ++t) {
    const float* const key = head.keys + t * key_size;
    const float* const decay = head.decays + t * (sizes.decays_by_row ? key_size : 1);
    const Row recalled = combine(strip, key_size, [&](Index i) { return key[i] * decay[i * decay_step]; });
    Row change = load_row(head.values + t * value_size + column, width);
    for (int j = 0; j < kStripWidth; ++j) change.at[j] = (change.at[j] - recalled.at[j]) * head.betas[t];
    for (Index i = 0; i < key_size; ++i) {
      const float kept = decay[i * decay_step];
      const float added = key[i];
#pragma GCC unroll 16
      for (int j = 0; j < kStripWidth; ++j) strip[i].at[j] = kept * strip[i].at[j] + added * change.at[j];
    }
    for (Index row = t; row < sizes.group * sizes.tokens; row += sizes.tokens) {
      const float* const query = head.queries + row * key_size;
      store_row(combine(strip, key_size, [&](Index i) { return query[i]; }), head.out + row * value_size + column,
                width);
    }
  }
  for (Index i = 0; i < key_size; ++i) store_row(strip[i], head.state + i * value_size + column, width);
}

void prepare_gated_delta_rule(Needs& needs, const Tensor& query) {
  if (query.rank() == 4) needs.scratch_per_worker<Row>(query.size(3));
}

Status check_shape(Context& ctx, const char* role, const Tensor& tensor, Shape shape) {
  WICK_CHECK(ctx, same_shape(tensor.sizes(), shape), "{} must have the shape {}, not {}", role, shape, tensor.sizes());
  return Status::kOk;
}

Status gated_delta_rule(Context& ctx, const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& decay,
                        const Tensor& beta, const Tensor& first_state, Tensor& out, Tensor& state) {
  for (const Tensor* tensor :
       std::initializer_list<const Tensor*>{&query, &key, &value, &decay, &beta, &first_state, &out, &state}) {
    WICK_TRY(check_dtype(ctx, "each tensor", *tensor, ScalarType::kFloat32));
  }
  WICK_CHECK(ctx, query.rank() == 4 && key.rank() == 4 && value.rank() == 4,
             "query {}, key {} and value {} must each be [batch, heads, tokens, size]", query.sizes(), key.sizes(),
             value.sizes());
  const Index batch = key.size(0);
  const Index heads = key.size(1);
  WICK_CHECK(ctx, heads > 0 && query.size(1) % heads == 0, "{} heads of queries cannot share {} of keys", query.size(1),
             heads);
  const DeltaSizes sizes{query.size(1) / heads, key.size(2), key.size(3), value.size(3), decay.rank() == 4};
  WICK_TRY(check_shape(ctx, "the query", query, Dims{batch, query.size(1), sizes.tokens, sizes.key_size}));
  WICK_TRY(check_shape(ctx, "the value", value, Dims{batch, heads, sizes.tokens, sizes.value_size}));
  WICK_TRY(check_shape(ctx, "the decay", decay, key.sizes().first(sizes.decays_by_row ? 4 : 3)));
  WICK_TRY(check_shape(ctx, "beta", beta, key.sizes().first(3)));
  WICK_TRY(check_shape(ctx, "the first state", first_state, Dims{batch, heads, sizes.key_size, sizes.value_size}));
  const Dims shape = Dims(query.sizes().first(3)).push_back(sizes.value_size);
  WICK_TRY(resize_outputs(ctx, shape, {&out}, {&query, &key, &value, &decay, &first_state, &state}));
  WICK_TRY(resize_outputs(ctx, first_state.sizes(), {&state}, {&query, &key, &value, &decay}));
  if (out.numel() == 0 && state.numel() == 0) return Status::kOk;

  PerWorker<Row> scratch;
  WICK_TRY(ctx.scratch_per_worker(scratch, sizes.key_size));
  const auto part = [&](auto& tensor, Index head) {
    return tensor.template data<float>() + head * (tensor.numel() / (batch * heads));
  };
  const Index strips = divide_up(sizes.value_size, kStripWidth);
  const Index cost = std::min(sizes.tokens * sizes.key_size, Workers::kMinTaskCost) * kStripWidth;
  ctx.workers.for_ranges(batch * heads * strips, cost, [&](Index begin, Index end, int worker) {
    for (Index task = begin; task < end; ++task) {
      const Index i = task / strips;
      const Head head{part(query, i), part(key, i),         part(value, i), part(decay, i),
                      part(beta, i),  part(first_state, i), part(state, i), part(out, i)};
      run_strip(sizes, head, task % strips * kStripWidth, scratch[worker]);
    }
  });
  return Status::kOk;
}

}  // namespace

WICK_DENSE_OP(gated_delta_rule, "llama::gated_delta_rule.out", prepare_gated_delta_rule);
WICK_DENSE_OP_AS(channelwise_gated_delta_rule, "llama::channelwise_gated_delta_rule.out", gated_delta_rule,
                 prepare_gated_delta_rule);

}  // namespace wick::ops
