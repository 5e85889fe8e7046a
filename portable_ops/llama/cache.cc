#include "portable_ops/llama/cache.h"

#include "portable_ops/support/copy.h"
#include "portable_ops/support/shapes.h"
#include "runtime/operator.h"

namespace wick::ops {
namespace {

Status check_tokens(Context& ctx, const Tensor& tokens, const Tensor& cache) {
  WICK_CHECK(ctx,
             tokens.rank() == 4 && cache.rank() == 4 &&
                 same_shape(Dims(tokens.sizes()).remove(1), Dims(cache.sizes()).remove(1)),
             "tokens {} and cache {} must have rank 4 and differ only in dimension 1", tokens.sizes(), cache.sizes());
  return check_dtype(ctx, "the new tokens", tokens, cache.dtype());
}

}  // namespace

Status find_cache_slots(Context& ctx, const Tensor& tokens, const Tensor& cache, int64_t start, View& slots) {
  WICK_TRY(check_tokens(ctx, tokens, cache));
  WICK_CHECK(ctx, start >= 0 && start <= cache.size(1) - tokens.size(1),
             "{} tokens from position {} do not fit in a cache of {}", tokens.size(1), start, cache.size(1));
  slots = View(cache).narrow(1, static_cast<Index>(start), tokens.size(1));
  return Status::kOk;
}

// The exporter needs every operator to have an output. Nothing reads the ones here.
Status update_cache(Context& ctx, const Tensor& tokens, Tensor& cache, int64_t start, Tensor& /*out*/) {
  View slots;
  WICK_TRY(find_cache_slots(ctx, tokens, cache, start, slots));
  return copy_into(ctx, slots, tokens);
}
WICK_OP(update_cache, "llama::update_cache.out");

Status update_cache_with_indices(Context& ctx, const Tensor& tokens, Tensor& cache, int64_t /*start*/,
                                 const Tensor& indices, Tensor& /*out*/) {
  WICK_TRY(check_tokens(ctx, tokens, cache));
  WICK_TRY(check_dtype(ctx, "the indices", indices, ScalarType::kInt32 | ScalarType::kInt64));
  WICK_CHECK(ctx, same_shape(indices.sizes(), tokens.sizes().first(2)),
             "indices {} do not give a position for each of tokens {}", indices.sizes(), tokens.sizes());
  for (Index i = 0; i < indices.numel(); ++i) {
    const auto slot = read<int64_t>(lane_of(indices), i);
    WICK_CHECK(ctx, slot >= 0 && slot < cache.size(1), "position {} is out of range for a cache of {}", slot,
               cache.size(1));
  }
  for (Index i = 0; i < indices.numel(); ++i) {
    const Index batch = i / indices.size(1);
    const Index token = i % indices.size(1);
    // Clamped again in case a file has planned the indices inside the cache, where these writes change them.
    const auto slot =
        std::clamp<int64_t>(read<int64_t>(lane_of(indices, 1, batch * indices.stride(0)), token), 0, cache.size(1) - 1);
    WICK_TRY(copy_into(ctx, View(cache).select(0, batch).select(0, static_cast<Index>(slot)),
                       View(tokens).select(0, batch).select(0, token)));
  }
  return Status::kOk;
}
WICK_OP(update_cache_with_indices, "llama::update_cache_with_indices.out");

}  // namespace wick::ops
