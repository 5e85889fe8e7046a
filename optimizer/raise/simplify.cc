#include <algorithm>

#include "optimizer/raise/passes.h"
#include "optimizer/raise/writer.h"

namespace wick::optimizer {
namespace {

bool changes_nothing(const Rearrange& rearrange, const Operand& out) {
  const Operand& x = *rearrange.x;
  const ViewStep& step = rearrange.step;
  if (!same_layout(x, out)) return false;
  if (step.type == ViewStep::kArrange) return step.sources == ascending(x.rank());
  const auto is_known = [](const Operand* number) { return number == nullptr || number->integer(); };
  // Where sizes are computed, the call is what checks them.
  return x.shape == out.shape && (x.dynamic || (is_known(step.start) && is_known(step.end) &&
                                                std::all_of(step.sizes.begin(), step.sizes.end(), is_known)));
}

// As padding by reflection is written, even where there is none to add.
bool picks_all_in_order(Graph& graph, const Pick& pick) {
  const int dim = static_cast<int>(pick.indices.size()) - 1;
  if (dim < 0 || dim >= pick.x->rank() || std::count(pick.indices.begin(), pick.indices.end(), nullptr) != dim)
    return false;
  Operand* index = pick.indices.back();
  if (index == nullptr || index->dtype != ScalarType::kInt64 || index->shape != Extents{pick.x->extent(dim)} ||
      graph.materialize(index) == nullptr) {
    return false;
  }
  return std::ranges::equal(std::span(index->view().data<int64_t>(), index->numel()),
                            ascending(static_cast<int>(index->numel())));
}

// Null unless the result is that input.
Operand* unchanged_input(Graph& graph, const Node& node) {
  const Operand& out = *node.out();
  if (const auto* view = node.as<Rearrange>(); view != nullptr && changes_nothing(*view, out)) return view->x;
  const auto is_like_out = [&](const Operand* x) { return same_layout(*x, out) && x->shape == out.shape; };
  if (const auto* resize = node.as<Resize>(); resize != nullptr && out.is_float() && is_like_out(resize->x))
    return resize->x;
  if (const auto* joined = node.as<Concatenate>(); joined != nullptr && joined->parts.size() == 1)
    return is_like_out(joined->parts[0]) ? static_cast<Operand*>(joined->parts[0]) : nullptr;
  if (const auto* pad = node.as<Pad>(); pad != nullptr && is_like_out(pad->x) && pad->margins()) return pad->x;
  if (const auto* pick = node.as<Pick>(); pick != nullptr && is_like_out(pick->x) && picks_all_in_order(graph, *pick))
    return pick->x;
  return nullptr;
}

// Whether it gives the same elements in the same order at every size.
bool only_reshapes(const Rearrange& rearrange, const Operand& out) {
  const Operand& x = *rearrange.x;
  if (!x.is_row_major() || !out.is_row_major() || x.numel() != out.numel()) return false;
  if (rearrange.reshapes()) return true;
  return !x.dynamic && !out.dynamic &&
         (rearrange.step.type == ViewStep::kExpand || keeps_bytes_in_order(rearrange, out));
}

// Writes a simpler node for the same result, if there is one.
bool rewrite(Graph& graph, Node* node) {
  const Writer writer(graph, node);
  Operand* out = node->out();
  if (const Map* outer = map_of(out, Function::kClamp)) {
    const Map* inner = map_of(outer->a, Function::kClamp);
    if (inner == nullptr || outer->a->sole_user() == nullptr || !out->is_float() || !inner->a->is_float()) return false;
    const auto clamped = [&](double bound) { return std::clamp(bound, outer->low, outer->high); };
    writer.map({.function = Function::kClamp, .a = inner->a, .low = clamped(inner->low), .high = clamped(inner->high)},
               out);
    return true;
  }
  const auto* outer = node->as<Rearrange>();
  if (outer == nullptr) return false;
  const auto* inner = outer->x->made_by<Rearrange>();
  if (outer->permutes() && inner != nullptr && inner->permutes()) {
    writer.permute(inner->x, arranged(inner->step.sources, outer->step.sources), out);
    return true;
  }
  if (!only_reshapes(*outer, *out)) return false;
  const bool skips_one =
      inner != nullptr && !inner->x->dynamic && !outer->x->dynamic && only_reshapes(*inner, *outer->x);
  if (node->view_offset && !skips_one) return false;
  writer.reshape(skips_one ? inner->x : outer->x, outer->reshapes() ? outer->step.sizes : graph.literals(out->bounds()),
                 out);
  return true;
}

}  // namespace

void simplify(Graph& graph) {
  for (Node* node : graph.nodes()) {
    if (node->erased || !node->meaning) continue;
    for (Operand* out = node->out();; node = out->producer) {
      if (Operand* same = unchanged_input(graph, *node)) {
        graph.replace_uses(out, same);
        break;
      }
      if (!rewrite(graph, node)) break;
      graph.erase_if_unused(node);
    }
  }
}

void split_indices(Graph& graph) {
  const auto is_positions = [](const Operand* index) {
    return index != nullptr && index->is_dense(ScalarType::kInt64) && !index->dynamic && index->numel() > 0;
  };
  for (Node* node : graph.nodes()) {
    // x[..., rows[:, None], columns]
    const auto* pick = node->as<Pick>();
    if (pick == nullptr || node->is_constant() || pick->x->rank() < 2 || std::ssize(pick->indices) != pick->x->rank() ||
        std::count(pick->indices.begin(), pick->indices.end() - 2, nullptr) != pick->x->rank() - 2) {
      continue;
    }
    Operand* x = pick->x;
    Operand* rows = pick->indices.end()[-2];
    Operand* columns = pick->indices.back();
    if (!is_positions(rows) || !is_positions(columns) || rows->bounds() != Sizes{rows->numel(), 1} ||
        columns->rank() != 1 || rows->numel() < x->bound(-2) || node->out()->rank() != x->rank()) {
      continue;
    }
    const Writer writer(graph, node);
    Inputs indices = pick->indices;
    indices.end()[-2] = nullptr;
    Extents shape(x->shape.begin(), x->shape.end() - 1);
    shape.push_back(columns->extent(0));
    Operand* widened = writer.pick(x, indices, graph.tensor_of(x->dtype, shape, x->dynamic));
    indices.pop_back();
    indices.back() = writer.reshape(rows, {rows->numel()});
    writer.pick(widened, indices, node->out());
    graph.erase_if_unused(node);
  }
}

}  // namespace wick::optimizer
