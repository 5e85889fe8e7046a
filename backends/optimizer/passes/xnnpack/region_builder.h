// Builds one region from many nodes. Each tensor stays in the order in which it was made until a node needs another.
#pragma once

#include <unordered_map>

#include "backends/optimizer/passes/xnnpack/regions.h"

namespace wick::optimizer {

// A tensor's dimensions, from the outermost in memory to the innermost.
using Order = Ints;

// A row-major tensor that holds another one in some order.
struct Rearranged {
  Operand* tensor;
  Order order;
};
using Rearrangements = std::unordered_map<const Operand*, Rearranged>;

class RegionBuilder {
 public:
  // `rearranged` is what earlier regions have written, and gains what this one does.
  RegionBuilder(Graph& graph, Rearrangements& rearranged) : graph_(graph), rearranged_(rearranged) {}

  // The order in which the tensor can be read for free.
  Order order_of(const Operand* tensor) const;
  bool is_made_here(const Operand* tensor) const;
  // A constant may have fewer dimensions than `order`, and gains leading ones. Codes need their `encoding`.
  Id read(Operand* tensor, const Order& order, const xnnpack::Operand& encoding = {});
  Id constant(xnnpack::Operand constant) { return region_.add(std::move(constant)); }
  // Gives the node its output.
  Id add(xnnpack::Node node, xnnpack::Operand result = {});
  void define(const Operand* tensor, Id id, Order order);
  void include(const Node& region);

  // Puts the region before `next`, in the place of the nodes that it was built from. If XNNPACK cannot take it as a
  // whole, nothing changes.
  void replace(const std::vector<Node*>& members, Node* next);

 private:
  struct Placed {
    Id id;
    Order order;
  };

  void add_input(Operand* tensor, const xnnpack::Operand& encoding);
  Id read_constant(Operand* tensor, const Order& order);
  Id transpose(const Operand& tensor, const Placed& from, const Order& order);
  void add_output(const Operand* tensor);

  Graph& graph_;
  Rearrangements& rearranged_;
  xnnpack::Graph region_;
  std::vector<Operand*> inputs_;
  std::unordered_map<const Operand*, std::vector<Placed>> places_;  // The first is the one that was read or made.
  bool encodings_agree_ = true;
};

}  // namespace wick::optimizer
