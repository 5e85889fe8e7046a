// The llama attention operators on the fused kernel, for float32.
#include "kernels/attention/attention.h"
#include "portable_ops/llama/attention.h"
#include "tuned_ops/matrix/operands.h"

namespace wick::tuned {
namespace {

template <class T>
Heads<T> heads_of(const Tensor& tensor) {
  return {const_cast<T*>(tensor.data<float>()), stride_from_end(tensor, 4), stride_from_end(tensor, 3),
          stride_from_end(tensor, 2), stride_from_end(tensor, 1)};
}

Status attend_fused(Context& ctx, const ops::Attention& call) {
  const Tensor& q = call.queries;
  if (q.dtype() != ScalarType::kFloat32 || stride_from_end(call.out, 1) > 1) return ops::attend(ctx, call);
  AttentionProblem problem{
      .sizes = {q.size(0), q.size(1), call.keys.size(1), q.size(2), call.keys.size(2), q.size(3), q.size(3)},
      .q = heads_of<const float>(q),
      .k = heads_of<const float>(call.keys),
      .v = heads_of<const float>(call.values),
      .out = heads_of<float>(call.out),
      .scale = call.scale};
  if (call.mask != nullptr) problem.added = heads_of<const float>(*call.mask);
  if (call.causal) problem.causal_offset = call.start;
  float* scratch = nullptr;
  WICK_TRY(ctx.scratch(scratch, ctx.workers.count() * attention_scratch_floats(problem.sizes)));
  attend(ctx.workers, problem, scratch);
  return Status::kOk;
}

// Both are [batch, sequence, heads, head size].
void prepare_custom_sdpa(Needs& needs, const Tensor& q, const Tensor& keys) {
  ops::prepare_attend(needs, q);
  if (q.dtype() != ScalarType::kFloat32 || q.rank() != 4 || keys.rank() != 4) return;
  const AttentionSizes bounds{q.size(0), q.size(2), keys.size(2), q.size(1), keys.size(1), q.size(3), q.size(3)};
  needs.scratch<float>(needs.workers() * attention_scratch_floats(bounds));
}

void prepare_sdpa_with_kv_cache(Needs& needs, const Tensor& q, const Tensor& /*keys*/, const Tensor& /*values*/,
                                const Tensor& key_cache) {
  prepare_custom_sdpa(needs, q, key_cache);
}

}  // namespace

WICK_OP_AS(tuned_custom_sdpa, "llama::custom_sdpa.out", ops::custom_sdpa<attend_fused>, prepare_custom_sdpa);
WICK_OP_AS(tuned_sdpa_with_kv_cache, "llama::sdpa_with_kv_cache.out", ops::sdpa_with_kv_cache<attend_fused>,
           prepare_sdpa_with_kv_cache);

}  // namespace wick::tuned
