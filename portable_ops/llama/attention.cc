#include "portable_ops/llama/attention.h"

#include <cmath>

#include "portable_ops/support/shapes.h"
#include "runtime/operator.h"

namespace wick::ops {
namespace {

View with_heads_first(const Tensor& tensor, bool already) { return View(tensor).transpose(1, already ? 1 : 2); }

Status check_token_scales(Context& ctx, const Tensor& codes, const Tensor* scales, const Tensor* zero_points,
                          bool heads_first, TokenScales& checked) {
  WICK_CHECK(ctx, scales != nullptr && zero_points != nullptr,
             "queries, keys and values each need scales and zero points");
  const Dims shape = Dims(codes.sizes().first(3)).push_back(1);
  for (const Tensor* table : {scales, zero_points}) {
    WICK_TRY(check_dtype(ctx, "scales and zero points", *table, kReals));
    WICK_CHECK(ctx, same_shape(table->sizes(), shape), "the scales and zero points of {} must be {}, but are {}",
               codes.sizes(), Shape(shape), table->sizes());
  }
  checked = {with_heads_first(*scales, heads_first).remove(3), with_heads_first(*zero_points, heads_first).remove(3)};
  return Status::kOk;
}

}  // namespace

Status check_attention(Context& ctx, const Tensor& queries, const Tensor& keys, const Tensor& values,
                       const AttentionOptions& options, Tensor& out, Attention& attention) {
  WICK_TRY(check_dtype(ctx, "the result", out, computed_as<float>()));
  for (const Tensor* operand : {&queries, &keys, &values}) {
    WICK_TRY(
        check_dtype(ctx, "queries, keys and values", *operand, options.quantized ? ScalarType::kInt8 : out.dtype()));
    WICK_CHECK(ctx, operand->rank() == 4, "queries, keys and values must have rank 4, but one is {}", operand->sizes());
  }
  const View& q = attention.queries = with_heads_first(queries, options.heads_first);
  View& k = attention.keys = with_heads_first(keys, options.heads_first);
  attention.values = with_heads_first(values, options.heads_first);
  WICK_CHECK(ctx,
             same_shape(keys.sizes(), values.sizes()) && k.size(0) == q.size(0) && k.size(3) == q.size(3) &&
                 k.size(1) > 0 && q.size(1) % k.size(1) == 0,
             "queries {}, keys {} and values {} do not fit together", queries.sizes(), keys.sizes(), values.sizes());

  if (const Tensor* mask = options.mask) {
    WICK_CHECK(ctx, !options.causal, "attention cannot both be causal and have a mask");
    WICK_TRY(check_dtype(ctx, "the mask", *mask, ScalarType::kFloat32));
    WICK_CHECK(ctx, same_shape(mask->sizes(), Dims{q.size(2), k.size(2)}),
               "the mask is {}, but there are {} queries and {} keys", mask->sizes(), q.size(2), k.size(2));
  } else {
    WICK_CHECK(ctx, options.start >= 0 && options.start <= k.size(2) - q.size(2),
               "{} queries from position {} reach past the {} keys", q.size(2), options.start, k.size(2));
    attention.start = static_cast<Index>(options.start);
    k.narrow(2, 0, attention.start + q.size(2));
    attention.values.narrow(2, 0, k.size(2));
  }
  attention.mask = options.mask;
  attention.causal = options.causal;
  attention.scale = options.scale ? float_cast<float>(*options.scale) : 1 / std::sqrt(static_cast<float>(q.size(3)));
  WICK_TRY(out.resize(queries.sizes(), ctx.error));
  attention.out = with_heads_first(out, options.heads_first);
  return Status::kOk;
}

WICK_OP_AS(custom_sdpa, "llama::custom_sdpa.out", custom_sdpa<attend>, prepare_attend);
WICK_OP_AS(sdpa_with_kv_cache, "llama::sdpa_with_kv_cache.out", sdpa_with_kv_cache<attend>, prepare_attend);

Status custom_quantized_sdpa(Context& ctx, const Tensor& queries, const Tensor& keys, const Tensor& values,
                             int64_t start, const Tensor* mask, double /*dropout*/, bool causal,
                             std::optional<double> scale, const Tensor* query_zero_points, const Tensor* query_scales,
                             const Tensor* key_zero_points, const Tensor* key_scales, const Tensor* value_zero_points,
                             const Tensor* value_scales, bool heads_first, Tensor& out) {
  const bool quantized = queries.dtype() == ScalarType::kInt8;
  Attention attention;
  WICK_TRY(check_attention(ctx, queries, keys, values, {start, mask, causal, scale, heads_first, quantized}, out,
                           attention));
  if (!quantized) return attend(ctx, attention);
  TokenScales scales[3];
  WICK_TRY(check_token_scales(ctx, queries, query_scales, query_zero_points, heads_first, scales[0]));
  WICK_TRY(check_token_scales(ctx, keys, key_scales, key_zero_points, heads_first, scales[1]));
  WICK_TRY(check_token_scales(ctx, values, value_scales, value_zero_points, heads_first, scales[2]));
  return attend_quantized(ctx, attention, scales);
}
WICK_OP(custom_quantized_sdpa, "llama::custom_quantized_sdpa.out", prepare_attend);

}  // namespace wick::ops
