// Gather and scatter, with an index that is expanded to `sizes` as they read it. Where it repeats along a row, they
// move or add that row in vectors.
#include "portable_ops/indexing/elements.h"
#include "portable_ops/indexing/selection.h"
#include "portable_ops/shape/views.h"
#include "runtime/operator.h"

namespace wick::tuned {
namespace {

template <auto kOperator>
struct Expanding;

template <class... Rest, Status (*kOperator)(Context&, const Tensor&, int64_t, const Tensor&, Rest...)>
struct Expanding<kOperator> {
  static Status run(Context& ctx, IntList sizes, const Tensor& self, int64_t dim, const Tensor& index, Rest... rest) {
    View expanded(index);
    WICK_TRY(ops::expand_view(ctx, expanded, sizes));
    WICK_TRY(ops::check_countable(ctx, expanded.sizes()));
    return kOperator(ctx, self, dim, expanded, rest...);
  }
};

void prepare_reduction(Needs& needs, IntList /*sizes*/, const Tensor& self, int64_t dim, const Tensor& index,
                       const Tensor& src, std::string_view reduce) {
  ops::prepare_counts(needs, self, dim, index, src, reduce);
}

}  // namespace

WICK_OP_AS(expanding_gather, "wick::gather", Expanding<ops::gather>::run);
WICK_OP_AS(expanding_scatter, "wick::scatter", Expanding<ops::scatter>::run);
WICK_OP_AS(expanding_scatter_add, "wick::scatter_add", Expanding<ops::scatter_add>::run);
WICK_OP_AS(expanding_scatter_reduce, "wick::scatter_reduce", Expanding<ops::scatter_reduce>::run, prepare_reduction);

}  // namespace wick::tuned
