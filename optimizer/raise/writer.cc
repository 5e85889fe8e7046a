#include "optimizer/raise/writer.h"

#include <algorithm>

#include "optimizer/raise/records.h"
#include "optimizer/raise/spelling.h"

namespace wick::optimizer {
namespace {

// The operator, and what it takes between the operands and the output.
std::pair<const Operator*, std::vector<Argument>> spelling_of(const Map& map) {
  switch (map.function) {
    case Function::kCast:
      return {&wickop_tuned_to_copy, {false, std::nullopt}};
    case Function::kPower:
      return {&wickop_tuned_pow_scalar, {map.parameter}};
    case Function::kClamp:
      return {&wickop_tuned_clamp_scalar,
              {map.low, map.high == INFINITY ? Argument(std::nullopt) : Argument(map.high)}};
    case Function::kLeakyRelu:
      return {&wickop_tuned_leaky_relu, {map.parameter}};
    case Function::kElu:
      return {&wickop_tuned_elu, {map.parameter, int64_t{1}, int64_t{1}}};
    case Function::kGelu:
    case Function::kGeluTanh:
      return {&wickop_tuned_gelu, {std::string(map.function == Function::kGelu ? "none" : "tanh")}};
    case Function::kAdd:
    case Function::kSubtract:
      return {map.function == Function::kAdd ? &wickop_tuned_add : &wickop_tuned_sub, {int64_t{1}}};
    default:
      break;
  }
  static constexpr std::pair<Function, const Operator*> kPlain[] = {
      {Function::kNegate, &wickop_tuned_neg},        {Function::kAbs, &wickop_tuned_abs},
      {Function::kTanh, &wickop_tuned_tanh},         {Function::kSigmoid, &wickop_tuned_sigmoid},
      {Function::kSilu, &wickop_tuned_silu},         {Function::kHardswish, &wickop_tuned_hardswish},
      {Function::kMultiply, &wickop_tuned_mul},      {Function::kDivide, &wickop_tuned_div},
      {Function::kMaximum, &wickop_tuned_maximum},   {Function::kMinimum, &wickop_tuned_minimum},
      {Function::kGreater, &wickop_tuned_gt_scalar}, {Function::kWhere, &wickop_tuned_where}};
  const auto* found = std::find_if(std::begin(kPlain), std::end(kPlain) - 1,
                                   [&](const auto& entry) { return entry.first == map.function; });
  return {found->second, {}};
}

// The dimensions that matter to the order of the bytes, outermost first.
Ints order_in_memory(const Operand& tensor, const Ints& names) {
  Ints order;
  for (const uint8_t dim : tensor.dim_order) {
    if (tensor.bound(dim) != 1) order.push_back(names[dim]);
  }
  return order;
}

}  // namespace

Operand* Writer::call(const Operator& op, const std::vector<Argument>& arguments) const {
  Node* node = graph_.insert(next_, op, arguments);
  Operand* out = node->out();
  explain(graph_, node);
  return out;
}

Operand* Writer::map(const Map& map, Operand* out) const {
  const auto [op, parameters] = spelling_of(map);
  std::vector<Argument> arguments;
  for (Operand* operand : {map.condition, map.a, map.b}) {
    if (operand != nullptr) arguments.emplace_back(operand);
  }
  arguments.insert(arguments.end(), parameters.begin(), parameters.end());
  if (out == nullptr) {
    out = graph_.tensor_like(*map.a);
    if (map.function == Function::kGreater) out->dtype = ScalarType::kBool;
  }
  arguments.emplace_back(out);
  return call(*op, arguments);
}

Operand* Writer::copy(Operand* x, Operand* out) const {
  return call(wickop_tuned_clone, {x, std::nullopt, out != nullptr ? out : graph_.tensor_like(*x)});
}

Operand* Writer::permute(Operand* x, const Ints& order, Operand* out) const {
  if (out == nullptr) out = graph_.tensor_of(x->dtype, arranged(x->shape, order), x->dynamic);
  return call(wickop_tuned_permute_copy, {x, order, out});
}

Operand* Writer::reshape(Operand* x, const Inputs& sizes, Operand* out) const {
  return call(wickop_et_view, {x, std::vector<Operand*>(sizes.begin(), sizes.end()), out});
}

Operand* Writer::reshape(Operand* x, const Sizes& sizes) const {
  return reshape(x, graph_.literals(sizes), graph_.tensor(x->dtype, sizes));
}

Operand* Writer::unsqueeze(Operand* x, int dim) const {
  Extents shape = x->shape;
  shape.insert(shape.begin() + dim, Extent::fixed(1));
  return call(wickop_unsqueeze_copy, {x, int64_t{dim}, graph_.tensor_of(x->dtype, shape, x->dynamic)});
}

Operand* Writer::squeeze(Operand* x, int dim, Operand* out) const {
  return call(wickop_squeeze_copy_dim, {x, int64_t{dim}, out});
}

Operand* Writer::slice(Operand* x, int dim, int64_t start, int64_t end, Operand* out) const {
  return call(wickop_tuned_slice_copy, {x, int64_t{dim}, start, end, int64_t{1}, out});
}

Operand* Writer::pad(Operand* x, int dim, Index before, Index after) const {
  Ints margins(size_t{2} * (x->rank() - 1 - dim));
  margins.insert(margins.end(), {before, after});
  Operand* out = graph_.tensor_like(*x);
  out->shape[dim] = Extent::fixed(x->bound(dim) + before + after);
  return call(wickop_tuned_constant_pad, {x, margins, 0.0, out});
}

Operand* Writer::pick(Operand* x, const Inputs& indices, Operand* out) const {
  return call(wickop_tuned_index, {x, std::vector<Operand*>(indices.begin(), indices.end()), out});
}

Operand* Writer::softmax(Operand* x, int dim, Operand* out) const {
  return call(wickop_tuned_softmax, {x, int64_t{dim}, false, out});
}

Operand* Writer::repeat(const Node& node, Operand* x, Operand* out) const {
  std::vector<Argument> arguments(node.call.arguments.begin(), node.call.arguments.end());
  arguments.front() = x;
  arguments.back() = out;
  return call(*node.call.op, arguments);
}

bool keeps_bytes_in_order(const Rearrange& rearrange, const Operand& out) {
  return rearrange.step.type == ViewStep::kArrange &&
         order_in_memory(*rearrange.x, ascending(rearrange.x->rank())) == order_in_memory(out, rearrange.step.sources);
}

}  // namespace wick::optimizer
