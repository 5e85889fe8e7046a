// Builds one region from many nodes. Each tensor stays in the order in which it was made until a node needs another.
#pragma once

#include <unordered_map>

#include "optimizer/ir/operators.h"
#include "optimizer/raise/region.h"

namespace wick::optimizer {

using xnnpack::Id;
using xnnpack::Op;
using xnnpack::Type;

// A tensor's dimensions, from the outermost in memory to the innermost.
using Order = Ints;

// A constant that holds a copy of `elements`, in row-major order. Not valid if there is no memory for it.
xnnpack::Operand constant_of(const View& elements, Type type = Type::kFloat32);
template <class T>
xnnpack::Operand constant_of(const std::vector<T>& values, Type type = Type::kFloat32) {
  static_assert(sizeof(T) == sizeof(float));
  return constant_of(View(ScalarType::kFloat32, values.data(), Sizes{std::ssize(values)}), type);
}

inline xnnpack::Operand codes_in(const Encoding& encoding) {
  return {.type = Type::kInt8, .dims = {1}, .scale = encoding.scale, .zero_point = encoding.zero_point};
}

class RegionBuilder {
 public:
  explicit RegionBuilder(Graph& graph) : graph_(graph) {}

  // The order in which the tensor can be read for free.
  Order order_of(const Operand* tensor);
  bool is_made_here(const Operand* tensor) const;
  // A constant may have fewer dimensions than `order`, and gains leading ones. Codes need their `encoding`.
  Id read(Operand* tensor, const Order& order, const xnnpack::Operand& encoding = {});
  Id constant(xnnpack::Operand constant) { return region_.add(std::move(constant)); }
  // Gives the node its output.
  Id add(xnnpack::Node node, xnnpack::Operand result = {});
  void define(const Operand* tensor, Id id, Order order);
  void include(const Node& region);

  // Puts the region before `next`, in the place of the nodes that it was built from. If XNNPACK cannot take it as a
  // whole, nothing changes. `once_valid` is called while those nodes are still there.
  bool replace(const std::vector<Node*>& members, Node* next, FunctionRef<void()> once_valid);

 private:
  struct Placed {
    Id id;
    Order order;
  };

  void look_behind(const Operand* tensor);
  void add_input(Operand* tensor, const xnnpack::Operand& encoding);
  Id read_constant(Operand* tensor, const Order& order);
  Id transpose(const Operand& tensor, const Placed& from, const Order& order);
  void add_output(const Operand* tensor);

  Graph& graph_;
  xnnpack::Graph region_;
  std::vector<Operand*> inputs_;
  std::unordered_map<const Operand*, std::vector<Placed>> places_;  // The first is the one that was read or made.
  bool encodings_agree_ = true;
};

}  // namespace wick::optimizer
