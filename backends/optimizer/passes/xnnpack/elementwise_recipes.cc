// Recipes for operators that work in any order of dimensions.
#include <algorithm>
#include <cmath>

#include "backends/optimizer/passes/xnnpack/recipes.h"
#include "backends/optimizer/passes/xnnpack/weights.h"

namespace wick::optimizer {
namespace {

struct Named {
  std::string_view name;
  Op op;
};

// XNNPACK's exp, log, roots and sines have edge cases of their own, so those stay with the operators.
constexpr Named kUnary[] = {
    {"aten::abs.out", Op::kAbs},         {"aten::hardswish.out", Op::kHardswish}, {"aten::neg.out", Op::kNegate},
    {"aten::sigmoid.out", Op::kSigmoid}, {"aten::tanh.out", Op::kTanh},
};

constexpr Named kBinary[] = {
    {"aten::add.out", Op::kAdd},         {"aten::add.Scalar_out", Op::kAdd},
    {"aten::div.out", Op::kDivide},      {"aten::div.Scalar_out", Op::kDivide},
    {"aten::maximum.out", Op::kMaximum}, {"aten::minimum.out", Op::kMinimum},
    {"aten::mul.out", Op::kMultiply},    {"aten::mul.Scalar_out", Op::kMultiply},
    {"aten::sub.out", Op::kSubtract},    {"aten::sub.Scalar_out", Op::kSubtract},
};

std::optional<Op> op_among(std::span<const Named> table, const Node& node) {
  const auto found = std::find_if(table.begin(), table.end(), [&](const Named& entry) { return node.is(entry.name); });
  return found != table.end() ? std::optional(found->op) : std::nullopt;
}

// NaN if it is not known at load.
float number_or(const Operand* operand, float none = NAN) {
  if (operand->is_none()) return none;
  const std::optional<Scalar> number = operand->number();
  return number ? static_cast<float>(number->to<double>()) : NAN;
}

std::optional<xnnpack::Node> unary_of(const Node& node) {
  const auto only_if = [](bool condition, xnnpack::Node result) {
    return condition ? std::optional(std::move(result)) : std::nullopt;
  };
  if (const std::optional<Op> op = op_among(kUnary, node)) return xnnpack::Node{.op = *op};
  if (node.is("aten::relu.out")) return xnnpack::Node{.op = Op::kClamp, .min = 0};
  if (node.is("aten::gelu.out")) return only_if(node.argument(1)->literal.string() == "none", {.op = Op::kGelu});
  if (node.is("aten::hardtanh.out") || node.is("aten::clamp.out")) {
    const float min = number_or(node.argument(1), -xnnpack::kInfinity);
    const float max = number_or(node.argument(2), xnnpack::kInfinity);
    return only_if(min < max, {.op = Op::kClamp, .min = min, .max = max});
  }
  if (node.is("aten::leaky_relu.out")) {
    const float slope = number_or(node.argument(1));
    return only_if(std::isfinite(slope), {.op = Op::kLeakyRelu, .parameter = slope});
  }
  if (!node.is("aten::elu.out")) return std::nullopt;
  const float alpha = number_or(node.argument(1));
  return only_if(
      std::isnormal(alpha) && alpha > 0 && number_or(node.argument(2)) == 1 && number_or(node.argument(3)) == 1,
      {.op = Op::kElu, .parameter = alpha});
}

Recipe unary_recipe(const Node& node) {
  const std::optional<xnnpack::Node> unary = unary_of(node);
  if (!unary || !is_float_tensor(node.argument(0))) return nullptr;
  return [step = *unary, x = node.argument(0), out = node.out()](RegionBuilder& builder) mutable {
    const Order order = builder.order_of(x);
    step.inputs = {builder.read(x, order)};
    builder.define(out, builder.add(step), order);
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
  const std::optional<Scalar> number = operand->rank() == 0 ? graph.uniform_value(operand) : std::nullopt;
  return number ? std::optional(Term{nullptr, static_cast<float>(number->to<double>())}) : std::nullopt;
}

// The order of the largest operand. One of lower rank is broadcast along the leading dimensions, which fixes the order.
Order order_for(const RegionBuilder& builder, const Term& a, const Term& b, int rank) {
  const Operand* largest = nullptr;
  const auto weight = [&](const Operand* tensor) { return std::pair(tensor->numel(), builder.is_made_here(tensor)); };
  for (const Operand* tensor : {a.tensor, b.tensor}) {
    if (tensor == nullptr || tensor->is_constant) continue;
    if (tensor->rank() != rank) return ascending(rank);
    if (largest == nullptr || weight(tensor) > weight(largest)) largest = tensor;
  }
  return largest != nullptr ? builder.order_of(largest) : ascending(rank);
}

Recipe binary_recipe(Graph& graph, const Node& node) {
  const std::optional<Op> op = op_among(kBinary, node);
  if (!op || ((op == Op::kAdd || op == Op::kSubtract) && number_or(node.argument(2)) != 1)) return nullptr;
  const std::optional<Term> a = term_of(graph, node.argument(0));
  const std::optional<Term> b = term_of(graph, node.argument(1));
  if (!a || !b || std::max(node.argument(0)->rank(), node.argument(1)->rank()) != node.out()->rank()) return nullptr;
  return [op = *op, a = *a, b = *b, out = node.out()](RegionBuilder& builder) {
    const Order order = order_for(builder, a, b, out->rank());
    builder.define(out, builder.add({.op = op, .inputs = {a.read(builder, order), b.read(builder, order)}}), order);
  };
}

Recipe batch_norm_recipe(Graph& graph, const Node& node) {
  std::optional<ChannelMap> map = channel_map_of(graph, node);
  if (!map) return nullptr;
  return [map = std::move(*map), x = node.argument(0), out = node.out()](RegionBuilder& builder) {
    const Order order = builder.order_of(x);
    const auto by_channel = [&](const std::vector<float>& values) {
      Sizes sizes(x->rank(), 1);
      sizes[1] = x->size(1);
      return builder.constant(constant_of(View(ScalarType::kFloat32, values.data(), arranged(sizes, order))));
    };
    const Id scaled = builder.add({.op = Op::kMultiply, .inputs = {builder.read(x, order), by_channel(map.factors)}});
    builder.define(out, builder.add({.op = Op::kAdd, .inputs = {scaled, by_channel(map.offsets)}}), order);
  };
}

}  // namespace

Recipe elementwise_recipe(Graph& graph, const Node& node) {
  if (Recipe recipe = unary_recipe(node)) return recipe;
  if (Recipe recipe = binary_recipe(graph, node)) return recipe;
  return batch_norm_recipe(graph, node);
}

}  // namespace wick::optimizer
