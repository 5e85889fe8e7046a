#include "backends/optimizer/passes/general/copies.h"

#include <algorithm>
#include <numeric>

namespace wick::optimizer {
namespace {

Ints identity(int rank) {
  Ints dims(rank);
  std::iota(dims.begin(), dims.end(), 0);
  return dims;
}

// Counts negative dimensions from the end. False if one is out of range.
bool wrap(Ints& dims, int rank) {
  for (int64_t& dim : dims) {
    if (dim < -rank || dim >= rank) return false;
    if (dim < 0) dim += rank;
  }
  return true;
}

std::optional<Ints> dims_of(const Operand& operand) {
  return operand.integer() ? Ints{*operand.integer()} : operand.integers();
}

bool gives_planned_sizes(const Node& node, const Ints& sources) {
  Sizes sizes;
  for (const int64_t source : sources) sizes.push_back(source < 0 ? 1 : node.argument(0)->sizes[source]);
  return sizes == node.out()->sizes && node.out()->dtype == node.argument(0)->dtype &&
         (node.out()->dynamic || !node.argument(0)->dynamic);
}

std::optional<Ints> sources_of(const Node& node) {
  const bool adds = node.is("aten::unsqueeze_copy.out");
  if (!adds && !node.is("aten::squeeze_copy.dims_out") && !node.is("aten::squeeze_copy.dim_out"))
    return permutation_of(node);
  const Operand& x = *node.argument(0);
  std::optional<Ints> dims = dims_of(*node.argument(1));
  if (!dims || !wrap(*dims, x.rank() + (adds ? 1 : 0))) return std::nullopt;
  Ints sources = identity(x.rank());
  if (adds) {
    sources.insert(sources.begin() + dims->front(), -1);
    return sources;
  }
  const auto is_listed = [&](int64_t dim) { return std::find(dims->begin(), dims->end(), dim) != dims->end(); };
  // A dynamic dimension may be 1 in one call and not in the next.
  if (x.dynamic && std::any_of(dims->begin(), dims->end(), [&](int64_t dim) { return x.sizes[dim] != 1; }))
    return std::nullopt;
  std::erase_if(sources, [&](int64_t dim) { return is_listed(dim) && x.sizes[dim] == 1; });
  return sources;
}

// The dimensions that matter to the order of the bytes, outermost first.
Ints order_in_memory(const Operand& tensor, const Ints& names) {
  Ints order;
  for (const uint8_t dim : tensor.dim_order) {
    if (tensor.sizes[dim] != 1) order.push_back(names[dim]);
  }
  return order;
}

}  // namespace

std::optional<Ints> permutation_of(const Node& node) {
  const bool is_t = node.is("aten::t_copy.out");
  if (!is_t && !node.is("aten::permute_copy.out") && !node.is("aten::transpose_copy.int_out")) return std::nullopt;
  const int rank = node.argument(0)->rank();
  std::optional<Ints> dims = identity(rank);
  if (is_t) {
    if (rank > 2) return std::nullopt;
    std::reverse(dims->begin(), dims->end());
  } else if (node.is("aten::permute_copy.out")) {
    dims = node.argument(1)->integers();
    if (!dims || std::ssize(*dims) != rank || !wrap(*dims, rank) ||
        !std::is_permutation(dims->begin(), dims->end(), identity(rank).begin()))
      return std::nullopt;
  } else {
    Ints pair = {node.argument(1)->integer().value_or(rank), node.argument(2)->integer().value_or(rank)};
    if (!wrap(pair, rank)) return std::nullopt;
    std::swap((*dims)[pair[0]], (*dims)[pair[1]]);
  }
  return gives_planned_sizes(node, *dims) ? dims : std::nullopt;
}

std::optional<Ints> regrouping_of(const Node& node) {
  const std::optional<Ints> sources = sources_of(node);
  if (!sources || !gives_planned_sizes(node, *sources)) return std::nullopt;
  const Operand& x = *node.argument(0);
  return order_in_memory(x, identity(x.rank())) == order_in_memory(*node.out(), *sources) ? sources : std::nullopt;
}

bool may_share_memory(const Node& node) {
  return !node.argument(0)->is_deep_view() && (!node.argument(0)->root()->is_state || !node.out()->is_output);
}

}  // namespace wick::optimizer
