// How a call is read. Each family of operators has a table with a line for each spelling.
#pragma once

#include "optimizer/ir/operators.h"

namespace wick::optimizer {

// A call whose arguments are of the kinds that its schema has. Nothing else about them has been checked.
class Spelled {
 public:
  Spelled(Graph& graph, Node& node) : graph(graph), node(node) {}

  Operand* operator[](size_t position) const { return node.call.arguments[position]; }
  // Null for None.
  Operand* optional(size_t position) const { return (*this)[position]->is_none() ? nullptr : (*this)[position]; }
  Inputs items(size_t position) const;
  Operand& x() const { return *(*this)[0]; }
  Operand& out() const { return *node.out(); }

  // These are empty for what is not known at load, or out of range.
  std::optional<double> number(size_t position) const;
  std::optional<bool> flag(size_t position) const;
  std::optional<int> dim(size_t position, int rank) const;
  // One dimension or a list, in the order given, each at most once.
  std::optional<Ints> dims(size_t position, int rank) const;

  Graph& graph;
  Node& node;
};

// Gives no meaning to a call that is invalid, or that the canonical operator cannot express. It then stays opaque.
struct Spelling {
  std::string_view name;
  Meaning (*read)(const Spelled& call);
};

std::span<const Spelling> spellings_of_maps();
std::span<const Spelling> spellings_of_moves();
std::span<const Spelling> spellings_of_layers();
std::span<const Spelling> spellings_of_codes();

// Gives the node its meaning and its result what extents follow, or replaces it with simpler nodes.
void explain(Graph& graph, Node* node);

// Learns what it can of a dynamic result's extents from a meaning.
void infer_extents(const Node& node);
// Takes each of `known` that agrees with the tensor's bounds.
void learn_extents(Operand& tensor, const std::vector<std::optional<Extent>>& known);

// Of an operator that has a formula, but no line in a table.
Meaning other_map(const Spelled& call);

}  // namespace wick::optimizer
