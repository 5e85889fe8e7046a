// Recipes for operators that work in any order of dimensions.
#include <algorithm>

#include "backends/xnnpack/target/recipes.h"

namespace wick::optimizer {
namespace {

// XNNPACK's exp, log, roots and sines have edge cases of their own, so those stay with Wick's kernels.
constexpr std::pair<Function, Op> kOps[] = {
    {Function::kAbs, Op::kAbs},
    {Function::kClamp, Op::kClamp},
    {Function::kElu, Op::kElu},
    {Function::kGelu, Op::kGelu},
    {Function::kHardswish, Op::kHardswish},
    {Function::kLeakyRelu, Op::kLeakyRelu},
    {Function::kNegate, Op::kNegate},
    {Function::kSigmoid, Op::kSigmoid},
    {Function::kSilu, Op::kSigmoid},
    {Function::kTanh, Op::kTanh},
    {Function::kAdd, Op::kAdd},
    {Function::kDivide, Op::kDivide},
    {Function::kMaximum, Op::kMaximum},
    {Function::kMinimum, Op::kMinimum},
    {Function::kMultiply, Op::kMultiply},
    {Function::kSubtract, Op::kSubtract},
};

Recipe unary_recipe(const Map& map, Op op, const Operand* out) {
  const xnnpack::Node unary{.op = op,
                            .min = static_cast<float>(map.low),
                            .max = static_cast<float>(map.high),
                            .parameter = static_cast<float>(map.parameter)};
  const bool has_parameters = op == Op::kElu ? std::isnormal(unary.parameter) && unary.parameter > 0
                                             : std::isfinite(unary.parameter) && unary.min < unary.max;
  if (!has_parameters || !is_float_tensor(map.a)) return nullptr;
  return [unary, gates = map.function == Function::kSilu, x = map.a, out](RegionBuilder& builder) {
    const Order order = builder.order_of(x);
    xnnpack::Node step = unary;
    step.inputs = {builder.read(x, order)};
    const Id result = builder.add(step);
    builder.define(out, gates ? builder.add({.op = Op::kMultiply, .inputs = {step.inputs[0], result}}) : result, order);
  };
}

// One side of a binary operator.
struct Term {
  Id read(RegionBuilder& builder, const Order& order) const {
    if (tensor == nullptr) return builder.constant(constant_of(std::vector{number}));
    return builder.read(tensor,
                        tensor->is_constant || tensor->rank() == std::ssize(order) ? order : ascending(tensor->rank()));
  }

  Operand* tensor;  // Null for a number.
  float number = 0;
};

std::optional<Term> term_of(Graph& graph, Operand* operand) {
  if (is_float_tensor(operand)) return Term{operand};
  const std::optional<double> number = operand->rank() == 0 ? graph.scalar(operand) : std::nullopt;
  return number ? std::optional(Term{nullptr, static_cast<float>(*number)}) : std::nullopt;
}

// The order of the largest operand. One of lower rank is broadcast along the leading dimensions, which fixes the order.
Order order_for(RegionBuilder& builder, const Term& a, const Term& b, int rank) {
  const Operand* largest = nullptr;
  const auto weight = [&](const Operand* tensor) {
    const bool is_rearranged = builder.order_of(tensor) != tensor->order();
    return std::pair(tensor->numel(), is_rearranged || builder.is_made_here(tensor));
  };
  for (const Operand* tensor : {a.tensor, b.tensor}) {
    if (tensor == nullptr || tensor->is_constant) continue;
    if (tensor->rank() != rank) return ascending(rank);
    if (largest == nullptr || weight(tensor) > weight(largest)) largest = tensor;
  }
  return largest != nullptr ? builder.order_of(largest) : ascending(rank);
}

Recipe binary_recipe(Graph& graph, Op op, Operand* first, Operand* second, const Operand* out) {
  const std::optional<Term> a = term_of(graph, first);
  const std::optional<Term> b = term_of(graph, second);
  if (!a || !b || std::max(first->rank(), second->rank()) != out->rank()) return nullptr;
  return [op, a = *a, b = *b, out](RegionBuilder& builder) {
    const Order order = order_for(builder, a, b, out->rank());
    builder.define(out, builder.add({.op = op, .inputs = {a.read(builder, order), b.read(builder, order)}}), order);
  };
}

Recipe conversion_recipe(Operand* x, const Encoding& encoding, const Operand* out) {
  if (!is_float_tensor(x) && !is_float_tensor(out)) return nullptr;
  return [=](RegionBuilder& builder) {
    const Order order = builder.order_of(x);
    const xnnpack::Operand floats;
    const xnnpack::Node convert{.op = Op::kConvert,
                                .inputs = {builder.read(x, order, x->is_float() ? floats : codes_in(encoding))},
                                .min = encoding.low,
                                .max = encoding.high};
    builder.define(out, builder.add(convert, x->is_float() ? codes_in(encoding) : floats), order);
  };
}

}  // namespace

bool is_float_tensor(const Operand* operand) {
  return operand->is_float() && operand->rank() >= 1 && operand->shape.size() <= xnnpack::kMaxDims &&
         operand->numel() > 0 && operand->numel() <= xnnpack::kMaxElements;
}

Recipe elementwise_recipe(Graph& graph, const Node& node) {
  const Operand* out = node.out();
  if (const auto* quantize = node.as<Quantize>()) return conversion_recipe(quantize->x, quantize->encoding, out);
  if (const auto* back = node.as<Dequantize>()) return conversion_recipe(back->codes, back->encoding, out);
  if (!is_float_tensor(out)) return nullptr;
  if (const auto* prelu = node.as<Prelu>()) return binary_recipe(graph, Op::kPrelu, prelu->x, prelu->slopes, out);
  const Map* map = node.as<Map>();
  for (const auto& [function, op] : kOps) {
    if (map == nullptr || map->function != function) continue;
    return xnnpack::is_binary(op) ? binary_recipe(graph, op, map->a, map->b, out) : unary_recipe(*map, op, out);
  }
  return nullptr;
}

}  // namespace wick::optimizer
