#include <algorithm>

#include "backends/optimizer/passes/matrix/axes.h"
#include "backends/optimizer/passes/matrix/masks.h"
#include "backends/optimizer/passes/matrix/passes.h"
#include "backends/optimizer/passes/matrix/patterns.h"
#include "backends/optimizer/passes/matrix/scores.h"

namespace wick::optimizer {
namespace {

using tuned::AttentionOperand;

struct Operands {
  Located q, k, v, out;
};

bool fit_together(const Scores& scores, const Node& product) {
  const Operand& weights = *product.argument(0);
  const Operand& out = *product.out();
  const auto is_batch = [](const Operand* tensor) {
    return is_float(tensor) && tensor->rank() == 3 && tensor->numel() > 0;
  };
  if (!is_batch(scores.queries) || !is_batch(scores.transposed_keys) || !is_batch(product.argument(1)) ||
      !is_batch(&out))
    return false;
  const Index count = weights.size(0);
  const Index depth = scores.queries->size(2);
  return scores.queries->sizes == Sizes{count, weights.size(1), depth} &&
         scores.transposed_keys->sizes == Sizes{count, depth, weights.size(2)} &&
         product.argument(1)->sizes == Sizes{count, weights.size(2), out.size(2)} &&
         out.sizes == Sizes{count, weights.size(1), out.size(2)} && out.is_row_major();
}

// Empty unless each head of keys and values serves `group` heads of queries.
std::optional<Operands> locate(Graph& graph, const Scores& scores, const Node& product, Index group) {
  const Operand& weights = *product.argument(0);
  const AxisTracker tracker(graph, {weights.size(0) / scores.heads, scores.heads / group, group, weights.size(1),
                                    weights.size(2), scores.queries->size(2), product.out()->size(2)});
  const auto k = tracker.source_of(scores.transposed_keys, Axis::kDepth, Axis::kKeys, AttentionOperand::kK);
  const auto v = tracker.source_of(product.argument(1), Axis::kKeys, Axis::kValueDepth, AttentionOperand::kV);
  if (!k || !v) return std::nullopt;
  const auto q = tracker.source_of(scores.queries, Axis::kQueries, Axis::kDepth, AttentionOperand::kQ);
  if (!q) return std::nullopt;
  Operands operands{*q, *k, *v, tracker.destination_of(product.out())};
  for (const Node* node : scores.nodes) tracker.add_claims_of_scores(*node, operands.out);
  return operands;
}

// With the largest groups that the graph has.
std::optional<Operands> locate(Graph& graph, const Scores& scores, const Node& product) {
  constexpr Index kLargestGroup = 256;
  for (Index group = std::min(scores.heads, kLargestGroup); group >= 1; --group) {
    if (scores.heads % group != 0) continue;
    if (std::optional<Operands> operands = locate(graph, scores, product, group)) return operands;
  }
  return std::nullopt;
}

std::vector<Operand*> list_of_claims(Graph& graph, const Operands& operands) {
  std::vector<Operand*> list;
  for (const Located* located : {&operands.q, &operands.k, &operands.v, &operands.out}) {
    for (const auto& [size, axes] : located->claims) list.insert(list.end(), {size, graph.operand(axes)});
  }
  return list;
}

std::vector<Operand*> list_of_windows(Graph& graph, const Operands& operands) {
  std::vector<Operand*> list;
  Operand* none = graph.operand(tuned::kNoDim);
  for (const Located* located : {&operands.q, &operands.k, &operands.v}) {
    const Window window = located->window.value_or(Window{tuned::kNoDim, none, none});
    list.insert(list.end(), {graph.operand(window.dim), window.start, window.end});
  }
  return list;
}

void fuse(Graph& graph, Node* product, const Scores& scores, const Operands& operands) {
  const FusedMask mask = fuse_masks(graph, product, scores.masks);
  Ints dims;
  for (const Ints* each : {&operands.q.dims, &operands.k.dims, &operands.v.dims, &mask.dims, &operands.out.dims}) {
    dims.insert(dims.end(), each->begin(), each->end());
  }
  Operand* claims = graph.copy_of({.kind = Kind::kIntList, .items = list_of_claims(graph, operands)});
  graph.replace(
      operands.out.tensor->producer, "wick::attention",
      {operands.q.tensor, operands.k.tensor, operands.v.tensor, mask.tensor, dims, list_of_windows(graph, operands),
       claims, int64_t{scores.heads}, scores.scale * operands.q.scale * operands.k.scale,
       mask.causal_offset ? Argument(*mask.causal_offset) : Argument(std::nullopt), scores.zero_if_all_masked,
       operands.out.tensor});
}

}  // namespace

void fuse_attention(Graph& graph) {
  for (Node* node : graph.nodes()) {
    if (!node->is("aten::bmm.out") || node->argument(0)->rank() != 3 || node->out()->is_constant) continue;
    const std::optional<Scores> scores = match_scores(graph, node);
    if (!scores || !fit_together(*scores, *node)) continue;
    if (const std::optional<Operands> operands = locate(graph, *scores, *node)) fuse(graph, node, *scores, *operands);
  }
}

}  // namespace wick::optimizer
