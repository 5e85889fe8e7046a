// Attention, which reads its operands and writes its result through their views.
#include <numeric>

#include "backends/cpu/fused.h"
#include "backends/cpu/lowering.h"
#include "portable_ops/shape/views.h"

namespace wick::cpu {
namespace {

Heads heads_of(const Tensor& tensor) { return {tensor.data(), tensor.sizes(), tensor.strides()}; }
StoredHeads stored_heads_of(const Tensor& tensor, const View& scales) {
  const ScalarType dtype = tensor.dtype();
  return {heads_of(tensor),
          dtype == ScalarType::kFloat16    ? moves::Format::kFloat16
          : dtype == ScalarType::kBFloat16 ? moves::Format::kBFloat16
          : dtype == ScalarType::kInt8     ? moves::Format::kInt8
                                           : moves::Format::kFloat32,
          scales.rank() > 0 ? heads_of(scales) : Heads()};
}
Index rows_of(const Tensor& tensor) { return tensor.sizes().end()[-2]; }
Index columns_of(const Tensor& tensor) { return tensor.sizes().back(); }

// Saturates, since expansions can make a view of any size.
int64_t count_heads(const Tensor& tensor) {
  int64_t count = 1;
  for (const Index size : tensor.sizes().first(tensor.rank() - 2))
    count = std::min<int64_t>(count * std::min<int64_t>(size, INT32_MAX), INT32_MAX);
  return count;
}

// How many neighbouring heads are one matrix.
Index repeats_of(const Tensor& tensor) {
  Index count = 1;
  for (int d = tensor.rank() - 3; d >= 0 && (tensor.stride(d) == 0 || tensor.size(d) == 1); --d)
    count *= tensor.size(d);
  return count;
}

// [heads, rows, columns] as `sizes`, unless those are empty.
Status regroup(Context& ctx, const ops::Dims& flat, IntList sizes, View& view) {
  view = View(ScalarType::kFloat32, nullptr, flat);
  if (!sizes.empty()) WICK_TRY(ops::reshape_view(ctx, view, sizes));
  WICK_CHECK(ctx, rows_of(view) == flat[1] && columns_of(view) == flat[2], "heads of shape {} cannot be viewed as {}",
             flat, sizes);
  return Status::kOk;
}

Status view_scales(Context& ctx, const Frame& frame, const Viewed& given, const View& rows, View& scales) {
  if (given.tensor.slot < 0) return Status::kOk;
  WICK_TRY(frame.view(ctx, given, scales));
  WICK_TRY(ops::check_broadcasts_to(ctx, scales.sizes(), rows.sizes()));
  scales.expand(rows.sizes());
  return Status::kOk;
}

// Heads are one matrix only if their scales are too.
Index repeats_of(const View& rows, const View& scales) {
  return scales.rank() > 0 ? std::gcd(repeats_of(rows), repeats_of(scales)) : repeats_of(rows);
}

struct FusedAttention {
  void reserve(Needs& needs, const Frame& /*frame*/) const {
    needs.scratch<float>(needs.workers() * attention_scratch_floats(op.bounds, op.masks.size()));
  }

  // Sizes `out`, and gives it as [heads..., queries, value depth].
  Status open_result(Context& ctx, const Frame& frame, const AttentionSizes& sizes, View& result) const {
    Tensor& out = frame.out();
    WICK_TRY(regroup(ctx, {sizes.heads, sizes.queries, sizes.value_depth}, frame.integers(op.shape), result));
    if (result.rank() > out.rank() && sizes.heads == 1) result.remove(0);
    const auto source = [&](int d) { return op.order.empty() ? d : static_cast<int>(op.order[d]); };
    ops::Dims shape;
    for (int d = 0; d < out.rank(); ++d) shape.push_back(result.size(source(d)));
    WICK_CHECK(ctx, result.rank() == out.rank(), "{} heads do not fit a result of rank {}", sizes.heads, out.rank());
    WICK_TRY(out.resize(shape, ctx.error));
    for (int d = 0; d < out.rank(); ++d) result.restride(source(d), out.size(d), out.stride(d));
    result.rebase(out.data());
    return Status::kOk;
  }

  Status run(Context& ctx, const Frame& frame) const {
    View q;
    View k;
    View v;
    WICK_TRY(frame.view(ctx, op.q, q));
    WICK_TRY(frame.view(ctx, op.k, k));
    WICK_TRY(frame.view(ctx, op.v, v));
    View k_scales;
    View v_scales;
    WICK_TRY(view_scales(ctx, frame, op.k_scales, k, k_scales));
    WICK_TRY(view_scales(ctx, frame, op.v_scales, v, v_scales));
    const int64_t heads = count_heads(q);
    WICK_CHECK(ctx,
               heads <= op.bounds.heads && count_heads(k) == heads && count_heads(v) == heads &&
                   columns_of(q) == columns_of(k) && rows_of(k) == rows_of(v) && rows_of(k) <= op.bounds.keys &&
                   columns_of(q) <= op.bounds.depth,
               "queries {}, keys {} and values {} do not fit together", q.sizes(), k.sizes(), v.sizes());
    const AttentionSizes sizes{static_cast<Index>(heads),
                               heads > 0 ? std::gcd(repeats_of(k, k_scales), repeats_of(v, v_scales)) : 1,
                               rows_of(q),
                               rows_of(k),
                               columns_of(q),
                               columns_of(v)};
    View result;
    WICK_TRY(open_result(ctx, frame, sizes, result));
    if (result.numel() == 0) return Status::kOk;

    const ops::Dims flat{sizes.heads, sizes.queries, sizes.keys};
    View scores;
    for (const Inputs& regrouping : op.regroupings) WICK_TRY(regroup(ctx, flat, frame.integers(regrouping), scores));
    View elements[kMostMasks];
    AttentionMask masks[kMostMasks];
    for (size_t i = 0; i < op.masks.size(); ++i) {
      const Attention::Mask& mask = op.masks[i];
      masks[i] = {mask.masking};
      if (mask.masking.source == Masking::kWhereFuture) continue;
      WICK_TRY(regroup(ctx, flat, frame.integers(mask.scores), scores));
      WICK_TRY(frame.view(ctx, mask.elements, elements[i]));
      WICK_TRY(ops::check_broadcasts_to(ctx, elements[i].sizes(), scores.sizes()));
      masks[i].elements = heads_of(elements[i].expand(scores.sizes()));
    }
    float* scratch = nullptr;
    WICK_TRY(ctx.scratch(scratch, ctx.workers.count() * attention_scratch_floats(sizes, op.masks.size())));
    attend(ctx.workers,
           {.sizes = sizes,
            .q = heads_of(q),
            .k = stored_heads_of(k, k_scales),
            .v = stored_heads_of(v, v_scales),
            .out = heads_of(result),
            .scale = static_cast<float>(op.scale),
            .masks = {masks, op.masks.size()},
            .zero_if_all_masked = op.zero_if_all_masked,
            .reads_a_cache = op.reads_a_cache},
           scratch);
    return Status::kOk;
  }

  Attention op;
  WICK_OPERATOR("wick::attention", op)
};

}  // namespace

void lower_attention(Graph& graph, Node* node) {
  if (node->as<Attention>() == nullptr) return;
  report_engine(graph, *node, "cpu");
  lower(graph, node, FusedAttention{*node->as<Attention>()});
}

}  // namespace wick::cpu
