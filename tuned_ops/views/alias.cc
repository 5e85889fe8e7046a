// The operator that make_views puts in the place of a copy.
#include "portable_ops/support/shapes.h"
#include "runtime/operator.h"

namespace wick::tuned {

// The plan has already laid `out` in the memory of `x`, so only its sizes are left to set: those of the dimensions of
// `x` that `sources` names, and for -1 the planned one.
Status alias(Context& ctx, const Tensor& x, IntList sources, Tensor& out) {
  ops::Dims sizes;
  for (const int64_t source : sources)
    sizes.push_back(source < 0 ? out.layout().bounds[sizes.rank()] : x.size(static_cast<int>(source)));
  WICK_TRY(out.resize(sizes, ctx.error));
  WICK_CHECK(ctx, out.nbytes() == x.nbytes(), "shape {} cannot become {}", x.sizes(), out.sizes());
  return Status::kOk;
}
WICK_OP(alias, "wick::alias");

}  // namespace wick::tuned
