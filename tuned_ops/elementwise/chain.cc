// The operator that fuse_elementwise puts in the place of a chain.
#include "tuned_ops/elementwise/chain.h"

#include "portable_ops/shape/views.h"
#include "portable_ops/support/shapes.h"
#include "tuned_ops/elementwise/evaluate.h"

namespace wick::tuned {
namespace {

Status take_step(Context& ctx, const ViewStep& step, View& view) {
  if (step.kind == ViewStep::kSlice) return ops::slice_view(ctx, view, step.dim, step.start, step.end, step.step);
  if (step.kind == ViewStep::kSelect) return ops::select_view(ctx, view, step.dim, step.start);
  const View before(view);
  for (int d = 0; d < view.rank(); ++d) view.restride(d, before.size(step.order[d]), before.stride(step.order[d]));
  return Status::kOk;
}

}  // namespace

Status run_chain(Context& ctx, const Tensor& recipe, TensorList tensors, Tensor& out) {
  WICK_CHECK(ctx, recipe.nbytes() == sizeof(Chain) && tensors.size() <= kMaxInputs, "this is not a chain");
  const Chain& chain = *recipe.data<Chain>();
  const Tensor* inputs[kMaxInputs];
  for (Index i = 0; i < tensors.size(); ++i) inputs[i] = &tensors[i];
  View views[kMaxInputs];
  for (const ViewStep& step : std::span(chain.views, chain.view_count)) {
    View& view = views[step.input];
    if (inputs[step.input] != &view) inputs[step.input] = &(view = View(*inputs[step.input]));
    WICK_TRY(take_step(ctx, step, view));
  }
  return evaluate(ctx, chain.program, {inputs, static_cast<size_t>(tensors.size())}, out);
}
WICK_OP(run_chain, "wick::elementwise");

}  // namespace wick::tuned
