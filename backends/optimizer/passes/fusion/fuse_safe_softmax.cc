// The exporter writes _safe_softmax as where(!any(!(x == -inf), dim, keepdim), 0, softmax(x, dim)).
#include <limits>

#include "backends/optimizer/passes/fusion/matching.h"
#include "backends/optimizer/passes/fusion/passes.h"
#include "tuned_ops/elementwise/term.h"

namespace wick::optimizer {
namespace {

// Whether `mask` marks the rows of `x` that are all -infinity.
bool marks_masked_rows(Graph& graph, const Operand& mask, const Operand& x) {
  const Node* none = mask.made_by("aten::logical_not.out");
  const Node* any = none != nullptr ? none->argument(0)->made_by("aten::any.out") : nullptr;
  if (any == nullptr || !is_last_dim(*any->argument(1), x) || any->argument(2)->integer() != 1) return false;
  const Node* open = any->argument(0)->made_by("aten::logical_not.out");
  const Node* masked = open != nullptr ? open->argument(0)->producer : nullptr;
  return masked != nullptr && (masked->is("aten::eq.Scalar_out") || masked->is("aten::eq.Tensor_out")) &&
         masked->argument(0) == &x && scalar_in(graph, masked->argument(1)) == -std::numeric_limits<double>::infinity();
}

}  // namespace

void fuse_safe_softmax(Graph& graph) {
  for (Node* where : graph.nodes()) {
    const Node* softmax =
        where->is("aten::where.self_out") ? where->argument(2)->made_by("aten::_softmax.out") : nullptr;
    if (softmax == nullptr) continue;
    Operand* x = softmax->argument(0);
    Operand* zeros = where->argument(1);
    Operand* out = where->out();
    const Node* like = zeros->made_by("aten::full_like.out");
    const bool is_no_larger =
        !zeros->dynamic || (like != nullptr && (like->argument(0) == x || like->argument(0) == softmax->out()));
    const std::optional<Scalar> filling = graph.uniform_value(zeros);
    if (tuned::kSingleFloats.has(x->dtype) && x->is_row_major() && out->is_dense(x->dtype) && out->sizes == x->sizes &&
        softmax->out()->dtype == x->dtype && is_last_dim(*softmax->argument(1), *x) && is_no_larger && filling &&
        filling->to<double>() == 0 && marks_masked_rows(graph, *where->argument(0), *x)) {
      graph.replace(where, "wick::safe_softmax", {x, out});
    }
  }
}

}  // namespace wick::optimizer
