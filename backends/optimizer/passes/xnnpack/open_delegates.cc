#include <algorithm>

#include "backends/optimizer/passes/xnnpack/passes.h"
#include "backends/optimizer/passes/xnnpack/unpacking.h"
#include "backends/xnnpack/payload.h"

namespace wick::optimizer {
namespace {

// In the form that a plain export has, since that is what patterns look for.
struct Equivalent {
  Op op;
  std::string_view name;
  std::vector<Argument> parameters;  // Between the tensors and the output.
};

std::optional<Equivalent> equivalent_of(const xnnpack::Node& node) {
  const Equivalent equivalents[] = {
      {Op::kAbs, "aten::abs.out"},
      {Op::kAdd, "aten::add.out", {int64_t{1}}},
      {Op::kCeil, "aten::ceil.out"},
      {Op::kClamp, "aten::clone.out", {std::nullopt}},
      {Op::kCopy, "aten::clone.out", {std::nullopt}},
      {Op::kCos, "aten::cos.out"},
      {Op::kDivide, "aten::div.out"},
      {Op::kElu, "aten::elu.out", {double{node.parameter}, int64_t{1}, int64_t{1}}},
      {Op::kExp, "aten::exp.out"},
      {Op::kFloor, "aten::floor.out"},
      {Op::kGelu, "aten::gelu.out", {std::string("none")}},
      {Op::kHardswish, "aten::hardswish.out"},
      {Op::kLeakyRelu, "aten::leaky_relu.out", {double{node.parameter}}},
      {Op::kLog, "aten::log.out"},
      {Op::kMaximum, "aten::maximum.out"},
      {Op::kMean, "aten::mean.out", {Ints(node.dims.begin(), node.dims.end()), node.keep_dims, std::nullopt}},
      {Op::kMinimum, "aten::minimum.out"},
      {Op::kMultiply, "aten::mul.out"},
      {Op::kNegate, "aten::neg.out"},
      {Op::kRsqrt, "aten::rsqrt.out"},
      {Op::kSigmoid, "aten::sigmoid.out"},
      {Op::kSin, "aten::sin.out"},
      {Op::kSoftmax, "aten::_softmax.out", {int64_t{-1}, false}},
      {Op::kSqrt, "aten::sqrt.out"},
      {Op::kSquare, "aten::pow.Tensor_Scalar_out", {int64_t{2}}},
      {Op::kSubtract, "aten::sub.out", {int64_t{1}}},
      {Op::kTanh, "aten::tanh.out"},
      {Op::kTanhGelu, "aten::gelu.out", {std::string("tanh")}},
      {Op::kTranspose, "aten::permute_copy.out", {Ints(node.dims.begin(), node.dims.end())}},
  };
  for (const Equivalent& equivalent : equivalents) {
    if (equivalent.op == node.op) return equivalent;
  }
  return std::nullopt;
}

class Opener {
 public:
  Opener(Graph& graph, Unpacking& unpacking) : graph_(graph), unpacking_(unpacking) {}

  void take(const xnnpack::Node& node) {
    if (!can_open(node)) return unpacking_.keep(node);
    std::vector<Operand*> inputs;
    inputs.reserve(node.inputs.size());
    for (const Id id : node.inputs) inputs.push_back(unpacking_.read(id));
    if (xnnpack::is_binary(node.op)) restore_number(inputs);
    Operand* out = unpacking_.result(node.output);
    if (!node.is_clamped()) return open(node, inputs, out);
    Operand* unclamped = node.op == Op::kClamp ? inputs[0] : graph_.tensor_like(*out);
    if (node.op != Op::kClamp) open(node, inputs, unclamped);
    clamp(node, unclamped, out);
  }

 private:
  bool can_open(const xnnpack::Node& node) const {
    const auto is_float = [&](Id id) { return unpacking_.source().operands[id].type == Type::kFloat32; };
    if (!is_float(node.output) || !std::all_of(node.inputs.begin(), node.inputs.end(), is_float)) return false;
    switch (node.op) {
      case Op::kProduct: {
        const Sizes& a = unpacking_.bounds(node.inputs[0]);
        const Sizes& b = unpacking_.bounds(node.inputs[1]);
        return b.size() == 2 || (a.size() == 3 && b.size() == 3 && a[0] == b[0]);
      }
      case Op::kLinear:
        return node.inputs.size() == 2 || unpacking_.bounds(node.inputs[2]).size() == 1;
      case Op::kConcatenate:
      case Op::kPad:
      case Op::kReshape:
      case Op::kSlice:
        return true;
      default:
        return equivalent_of(node).has_value();
    }
  }

  void open(const xnnpack::Node& node, const std::vector<Operand*>& inputs, Operand* out) {
    switch (node.op) {
      case Op::kConcatenate:
        return insert("aten::cat.out", {tensor_list(inputs), int64_t{node.dims[0]}, out});
      case Op::kLinear:
        return linear(inputs[0], inputs[1], node.transposed, inputs.size() == 3 ? inputs[2] : nullptr, out);
      case Op::kPad:
        return pad(node, inputs[0], out);
      case Op::kProduct:
        if (inputs[1]->rank() == 2) return linear(inputs[0], inputs[1], !node.transposed, nullptr, out);
        return insert("aten::bmm.out", {inputs[0], node.transposed ? permuted(inputs[1], {0, 2, 1}) : inputs[1], out});
      case Op::kReshape: {
        Ints sizes(node.dims.begin(), node.dims.end());
        std::replace(sizes.begin(), sizes.end(), 0, -1);
        return insert("aten::view_copy.out", {inputs[0], sizes, out});
      }
      case Op::kSlice:
        return slice(node, inputs[0], out);
      default:
        const Equivalent equivalent = equivalent_of(node).value_or(Equivalent{});
        std::vector<Argument> arguments(inputs.begin(), inputs.end());
        arguments.insert(arguments.end(), equivalent.parameters.begin(), equivalent.parameters.end());
        arguments.emplace_back(out);
        return insert(equivalent.name, arguments);
    }
  }

  void insert(std::string_view name, const std::vector<Argument>& arguments) { unpacking_.insert(name, arguments); }

  // A payload writes a number as [1], and patterns look for rank 0. The other operand keeps the result's rank.
  void restore_number(std::vector<Operand*>& pair) {
    const auto is_number = [](const Operand* operand) { return operand->is_constant && operand->sizes == Sizes{1}; };
    Operand*& candidate = pair[is_number(pair[1]) ? 1 : 0];
    if (is_number(candidate))
      candidate = unpacking_.insert(Graph::kView, {candidate, Ints{}, graph_.tensor(candidate->dtype, {})});
  }

  Operand* tensor_list(const std::vector<Operand*>& tensors) {
    return graph_.copy_of({.kind = Kind::kTensorList, .items = tensors});
  }

  Operand* permuted(Operand* x, const Ints& order) {
    Operand* out = graph_.tensor(x->dtype, arranged(x->sizes, order), x->dynamic);
    return unpacking_.insert("aten::permute_copy.out", {x, order, out});
  }

  void clamp(const xnnpack::Node& node, Operand* x, Operand* out) {
    if (node.min == 0 && node.max == xnnpack::kInfinity) return insert("aten::relu.out", {x, out});
    const auto bound = [](float value, float none) { return value == none ? Argument(std::nullopt) : double{value}; };
    insert("aten::clamp.out", {x, bound(node.min, -xnnpack::kInfinity), bound(node.max, xnnpack::kInfinity), out});
  }

  void linear(Operand* x, Operand* weight, bool has_inputs_first, Operand* bias, Operand* out) {
    if (has_inputs_first && bias == nullptr && x->rank() == 2) return insert("aten::mm.out", {x, weight, out});
    insert("aten::linear.out", {x, has_inputs_first ? permuted(weight, {1, 0}) : weight, bias, out});
  }

  void pad(const xnnpack::Node& node, Operand* x, Operand* out) {
    Ints margins;
    for (int dim = x->rank() - 1; dim >= 0; --dim) margins.insert(margins.end(), {node.before[dim], node.after[dim]});
    while (margins.size() > 2 && margins.end()[-1] == 0 && margins.end()[-2] == 0) margins.resize(margins.size() - 2);
    insert("aten::constant_pad_nd.out", {x, margins, double{node.parameter}, out});
  }

  void slice(const xnnpack::Node& node, Operand* x, Operand* out) {
    if (x->sizes == out->sizes) return insert("aten::clone.out", {x, std::nullopt, out});
    for (int dim = 0; dim < x->rank(); ++dim) {
      if (x->size(dim) == out->size(dim)) continue;
      Sizes sizes = x->sizes;
      sizes[dim] = out->size(dim);
      const int64_t start = node.before[dim];
      x = unpacking_.insert("aten::slice_copy.Tensor_out",
                            {x, int64_t{dim}, start, start + sizes[dim], int64_t{1},
                             sizes == out->sizes ? out : graph_.tensor(x->dtype, sizes, x->dynamic)});
    }
  }

  Graph& graph_;
  Unpacking& unpacking_;
};

// Opening these would change where they round.
bool has_small_floats(const xnnpack::Graph& payload) {
  return std::any_of(payload.operands.begin(), payload.operands.end(), [](const xnnpack::Operand& operand) {
    return operand.type == Type::kFloat16 || operand.type == Type::kBFloat16;
  });
}

}  // namespace

void open_delegates(Graph& graph) {
  for (Node* delegate : graph.nodes()) {
    if (delegate->op != nullptr || delegate->name() != xnnpack::kBackendId) continue;
    xnnpack::Graph payload;
    Diagnostic unused;  // The backend refuses it again, in the caller's hearing.
    if (xnnpack::read_payload(delegate->delegate, payload, unused) != Status::kOk || has_small_floats(payload))
      continue;
    std::optional<Unpacking> unpacking = Unpacking::of(graph, delegate, std::move(payload));
    if (!unpacking) continue;
    Opener opener(graph, *unpacking);
    for (const xnnpack::Node& node : unpacking->source().nodes) opener.take(node);
    unpacking->finish();
  }
}

}  // namespace wick::optimizer
