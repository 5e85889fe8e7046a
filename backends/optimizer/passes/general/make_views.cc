#include <numeric>

#include "backends/optimizer/passes/general/copies.h"
#include "backends/optimizer/passes/general/passes.h"

namespace wick::optimizer {
namespace {

// Keeps every view aligned for any dtype and for vector loads.
constexpr Index kViewAlignment = 16;

struct Alias {
  Ints sources;  // See wick::alias.
  Index offset = 0;
};

std::optional<Alias> complex_alias(const Node& node) {
  const bool to_real = node.is("aten::view_as_real_copy.out");
  if (!to_real && !node.is("aten::view_as_complex_copy.out")) return std::nullopt;
  const Operand& complex = to_real ? *node.argument(0) : *node.out();
  const Operand& real = to_real ? *node.out() : *node.argument(0);
  Sizes pairs = complex.sizes;
  pairs.push_back(2);
  const bool matching = (complex.is_dense(ScalarType::kComplex64) && real.is_dense(ScalarType::kFloat32)) ||
                        (complex.is_dense(ScalarType::kComplex128) && real.is_dense(ScalarType::kFloat64));
  if (!matching || real.sizes != pairs) return std::nullopt;
  Ints sources(node.out()->rank(), -1);
  std::iota(sources.begin(), sources.begin() + complex.rank(), 0);
  return Alias{sources};
}

// A static slice or selection whose elements are side by side.
std::optional<Alias> contiguous_part(const Node& node) {
  const bool selects = node.is("aten::select_copy.int_out");
  if (!selects && !node.is("aten::slice_copy.Tensor_out")) return std::nullopt;
  const Operand& x = *node.argument(0);
  const Operand& out = *node.out();
  const std::optional<int64_t> given_dim = node.argument(1)->integer();
  const std::optional<int64_t> given_start = node.argument(2)->is_none() ? 0 : node.argument(2)->integer();
  if (x.dynamic || out.dynamic || !out.is_dense(x.dtype) || out.numel() == 0 ||
      out.rank() != x.rank() - (selects ? 1 : 0) || !given_dim || *given_dim < -x.rank() || *given_dim >= x.rank() ||
      !given_start || (!selects && (node.argument(4)->integer() != 1 || !node.argument(3)->is_constant))) {
    return std::nullopt;
  }
  const int dim = static_cast<int>(*given_dim < 0 ? *given_dim + x.rank() : *given_dim);
  const int64_t start = *given_start < 0 ? *given_start + x.size(dim) : *given_start;
  const Index length = selects ? 1 : out.size(dim);
  if (start < 0 || start > x.size(dim) - length) return std::nullopt;

  View part = x.view();
  const Index offset = static_cast<Index>(start) * part.stride(dim) * part.element_size();
  part.restride(dim, length, part.stride(dim));
  if (!part.is_row_major() || part.numel() != out.numel() || offset % kViewAlignment != 0) return std::nullopt;
  return Alias{Ints(out.rank(), -1), offset};
}

std::optional<Alias> alias_of(const Node& node) {
  if (std::optional<Ints> sources = regrouping_of(node)) return Alias{*sources};
  if (std::optional<Alias> alias = complex_alias(node)) return alias;
  return contiguous_part(node);
}

}  // namespace

void make_views(Graph& graph) {
  for (Node* node : graph.nodes()) {
    const std::optional<Alias> alias = alias_of(*node);
    const Operand* root = alias ? node->argument(0)->root() : nullptr;
    if (!alias || root->is_constant || root->borrowed || !may_share_memory(*node)) continue;
    graph.replace(node, "wick::alias", {node->argument(0), alias->sources, node->out()})->view_offset = alias->offset;
  }
}

}  // namespace wick::optimizer
