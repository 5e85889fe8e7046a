#include "optimizer/plan/passes.h"
#include "optimizer/raise/writer.h"
#include "portable_ops/support/shapes.h"

namespace wick::optimizer {
namespace {

// Keeps every view aligned for any dtype and for vector loads.
constexpr Index kViewAlignment = 16;

struct Alias {
  Ints sources;  // The dimension of the input whose size each of the result's has, or -1 for the planned size.
  Index offset = 0;
};

// The plan has already laid `out` in the memory of `x`, so only its sizes are left to set.
Status set_sizes(Context& ctx, const Tensor& x, IntList sources, Tensor& out) {
  ops::Dims sizes;
  for (const int64_t source : sources)
    sizes.push_back(source < 0 ? out.layout().bounds[sizes.rank()] : x.size(static_cast<int>(source)));
  WICK_TRY(out.resize(sizes, ctx.error));
  WICK_CHECK(ctx, out.nbytes() == x.nbytes(), "shape {} cannot become {}", x.sizes(), out.sizes());
  return Status::kOk;
}
constexpr Operator kAlias = make_operator<set_sizes>("wick::alias");

std::optional<Alias> alias_of(const Parts& parts, const Operand& out) {
  if (!parts.x->is_row_major() || !out.is_row_major()) return std::nullopt;
  Ints sources = ascending(parts.splits ? parts.x->rank() : out.rank());
  if (parts.splits) sources.push_back(-1);
  return Alias{sources};
}

// A static slice or selection whose elements are side by side.
std::optional<Alias> contiguous_part(const Operand& x, const ViewStep& step, const Operand& out) {
  const std::optional<int64_t> given = step.start != nullptr ? step.start->integer() : 0;
  if (x.dynamic || out.dynamic || !out.is_row_major() || out.numel() == 0 || !given || step.step != 1 ||
      (step.end != nullptr && !step.end->integer())) {
    return std::nullopt;
  }
  const int64_t start = *given < 0 ? *given + x.bound(step.dim) : *given;
  const Index length = step.type == ViewStep::kSelect ? 1 : out.bound(step.dim);
  if (start < 0 || start > x.bound(step.dim) - length) return std::nullopt;

  View part = x.view();
  const Index offset = static_cast<Index>(start) * part.stride(step.dim) * part.element_size();
  part.restride(step.dim, length, part.stride(step.dim));
  if (!part.is_row_major() || part.numel() != out.numel() || offset % kViewAlignment != 0) return std::nullopt;
  return Alias{Ints(out.rank(), -1), offset};
}

std::optional<Alias> alias_of(const Node& node) {
  if (const auto* parts = node.as<Parts>()) return alias_of(*parts, *node.out());
  const auto* rearrange = node.as<Rearrange>();
  if (rearrange == nullptr || node.view_offset) return std::nullopt;
  const ViewStep& step = rearrange->step;
  if (step.type == ViewStep::kSlice || step.type == ViewStep::kSelect)
    return contiguous_part(*rearrange->x, step, *node.out());
  return keeps_bytes_in_order(*rearrange, *node.out()) ? std::optional(Alias{step.sources}) : std::nullopt;
}

// The executor points only a reshape at memory that the plan does not lay out.
bool is_planned(const Operand* tensor) {
  for (int depth = 0; tensor->producer != nullptr && tensor->producer->view_offset; ++depth) {
    if (depth == kDeepestLook) return false;
    tensor = tensor->producer->inputs[0];
  }
  return !tensor->is_constant && !tensor->borrowed;
}

}  // namespace

void make_views(Graph& graph) {
  for (Node* node : graph.nodes()) {
    const std::optional<Alias> alias = alias_of(*node);
    if (!alias || !is_planned(node->inputs[0])) continue;
    graph.insert(node, kAlias, {node->inputs[0], alias->sources, node->out()})->view_offset = alias->offset;
    graph.erase_if_unused(node);
  }
}

}  // namespace wick::optimizer
