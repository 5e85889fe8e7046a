// The questions that these passes share.
#pragma once

#include <unordered_map>

#include "backends/optimizer/graph.h"

namespace wick::optimizer {

using Positions = std::unordered_map<const Node*, size_t>;

inline Positions positions_of(const std::vector<Node*>& nodes) {
  Positions positions;
  for (const Node* node : nodes) positions.emplace(node, positions.size());
  return positions;
}

// Whether `dims`, a number or a list, names only the last dimension of `tensor`.
inline bool is_last_dim(const Operand& dims, const Operand& tensor) {
  const std::optional<Ints> listed = dims.integer() ? Ints{*dims.integer()} : dims.integers();
  return tensor.rank() > 0 && (listed == Ints{-1} || listed == Ints{tensor.rank() - 1});
}

// The value of a number or of a constant of rank 0, which broadcasts nothing.
inline std::optional<double> scalar_in(Graph& graph, Operand* operand) {
  const std::optional<Scalar> value = operand->rank() == 0 ? graph.uniform_value(operand) : std::nullopt;
  return value ? std::optional(value->to<double>()) : std::nullopt;
}

// An input may lie in the caller's memory, which Wick never writes to.
inline bool can_overwrite(Operand* source, const Operand& result) {
  return source->dtype == result.dtype && source->sizes == result.sizes && source->dim_order == result.dim_order &&
         source->root()->producer != nullptr;
}

}  // namespace wick::optimizer
