// Gather and scatter, with an index that is expanded as they read it. Where it repeats along a row, they move or add
// that row in vectors.
#include "backends/cpu/fused.h"
#include "backends/cpu/lowering.h"
#include "portable_ops/indexing/elements.h"
#include "portable_ops/indexing/selection.h"

namespace wick::cpu {
namespace {

struct FusedGather {
  void reserve(Needs& needs, const Frame& frame) const {
    const View x(frame[op.x]);
    if (op.type == Gather::kScatterReduce) ops::prepare_counts(needs, x, op.dim, x, x, op.reduction);
  }

  Status run(Context& ctx, const Frame& frame) const {
    View index;
    WICK_TRY(frame.view(ctx, op.index, index));
    WICK_TRY(ops::check_countable(ctx, index.sizes()));
    const Tensor& x = frame[op.x];
    if (op.type == Gather::kGather) return ops::gather(ctx, x, op.dim, index, false, frame.out());
    const Tensor& source = frame[op.source];
    if (op.type == Gather::kScatterReduce)
      return ops::scatter_reduce(ctx, x, op.dim, index, source, op.reduction, op.includes_x, frame.out());
    return (op.type == Gather::kScatter ? ops::scatter : ops::scatter_add)(ctx, x, op.dim, index, source, frame.out());
  }

  Gather op;
  WICK_OPERATOR("wick::gather", op)
};

}  // namespace

void lower_gather(Graph& graph, Node* node) {
  const auto* gather = node->as<Gather>();
  const auto* view = gather != nullptr ? gather->index.tensor->made_by<Rearrange>() : nullptr;
  if (view == nullptr || view->step.type != ViewStep::kExpand) return;
  FusedGather fused{*gather};
  fused.op.index.look_through(*view);
  const bool patches = node->patches;
  lower(graph, node, std::move(fused))->patches = patches;
}

}  // namespace wick::cpu
