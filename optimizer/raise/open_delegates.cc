#include <algorithm>

#include "backends/xnnpack/payload.h"
#include "optimizer/raise/conversions.h"
#include "optimizer/raise/passes.h"
#include "optimizer/raise/records.h"
#include "optimizer/raise/unpacking.h"

namespace wick::optimizer {
namespace {

using xnnpack::Op;
using xnnpack::Type;

struct Equivalent {
  Op op;
  Function function;
  double exponent = 0;
  const Operator* record = nullptr;  // Of one that has no canonical function.
};

constexpr Equivalent kEquivalents[] = {
    {Op::kAbs, Function::kAbs},
    {Op::kAdd, Function::kAdd},
    {Op::kCeil, Function::kOther, 0, &wickop_tuned_ceil},
    {Op::kCos, Function::kOther, 0, &wickop_tuned_cos},
    {Op::kDivide, Function::kDivide},
    {Op::kElu, Function::kElu},
    {Op::kExp, Function::kOther, 0, &wickop_tuned_exp},
    {Op::kFloor, Function::kOther, 0, &wickop_tuned_floor},
    {Op::kGelu, Function::kGelu},
    {Op::kHardswish, Function::kHardswish},
    {Op::kLeakyRelu, Function::kLeakyRelu},
    {Op::kLog, Function::kOther, 0, &wickop_tuned_log},
    {Op::kMaximum, Function::kMaximum},
    {Op::kMinimum, Function::kMinimum},
    {Op::kMultiply, Function::kMultiply},
    {Op::kNegate, Function::kNegate},
    {Op::kRsqrt, Function::kPower, -0.5},
    {Op::kSigmoid, Function::kSigmoid},
    {Op::kSin, Function::kOther, 0, &wickop_tuned_sin},
    {Op::kSqrt, Function::kPower, 0.5},
    {Op::kSquare, Function::kPower, 2},
    {Op::kSubtract, Function::kSubtract},
    {Op::kTanh, Function::kTanh},
    {Op::kTanhGelu, Function::kGeluTanh},
};

const Equivalent* equivalent_of(Op op) {
  const auto* found = std::find_if(std::begin(kEquivalents), std::end(kEquivalents),
                                   [op](const Equivalent& equivalent) { return equivalent.op == op; });
  return found != std::end(kEquivalents) ? found : nullptr;
}

bool is_small(const xnnpack::Window& w) {
  return std::max({w.size, w.stride, w.dilation, w.before, w.after}) < kLargestWindow;
}

class Opener {
 public:
  Opener(Graph& graph, Node* delegate, Unpacking& unpacking, bool opens_codes)
      : graph_(graph),
        delegate_(delegate),
        unpacking_(unpacking),
        writer_(unpacking.writer()),
        opens_codes_(opens_codes) {}

  void run() {
    for (const xnnpack::Node& node : unpacking_.source().nodes) can_open(node) ? take(node) : unpacking_.keep(node);
    unpacking_.finish();
  }

 private:
  void take(const xnnpack::Node& node) {
    const Conversions conversions(graph_, unpacking_, node);
    std::vector<Operand*> inputs;
    inputs.reserve(node.inputs.size());
    while (inputs.size() < node.inputs.size()) inputs.push_back(conversions.read_floats(inputs.size()));
    conversions.write_floats([&](Operand* out) {
      if (!node.is_clamped()) return void(open(node, inputs, out));
      Operand* unclamped = node.op == Op::kClamp ? inputs[0] : open(node, inputs, graph_.tensor_like(*out));
      writer_.map({.function = Function::kClamp, .a = unclamped, .low = node.min, .high = node.max}, out);
    });
  }

  bool can_open(const xnnpack::Node& node) const {
    const auto is_float = [&](Id id) { return unpacking_.source().operands[id].type == Type::kFloat32; };
    const bool has_codes = !is_float(node.output) || !std::all_of(node.inputs.begin(), node.inputs.end(), is_float);
    if (has_codes && !(opens_codes_ && has_integer_form(unpacking_.source(), node))) return false;
    const bool has_row = node.inputs.size() != 3 || unpacking_.bounds(node.inputs[2]).size() == 1;
    switch (node.op) {
      case Op::kProduct: {
        const Sizes& a = unpacking_.bounds(node.inputs[0]);
        const Sizes& b = unpacking_.bounds(node.inputs[1]);
        return b.size() == 2 || (a.size() == 3 && b.size() == 3 && a[0] == b[0]);
      }
      case Op::kLinear:
        return has_row;
      case Op::kConvolution:
      case Op::kDepthwise:
        return has_row && is_small(node.height) && is_small(node.width);
      case Op::kClamp:
      case Op::kConvert:
      case Op::kMean:
      case Op::kSoftmax:
        return true;
      default:
        return xnnpack::only_moves(node.op) || equivalent_of(node.op) != nullptr;
    }
  }

  Operand* open(const xnnpack::Node& node, const std::vector<Operand*>& inputs, Operand* out) {
    Operand* x = inputs[0];
    Operand* bias = inputs.size() == 3 ? inputs[2] : nullptr;
    Ints dims(node.dims.begin(), node.dims.end());
    switch (node.op) {
      case Op::kClamp:
      case Op::kConvert:
      case Op::kCopy:
        return writer_.copy(x, out);
      case Op::kConcatenate:
        return writer_.call(wickop_tuned_cat, {inputs, dims[0], out});
      case Op::kConvolution:
      case Op::kDepthwise:
        return convolution(node, x, inputs[1], bias, out);
      case Op::kLinear:
        return linear(x, inputs[1], node.transposed, bias, out);
      case Op::kMean:
        return writer_.call(wickop_tuned_mean, {x, dims, node.keep_dims, std::nullopt, out});
      case Op::kPad:
        return pad(node, x, out);
      case Op::kProduct:
        if (inputs[1]->rank() == 2) return linear(x, inputs[1], !node.transposed, nullptr, out);
        return writer_.call(wickop_tuned_bmm,
                            {x, node.transposed ? writer_.permute(inputs[1], {0, 2, 1}) : inputs[1], out});
      case Op::kReshape:
        std::replace(dims.begin(), dims.end(), 0, -1);
        return writer_.call(wickop_view_copy, {x, dims, out});
      case Op::kSlice:
        return slice(node, x, out);
      case Op::kSoftmax:
        return writer_.softmax(x, x->rank() - 1, out);
      case Op::kTranspose:
        return writer_.permute(x, dims, out);
      default:
        const auto [op, function, exponent, record] = *equivalent_of(node.op);
        if (record != nullptr) return writer_.call(*record, {x, out});
        return writer_.map({function, x, inputs.size() == 2 ? inputs[1] : nullptr, nullptr,
                            function == Function::kPower ? exponent : node.parameter},
                           out);
    }
  }

  Operand* convolution(const xnnpack::Node& node, Operand* x, Operand* weight, Operand* bias, Operand* out) {
    const auto window = [](const xnnpack::Window& w) {
      return Window{w.size, w.stride, w.dilation, w.before, w.after};
    };
    const Convolution conv{.x = x,
                           .weight = weight,
                           .bias = bias,
                           .windows = {window(node.height), window(node.width)},
                           .groups = node.groups,
                           .channels_last = true};
    return graph_.insert(delegate_, conv, {out})->out();
  }

  Operand* linear(Operand* x, Operand* weight, bool has_inputs_first, Operand* bias, Operand* out) {
    if (has_inputs_first && bias == nullptr && x->rank() == 2) return writer_.call(wickop_tuned_mm, {x, weight, out});
    return writer_.call(wickop_tuned_linear,
                        {x, has_inputs_first ? writer_.permute(weight, {1, 0}) : weight, bias, out});
  }

  Operand* pad(const xnnpack::Node& node, Operand* x, Operand* out) {
    Ints margins;
    for (int dim = x->rank() - 1; dim >= 0; --dim) margins.insert(margins.end(), {node.before[dim], node.after[dim]});
    return writer_.call(wickop_tuned_constant_pad, {x, margins, double{node.parameter}, out});
  }

  Operand* slice(const xnnpack::Node& node, Operand* x, Operand* out) {
    for (int dim = 0; dim < x->rank(); ++dim) {
      if (x->bound(dim) == out->bound(dim)) continue;
      Sizes sizes = x->bounds();
      sizes[dim] = out->bound(dim);
      x = writer_.slice(x, dim, node.before[dim], node.before[dim] + sizes[dim],
                        graph_.tensor(x->dtype, sizes, x->dynamic));
    }
    return writer_.copy(x, out);
  }

  Graph& graph_;
  Node* delegate_;
  Unpacking& unpacking_;
  const Writer writer_;
  bool opens_codes_;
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
    if (delegate->erased || delegate->call.delegate.backend != xnnpack::kBackendId) continue;
    xnnpack::Graph payload;
    Diagnostic unused;  // The backend refuses it again, in the caller's hearing.
    if (xnnpack::read_payload(delegate->call.delegate, payload, unused) != Status::kOk) continue;
    const bool has_halves = has_small_floats(payload);
    std::optional<Unpacking> unpacking = has_halves ? std::nullopt : Unpacking::of(graph, delegate, std::move(payload));
    if (!unpacking) {
      graph.miss(*delegate, "open_delegates",
                 has_halves ? "it has 16-bit floats" : "its bounds do not follow from those of its inputs");
      continue;
    }
    Opener(graph, delegate, *unpacking, /*opens_codes=*/false).run();
  }
}

void open_quantized_regions(Graph& graph) {
  for (Node* node : graph.nodes()) {
    const auto* region = node->as<Region>();
    std::optional<Unpacking> unpacking = region != nullptr ? Unpacking::of(graph, node, *region->graph) : std::nullopt;
    if (unpacking) Opener(graph, node, *unpacking, /*opens_codes=*/true).run();
  }
}

}  // namespace wick::optimizer
