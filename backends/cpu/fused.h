// How a fused operator is written: as a struct with named fields, which serves from the graph to the call.
//
//   struct Twice {
//     Status run(Context& ctx, const Frame& frame) const { ... frame[x] ... frame.out() ... }
//     void reserve(Needs& needs, const Frame& frame) const;  // If it needs scratch.
//
//     Input x;
//     WICK_OPERATOR("wick::twice", x)
//   };
//   lower(graph, node, Twice{x});
//
// Lowering checks what cannot change between calls, such as dtypes and dim orders. `run` checks sizes.
#pragma once

#include "optimizer/ir/operators.h"
#include "portable_ops/support/shapes.h"

namespace wick::cpu {

using namespace optimizer;

// The values of an operator's Inputs in one call. In `reserve`, tensors are at their bounds, each is valid only until
// the next is asked for, and ints that are computed are not known.
class Frame {
 public:
  Frame(TensorList tensors, IntList numbers, TensorList outputs)
      : tensors_(tensors), numbers_(numbers), outputs_(outputs) {}

  const Tensor& operator[](const Input& input) const { return tensors_[input.slot]; }
  const Tensor* optional(const Input& input) const { return input.slot >= 0 ? &tensors_[input.slot] : nullptr; }
  const float* floats(const Input& input) const { return input.slot >= 0 ? (*this)[input].data<float>() : nullptr; }
  std::optional<int64_t> integer(const Input& input) const {
    return input.slot >= 0 ? std::optional(numbers_[input.slot]) : std::nullopt;
  }
  IntList integers(const Inputs& inputs) const {
    return {numbers_.table(), numbers_.positions().subspan(inputs.empty() ? 0 : inputs[0].slot, inputs.size())};
  }
  Status view(Context& ctx, const Viewed& viewed, View& view) const;
  Tensor& out(Index position = 0) const { return const_cast<Tensor&>(outputs_[position]); }

 private:
  TensorList tensors_;
  IntList numbers_;
  TensorList outputs_;
};

namespace internal {

template <class Op>
Status run(Context& ctx, std::string_view op, TensorList tensors, IntList numbers, OutTensorList outputs) {
  return reinterpret_cast<const Op*>(op.data())->run(ctx, {tensors, numbers, {outputs.table(), outputs.positions()}});
}

template <class Op>
void reserve([[maybe_unused]] Needs& needs, [[maybe_unused]] std::string_view op, TensorList tensors, IntList numbers,
             TensorList outputs) {
  [[maybe_unused]] const Frame frame(tensors, numbers, outputs);
  if constexpr (requires { &Op::reserve; }) reinterpret_cast<const Op*>(op.data())->reserve(needs, frame);
}

// No table lists it, so no file can name it.
template <class Op>
inline constexpr Operator kRecord = make_operator<run<Op>, reserve<Op>>(Op::kName);

}  // namespace internal

template <class Op>
Node* insert_fused(Graph& graph, Node* next, Op op, const std::vector<Operand*>& outputs) {
  return graph.insert_bound(next, internal::kRecord<Op>, std::move(op), outputs);
}

// Gives the result of `last` to a call of `op` in its place.
template <class Op>
Node* lower(Graph& graph, Node* last, Op op) {
  Node* node = insert_fused(graph, last, std::move(op), {last->out()});
  graph.erase_if_unused(last);
  return node;
}

}  // namespace wick::cpu
