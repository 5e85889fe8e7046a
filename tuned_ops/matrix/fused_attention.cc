// Attention, with the permutations, views, slices and repetitions around it.
#include "kernels/attention/attention.h"
#include "portable_ops/shape/views.h"
#include "portable_ops/support/shapes.h"
#include "tuned_ops/matrix/attention_axes.h"
#include "tuned_ops/matrix/operands.h"

namespace wick::tuned {
namespace {

// A tensor as [batch, heads, rows, columns].
class Placement {
 public:
  Placement(const Tensor& tensor, IntList dims, AttentionOperand which, Index heads) : tensor_(tensor), heads_(heads) {
    for (int i = 0; i < 4; ++i) dims_[i] = static_cast<int>(dims[4 * static_cast<int>(which) + i]);
  }

  Index size(int axis) const {
    if (dims_[axis] == kNoDim) return 1;
    if (axis >= 2 || !merged()) return tensor_.size(dims_[axis]);
    return axis == 1 ? heads_ : tensor_.size(dims_[0]) / heads_;
  }

  // The tensor's sizes, if the axes have these.
  ops::Dims shape_for(const Index (&sizes)[4]) const {
    ops::Dims shape;
    for (int d = 0; d < tensor_.rank(); ++d) {
      shape.push_back(1);
      for (int axis = 0; axis < 4; ++axis) shape[d] *= dims_[axis] == d ? sizes[axis] : 1;
    }
    return shape;
  }

  template <class T>
  Heads<T> strided() const {
    return {const_cast<T*>(tensor_.data<T>()), stride(0) * (merged() ? heads_ : 1), stride(1), stride(2), stride(3)};
  }

 private:
  bool merged() const { return dims_[0] == dims_[1]; }
  Index stride(int axis) const {
    return dims_[axis] == kNoDim ? 0 : stride_from_end(tensor_, tensor_.rank() - dims_[axis]);
  }

  const Tensor& tensor_;
  Index heads_;
  int dims_[4];
};

AttentionSizes sizes_of(const Placement& q, const Placement& k, const Placement& v, Index heads) {
  return {q.size(0), heads, k.size(1), q.size(2), k.size(2), q.size(3), v.size(3)};
}

Status check_claims(Context& ctx, IntList claims, const AttentionSizes& s) {
  const Index sizes[kAxisCount] = {s.batches, s.key_heads, s.heads / s.key_heads, s.queries,
                                   s.keys,    s.depth,     s.value_depth};
  for (Index i = 0; i < claims.size(); i += 2) {
    Index product = 1;
    for (int axis = 0; axis < kAxisCount; ++axis) product *= (claims[i + 1] >> axis & 1) != 0 ? sizes[axis] : 1;
    WICK_CHECK(ctx, claims[i] == product || claims[i] == -1, "a view asks for a size of {}, where the operands have {}",
               claims[i], product);
  }
  return Status::kOk;
}

Status take_window(Context& ctx, View& view, IntList windows, AttentionOperand which) {
  const int first = 3 * static_cast<int>(which);
  if (windows[first] == kNoDim) return Status::kOk;
  return ops::slice_view(ctx, view, windows[first], windows[first + 1], windows[first + 2], 1);
}

void prepare_fused_attention(Needs& needs, const Tensor& q, const Tensor& k, const Tensor& v, const Tensor* /*mask*/,
                             IntList dims, IntList /*windows*/, IntList /*claims*/, int64_t head_count) {
  const auto heads = static_cast<Index>(head_count);
  const AttentionSizes bounds = sizes_of({q, dims, AttentionOperand::kQ, heads}, {k, dims, AttentionOperand::kK, heads},
                                         {v, dims, AttentionOperand::kV, heads}, heads);
  needs.scratch<float>(needs.workers() * attention_scratch_floats(bounds));
}

}  // namespace

// A boolean mask is true where a query sees a key. attention_axes.h explains the lists.
Status fused_attention(Context& ctx, const Tensor& whole_q, const Tensor& whole_k, const Tensor& whole_v,
                       const Tensor* mask, IntList dims, IntList windows, IntList claims, int64_t head_count,
                       double scale, std::optional<int64_t> causal_offset, bool zero_if_all_masked, Tensor& out) {
  const auto heads = static_cast<Index>(head_count);
  View q(whole_q);
  View k(whole_k);
  View v(whole_v);
  WICK_TRY(take_window(ctx, q, windows, AttentionOperand::kQ));
  WICK_TRY(take_window(ctx, k, windows, AttentionOperand::kK));
  WICK_TRY(take_window(ctx, v, windows, AttentionOperand::kV));
  const Placement queries(q, dims, AttentionOperand::kQ, heads);
  const Placement keys(k, dims, AttentionOperand::kK, heads);
  const Placement values(v, dims, AttentionOperand::kV, heads);
  const AttentionSizes s = sizes_of(queries, keys, values, heads);
  const bool fit = s.key_heads > 0 && heads % s.key_heads == 0 &&
                   ops::same_shape(q.sizes(), queries.shape_for({s.batches, heads, s.queries, s.depth})) &&
                   ops::same_shape(k.sizes(), keys.shape_for({s.batches, s.key_heads, s.keys, s.depth})) &&
                   ops::same_shape(v.sizes(), values.shape_for({s.batches, s.key_heads, s.keys, s.value_depth})) &&
                   queries.size(1) == heads;
  WICK_CHECK(ctx, fit, "queries {}, keys {} and values {} do not fit together in {} heads", q.sizes(), k.sizes(),
             v.sizes(), heads);
  WICK_TRY(check_claims(ctx, claims, s));
  const Placement result(out, dims, AttentionOperand::kOut, heads);
  WICK_TRY(out.resize(result.shape_for({s.batches, heads, s.queries, s.value_depth}), ctx.error));

  AttentionProblem problem{.sizes = s,
                           .q = queries.strided<const float>(),
                           .k = keys.strided<const float>(),
                           .v = values.strided<const float>(),
                           .out = result.strided<float>(),
                           .scale = static_cast<float>(scale),
                           .causal_offset = causal_offset,
                           .zero_if_all_masked = zero_if_all_masked};
  if (mask != nullptr) {
    const Placement placement(*mask, dims, AttentionOperand::kMask, heads);
    WICK_TRY(ops::check_broadcasts_to(ctx, mask->sizes(), placement.shape_for({s.batches, heads, s.queries, s.keys})));
    if (mask->dtype() == ScalarType::kBool) {
      problem.allowed = placement.strided<const uint8_t>();
    } else {
      problem.added = placement.strided<const float>();
    }
  }
  float* scratch = nullptr;
  WICK_TRY(ctx.scratch(scratch, ctx.workers.count() * attention_scratch_floats(s)));
  attend(ctx.workers, problem, scratch);
  return Status::kOk;
}
WICK_OP(fused_attention, "wick::attention", prepare_fused_attention);

}  // namespace wick::tuned
