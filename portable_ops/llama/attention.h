// The llama attention operators' rules, apart from the loop that computes them, so that another loop can share them:
//
//   WICK_OP_AS(id, "llama::custom_sdpa.out", custom_sdpa<my_attend>, my_prepare);
#pragma once

#include <cstdint>
#include <optional>

#include "portable_ops/llama/cache.h"
#include "portable_ops/support/copy.h"
#include "runtime/context.h"
#include "runtime/tensor.h"

namespace wick::ops {

// A checked call. The views are [batch, heads, sequence, head size] with any strides, and `out` has been resized.
struct Attention {
  // Each head of keys and values serves this many neighbouring heads of queries.
  Index heads_per_key() const { return queries.size(1) / keys.size(1); }

  View queries;
  View keys;  // Only those in use, like the values.
  View values;
  View out;
  const Tensor* mask = nullptr;  // Float32 [queries, keys], added to the scaled scores.
  bool causal = false;           // Then query i sees the keys up to position start + i, and there is no mask.
  Index start = 0;
  float scale = 1;
};

struct AttentionOptions {
  int64_t start;
  const Tensor* mask;
  bool causal;
  std::optional<double> scale;
  bool heads_first = false;  // Otherwise the operands are [batch, sequence, heads, head size].
  bool quantized = false;  // Then they are int8. Otherwise they have the dtype of the result: float32 or 16-bit floats.
};

Status check_attention(Context& ctx, const Tensor& queries, const Tensor& keys, const Tensor& values,
                       const AttentionOptions& options, Tensor& out, Attention& attention);

using Attend = Status (*)(Context&, const Attention&);

// The plain loop. A query that may see no key gives zeros.
Status attend(Context& ctx, const Attention& attention);
void prepare_attend(Needs& needs, const Tensor& queries);

// The scale and zero point of each token of an int8 operand, as [batch, heads, sequence].
struct TokenScales {
  View scales;
  View zero_points;
};

// `scales` has three items: for the queries, the keys and the values.
Status attend_quantized(Context& ctx, const Attention& attention, const TokenScales* scales);

// These operators are for inference: they take a dropout rate and ignore it.
template <Attend kAttend>
Status custom_sdpa(Context& ctx, const Tensor& queries, const Tensor& keys, const Tensor& values, int64_t start,
                   const Tensor* mask, double /*dropout*/, bool causal, std::optional<double> scale, Tensor& out) {
  Attention attention;
  WICK_TRY(check_attention(ctx, queries, keys, values, {start, mask, causal, scale}, out, attention));
  return kAttend(ctx, attention);
}

template <Attend kAttend>
Status sdpa_with_kv_cache(Context& ctx, const Tensor& queries, const Tensor& keys, const Tensor& values,
                          Tensor& key_cache, Tensor& value_cache, int64_t start, int64_t /*length*/, const Tensor* mask,
                          double /*dropout*/, bool causal, std::optional<double> scale, Tensor& out) {
  Attention attention;
  View key_slots;
  View value_slots;
  WICK_TRY(find_cache_slots(ctx, keys, key_cache, start, key_slots));
  WICK_TRY(find_cache_slots(ctx, values, value_cache, start, value_slots));
  WICK_TRY(check_attention(ctx, queries, key_cache, value_cache, {start, mask, causal, scale}, out, attention));
  WICK_TRY(copy_into(ctx, key_slots, keys));
  WICK_TRY(copy_into(ctx, value_slots, values));
  return kAttend(ctx, attention);
}

}  // namespace wick::ops
