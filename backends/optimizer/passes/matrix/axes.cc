#include "backends/optimizer/passes/matrix/axes.h"

#include <algorithm>
#include <limits>

#include "backends/optimizer/passes/general/copies.h"
#include "backends/optimizer/passes/matrix/patterns.h"

namespace wick::optimizer {
namespace {

using Layout = AxisTracker::Layout;
using tuned::AttentionOperand;
using tuned::kNoDim;

constexpr std::string_view kSlice = "aten::slice_copy.Tensor_out";

// Notes the sizes that a view or an expansion with a dynamic side asks for.
void add_claims(const Node& node, const Layout& output, Located& located) {
  const bool lists_sizes = node.is(Graph::kView) || node.is("aten::view_copy.out") || node.is("aten::expand_copy.out");
  if (!lists_sizes || (!node.argument(0)->dynamic && !node.out()->dynamic)) return;
  const std::vector<Operand*>& sizes = node.argument(1)->items;
  for (size_t d = 0; d < std::min(sizes.size(), output.size()); ++d) {
    int64_t bits = 0;
    for (const Axis axis : output[d]) bits |= tuned::bit_of(axis);
    located.claims.emplace_back(sizes[d], bits);
  }
}

std::optional<Layout> unexpanded(const Layout& after, const Operand& input, const Operand& output) {
  const int added = output.rank() - input.rank();
  if (added < 0) return std::nullopt;
  Layout layout(after.begin() + added, after.end());
  for (int d = 0; d < input.rank(); ++d) {
    if (input.size(d) == 1) {
      layout[d].clear();
    } else if (input.size(d) != output.size(d + added)) {
      return std::nullopt;
    }
  }
  return layout;
}

}  // namespace

Axes AxisTracker::present(const Axes& axes) const {
  Axes kept = axes;
  std::erase_if(kept, [this](Axis axis) { return bounds_[static_cast<int>(axis)] == 1; });
  return kept;
}

Layout AxisTracker::batched(Axis first, Axis second) const {
  return {present({Axis::kBatch, Axis::kKeyHeads, Axis::kGroup}), present({first}), present({second})};
}

// Empty if a dimension would end within an axis.
std::optional<Layout> AxisTracker::regrouped(const Layout& layout, const Sizes& sizes) const {
  Axes all;
  for (const Axes& axes : layout) all.insert(all.end(), axes.begin(), axes.end());
  Layout result(sizes.size());
  auto next = all.begin();
  for (size_t d = 0; d < sizes.size(); ++d) {
    Index size = 1;
    for (; size < sizes[d] && next != all.end(); ++next) {
      size *= bounds_[static_cast<int>(*next)];
      result[d].push_back(*next);
    }
    if (size != sizes[d]) return std::nullopt;
  }
  return next == all.end() ? std::optional(result) : std::nullopt;
}

// The same step for a slice or a selection, which becomes the window.
std::optional<Layout> AxisTracker::before_cut(const Node& node, const Layout& after, Located& located) const {
  const int rank = node.argument(0)->rank();
  const int64_t given_dim = node.argument(1)->integer().value_or(rank);
  if (given_dim < -rank || given_dim >= rank) return std::nullopt;
  const int dim = static_cast<int>(given_dim < 0 ? given_dim + rank : given_dim);
  Layout layout = after;
  if (node.is(kSlice)) {
    if (node.argument(4)->integer() != 1 || std::ssize(after) != rank) return std::nullopt;
    const auto given_or = [this](Operand* end, int64_t absent) {
      return end->is_none() ? graph_.operand(absent) : end;
    };
    located.window = {dim, given_or(node.argument(2), 0),
                      given_or(node.argument(3), std::numeric_limits<int64_t>::max())};
    return layout;
  }
  const int64_t position = node.argument(2)->integer().value_or(-1);
  if (position < 0 || position >= node.argument(0)->size(dim) || std::ssize(after) != rank - 1) return std::nullopt;
  located.window = {dim, graph_.operand(position), graph_.operand(position + 1)};
  layout.emplace(layout.begin() + dim);
  return layout;
}

// Steps from the output of `node` to its input.
std::optional<Layout> AxisTracker::before(const Node& node, const Layout& after, bool may_scale,
                                          Located& located) const {
  if (const std::optional<Scaling> scaling = may_scale ? scaling_of(graph_, node) : std::nullopt) {
    located.tensor = scaling->x;
    located.scale *= scaling->factor;
    return after;
  }
  if (node.arguments.empty() || !is_float(node.argument(0))) return std::nullopt;
  located.tensor = node.argument(0);
  // A window can be carried only through permutations.
  if (!located.window) {
    add_claims(node, after, located);
    if (only_reshapes(node)) return regrouped(after, located.tensor->sizes);
    if (node.is("aten::expand_copy.out")) return unexpanded(after, *located.tensor, *node.out());
    if (node.is(kSlice) || node.is("aten::select_copy.int_out")) return before_cut(node, after, located);
  }
  const std::optional<Ints> sources = permutation_of(node);
  if (!sources) return std::nullopt;
  if (located.window) located.window->dim = (*sources)[located.window->dim];
  Layout layout(after.size());
  for (size_t d = 0; d < after.size(); ++d) layout[(*sources)[d]] = after[d];
  return layout;
}

std::optional<Ints> AxisTracker::dims_of(const Layout& layout, Axis rows, Axis columns, bool key_heads_only) const {
  const Axes heads = key_heads_only ? present({Axis::kKeyHeads}) : present({Axis::kKeyHeads, Axis::kGroup});
  const Axes wanted[] = {present({Axis::kBatch}), heads, present({rows}), present({columns})};
  Ints dims(4, kNoDim);
  for (int64_t d = 0; d < std::ssize(layout); ++d) {
    if (layout[d].empty()) continue;
    const auto* found = std::find(std::begin(wanted), std::end(wanted), layout[d]);
    if (found != std::end(wanted)) {
      dims[found - wanted] = d;
    } else if (layout[d] == batched(rows, columns)[0] && heads == present({Axis::kKeyHeads, Axis::kGroup})) {
      dims[0] = dims[1] = d;
    } else {
      return std::nullopt;
    }
  }
  // Only keys and values may repeat, and only across the batch: the operator takes the other sizes from its operands.
  for (int i = key_heads_only ? 1 : 0; i < 4; ++i) {
    if (dims[i] == kNoDim && !wanted[i].empty()) return std::nullopt;
  }
  return dims;
}

std::optional<Located> AxisTracker::source_of(Operand* factor, Axis first, Axis second, AttentionOperand which) const {
  const bool transposed = which == AttentionOperand::kK;
  std::optional<Located> best;
  Located at{factor};
  for (std::optional<Layout> layout = batched(first, second); layout;) {
    if (const auto dims =
            dims_of(*layout, transposed ? second : first, transposed ? first : second, which != AttentionOperand::kQ)) {
      at.dims = *dims;
      best = at;
    }
    if (at.tensor->producer == nullptr) break;
    layout = before(*at.tensor->producer, *layout, which != AttentionOperand::kV, at);
  }
  return best;
}

Located AxisTracker::destination_of(Operand* result) const {
  Located best{result};
  Located at{result};
  for (std::optional<Layout> layout = batched(Axis::kQueries, Axis::kValueDepth); layout;) {
    const std::optional<Ints> dims = dims_of(*layout, Axis::kQueries, Axis::kValueDepth, false);
    if (dims && (dims->back() == kNoDim || at.tensor->view().stride(static_cast<int>(dims->back())) == 1)) {
      at.dims = *dims;
      best = at;
    }
    const Node* user = at.tensor->sole_user();
    if (user == nullptr) break;
    if (const std::optional<Ints> sources = permutation_of(*user)) {
      const Layout unpermuted = *layout;
      for (size_t d = 0; d < sources->size(); ++d) (*layout)[d] = unpermuted[(*sources)[d]];
    } else {
      layout = only_reshapes(*user) ? regrouped(*layout, user->out()->sizes) : std::nullopt;
      if (!layout) break;
      add_claims(*user, *layout, at);
    }
    at.tensor = user->out();
  }
  return best;
}

void AxisTracker::add_claims_of_scores(const Node& node, Located& located) const {
  Layout layout = batched(Axis::kQueries, Axis::kKeys);
  if (node.out()->rank() == 4)
    layout = {present({Axis::kBatch}), present({Axis::kKeyHeads, Axis::kGroup}), layout[1], layout[2]};
  add_claims(node, layout, located);
}

}  // namespace wick::optimizer
