#include "backends/cpu/fused.h"

#include "portable_ops/shape/views.h"

namespace wick::cpu {
namespace {

Status arrange(Context& ctx, View& view, const Ints& sources) {
  Index sizes[kMaxRank];
  Index strides[kMaxRank];
  for (size_t d = 0; d < sources.size(); ++d) {
    sizes[d] = sources[d] < 0 ? 1 : view.size(static_cast<int>(sources[d]));
    strides[d] = sources[d] < 0 ? 0 : view.stride(static_cast<int>(sources[d]));
  }
  const View arranged(view.dtype(), view.data(), {sizes, sources.size()}, strides);
  WICK_CHECK(ctx, arranged.numel() == view.numel(), "shape {} cannot become {}", view.sizes(), arranged.sizes());
  view = arranged;
  return Status::kOk;
}

}  // namespace

Status Frame::view(Context& ctx, const Viewed& viewed, View& view) const {
  view = View((*this)[viewed.tensor]);
  for (const ViewStep& step : viewed.steps) {
    if (step.type == ViewStep::kArrange) {
      WICK_TRY(arrange(ctx, view, step.sources));
    } else if (step.type == ViewStep::kSlice) {
      WICK_TRY(ops::slice_view(ctx, view, step.dim, integer(step.start), integer(step.end), step.step));
    } else if (step.type == ViewStep::kSelect) {
      WICK_TRY(ops::select_view(ctx, view, step.dim, numbers_[step.start.slot]));
    } else {
      WICK_TRY(ops::expand_view(ctx, view, integers(step.sizes)));
    }
  }
  return Status::kOk;
}

}  // namespace wick::cpu
