#include "backends/optimizer/passes/matrix/patterns.h"

#include <algorithm>
#include <cmath>

#include "backends/optimizer/passes/general/copies.h"

namespace wick::optimizer {
namespace {

std::optional<Activation> activation_named(const Node& node) {
  if (node.is("aten::relu.out")) return Activation::kRelu;
  if (node.is("aten::silu.out")) return Activation::kSilu;
  if (node.is("aten::sigmoid.out")) return Activation::kSigmoid;
  if (node.is("aten::tanh.out")) return Activation::kTanh;
  if (!node.is("aten::gelu.out")) return std::nullopt;
  const std::string_view approximation = node.argument(1)->literal.string();
  if (approximation == "none") return Activation::kGelu;
  return approximation == "tanh" ? std::optional(Activation::kGeluTanh) : std::nullopt;
}

// The exporter writes SiLU as x * sigmoid(x).
Node* spelled_out_silu(const Operand& x) {
  if (x.is_output || x.users.size() != 2) return nullptr;
  Node* sigmoid = x.users[0];
  Node* product = x.users[1];
  if (!sigmoid->is("aten::sigmoid.out")) std::swap(sigmoid, product);
  const bool matches = sigmoid->is("aten::sigmoid.out") && product->is("aten::mul.out") && is_float(sigmoid->out()) &&
                       sigmoid->out()->sole_user() == product;
  return matches ? product : nullptr;
}

}  // namespace

bool is_float(const Operand* operand) { return operand->is_tensor() && operand->dtype == ScalarType::kFloat32; }

bool is_half(const Operand* operand) {
  return operand->is_tensor() && (operand->dtype == ScalarType::kFloat16 || operand->dtype == ScalarType::kBFloat16);
}

std::optional<Scaling> scaling_of(Graph& graph, const Node& node) {
  const bool divides = node.is("aten::div.out") || node.is("aten::div.Scalar_out");
  if (!divides && !node.is("aten::mul.out") && !node.is("aten::mul.Scalar_out")) return std::nullopt;
  for (int side = 0; side < (divides ? 1 : 2); ++side) {
    Operand* x = node.argument(side);
    Operand* other = node.argument(1 - side);
    if (!is_float(x) || !is_float(node.out()) || x->sizes != node.out()->sizes || other->numel() != 1) continue;
    const std::optional<Scalar> value = graph.uniform_value(other);
    const double factor = !value ? 0 : divides ? 1 / value->to<double>() : value->to<double>();
    if (std::abs(factor) > 1e-9 && std::abs(factor) < 1e9) return Scaling{x, factor};
  }
  return std::nullopt;
}

bool is_sum(const Node& node) {
  if (!node.is("aten::add.out")) return false;
  const std::optional<Scalar> alpha = node.argument(2)->number();
  return alpha && alpha->to<double>() == 1 && is_float(node.argument(0)) && is_float(node.argument(1)) &&
         is_float(node.out());
}

bool only_reshapes(const Node& node) {
  const bool reshapes =
      node.is_reshape() || node.is("aten::view_copy.out") ||
      (!permutation_of(node) && regrouping_of(node) && node.argument(0)->is_row_major() && node.out()->is_row_major());
  return reshapes && is_float(node.argument(0)) && is_float(node.out()) &&
         node.argument(0)->numel() == node.out()->numel();
}

std::optional<Activated> activation_of(Operand* x) {
  std::optional<Activated> found;
  if (Node* product = spelled_out_silu(*x)) {
    found = {Activation::kSilu, product};
  } else if (Node* user = x->sole_user()) {
    if (const std::optional<Activation> activation = activation_named(*user)) found = {*activation, user};
  }
  const bool same_layout =
      found && found->last->out()->is_dense(ScalarType::kFloat32) && found->last->out()->sizes == x->sizes;
  return same_layout ? found : std::nullopt;
}

}  // namespace wick::optimizer
