// What all of these passes do with regions and with the order of dimensions.
#pragma once

#include "backends/optimizer/graph.h"
#include "backends/xnnpack/graph.h"

namespace wick::optimizer {

using xnnpack::Id;
using xnnpack::Op;
using xnnpack::Type;

// Null for any other node, and for a pinned one.
xnnpack::Graph* region_of(const Node& node);
// The region is valid, and its ports count `inputs` and then `outputs`.
Node* insert_region(Graph& graph, Node* next, xnnpack::Graph region, const std::vector<Operand*>& inputs,
                    const std::vector<Operand*>& outputs);
bool is_valid(xnnpack::Graph& region);

// A float32 tensor of a rank and a size that XNNPACK takes.
bool is_float_tensor(const Operand* operand);
// A constant that holds a copy of `elements`, in row-major order. Not valid if there is no memory for it.
xnnpack::Operand constant_of(const View& elements, Type type = Type::kFloat32);

Ints ascending(int count);
Ints inverse_of(const Ints& permutation);
// The order in which a port takes the tensor's sizes.
Ints dim_order_of(const Operand& tensor);
// items[order[0]], items[order[1]] and so on.
template <class Items>
Items arranged(const Items& items, const Ints& order) {
  Items result;
  for (const int64_t at : order) result.push_back(items[at]);
  return result;
}

// A row-major copy of `x` with its dimensions in that order.
Operand* insert_permutation(Graph& graph, Node* next, Operand* x, const Ints& order);

}  // namespace wick::optimizer
