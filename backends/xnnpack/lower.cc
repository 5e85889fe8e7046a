#include "backends/xnnpack/lower.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "backends/xnnpack/constants.h"
#include "kernels/small_float.h"

namespace wick::xnnpack {
namespace {

constexpr size_t kMostJoined = 5;

bool is_between(float ratio, int low_exponent, int high_exponent) {
  return ratio >= std::ldexp(1.0F, low_exponent) && ratio < std::ldexp(1.0F, high_exponent);
}

// Whether XNNPACK has a kernel for a node without a filter, as its operands are. Its int8 kernels work in fixed point,
// and do not check that the scales are within their range.
bool runs_as_it_is(const Graph& graph, const Node& node) {
  const Operand& out = graph.operands[node.output];
  const auto all_inputs = [&](auto test) {
    return std::all_of(node.inputs.begin(), node.inputs.end(), [&](Id id) { return test(graph.operands[id]); });
  };
  if (node.op == Op::kConvert) {
    const Type in = graph.input(node, 0).type;
    return in == Type::kFloat32 || out.type == Type::kFloat32 || out.type == Type::kDynamicInt8;
  }
  if (!all_inputs([&](const Operand& in) { return in.type == out.type; })) return false;
  // The float16 kernels of the first two keep their sums in float16.
  const bool needs_float32 = node.op == Op::kAveragePool || node.op == Op::kSoftmax || node.op == Op::kTanhGelu;
  if (needs_float32) return out.type == Type::kFloat32;
  if (out.type != Type::kInt8) return true;
  switch (node.op) {
    case Op::kAdd:
    case Op::kSubtract:
      return all_inputs([&](const Operand& in) { return is_between(in.scale / out.scale, -10, 8); });
    case Op::kMultiply:
      return is_between(graph.input(node, 0).scale * graph.input(node, 1).scale / out.scale, -16, 8);
    case Op::kMean:
      return is_between(graph.input(node, 0).scale / out.scale, -8, 8);
    case Op::kClamp:
    case Op::kMaxPool:
    case Op::kResize:
      return has_same_encoding(graph.input(node, 0), out);
    case Op::kLeakyRelu:
      return false;
    default:
      if (is_unary(node.op)) return true;  // By a table.
      return only_moves(node.op) && all_inputs([&](const Operand& in) { return has_same_encoding(in, out); });
  }
}

// Whether the kernels of a static int8 layer can scale its sums to codes.
bool can_requantize(const Graph& graph, const Node& node) {
  const Operand& filter = graph.input(node, 1);
  const auto scales = filter.scales.as<float>();
  const float largest = filter.type == Type::kInt8 ? filter.scale : *std::max_element(scales.begin(), scales.end());
  return is_between(graph.input(node, 0).scale * largest / graph.operands[node.output].scale, -32, 8);
}

// Whether a kernel that is not a clamp's can apply the node's bounds.
bool takes_its_bounds(const Graph& graph, const Node& node) {
  if (!has_filter(node.op)) return is_pool(node.op);
  return graph.operands[node.output].type != Type::kFloat16 ||
         static_cast<float>(Half(node.min)) < static_cast<float>(Half(node.max));
}

class Lowering {
 public:
  Lowering(Graph& graph, Diagnostic& error) : graph_(graph), error_(error) {}

  Status run(bool keeps_float16) {
    for (Operand& operand : graph_.operands) {
      if (operand.type != Type::kBFloat16 && (operand.type != Type::kFloat16 || keeps_float16)) continue;
      if (operand.is_constant) WICK_TRY(convert_constant(operand, Type::kFloat32, error_));
      operand.type = Type::kFloat32;
    }
    remove_unused(graph_);
    for (Node& node : std::exchange(graph_.nodes, {})) WICK_TRY(emit(std::move(node)));
    return Status::kOk;
  }

 private:
  Type type_of(Id id) const { return graph_.operands[id].type; }

  Id temporary(Id like, Type type) {
    const Operand& model = graph_.operands[like];
    return graph_.add({.type = type, .dims = model.dims, .scale = model.scale, .zero_point = model.zero_point});
  }
  Id temporary(Id like) { return temporary(like, type_of(like)); }

  // Replaces `id` with an operand of `type`: a constant now, and a float or an int8 at each call.
  Status convert(Id& id, Type type) {
    if (type_of(id) == type) return Status::kOk;
    const Id source = id;
    if (graph_.operands[source].is_constant) {
      id = graph_.add(graph_.operands[source]);
      return convert_constant(graph_.operands[id], type, error_);
    }
    id = temporary(source, type);
    return emit({.op = Op::kConvert, .inputs = {source}, .output = id});
  }

  // Converts the first `count` inputs.
  Status emit_in_float32(Node node, size_t count) {
    for (size_t i = 0; i < count; ++i) WICK_TRY(convert(node.inputs[i], Type::kFloat32));
    const Id output = node.output;
    if (type_of(output) == Type::kFloat32) return emit(std::move(node));
    const Id wide = node.output = temporary(output, Type::kFloat32);
    WICK_TRY(emit(std::move(node)));
    return emit({.op = Op::kConvert, .inputs = {wide}, .output = output});
  }

  Status emit_then_clamp(Node node) {
    Node clamp{.op = Op::kClamp, .output = node.output};
    std::swap(clamp.min, node.min);
    std::swap(clamp.max, node.max);
    node.output = temporary(node.output);
    clamp.inputs = {node.output};
    WICK_TRY(emit(std::move(node)));
    return emit(std::move(clamp));
  }

  // Gives the node a filter of kChannelInt8.
  Status unpack_filter(Node& node) {
    if (type_of(node.inputs[1]) == Type::kChannelInt8) return Status::kOk;
    Operand& filter = graph_.operands[node.inputs[1] = graph_.add(graph_.input(node, 1))];
    filter.channel_dim = node.op == Op::kDepthwise ? 3 : node.op == Op::kLinear && node.transposed ? 1 : 0;
    return convert_constant(filter, Type::kChannelInt8, error_);
  }

  Status emit_dequantized(Node node) {
    WICK_TRY(unpack_filter(node));
    if (node.inputs.size() == 3) {
      Operand& bias = graph_.operands[node.inputs[2] = graph_.add(graph_.input(node, 2))];
      bias.scale = graph_.input(node, 0).scale;
      bias.scales = graph_.input(node, 1).scales;
    }
    const size_t count = node.inputs.size();
    return emit_in_float32(std::move(node), count);
  }

  // The kernels for a float input and a quantized filter would multiply the bias by the filter's scales.
  Status emit_bias_apart(Node node) {
    Node add{.op = Op::kAdd, .output = node.output};
    std::swap(add.min, node.min);
    std::swap(add.max, node.max);
    const Id bias = graph_.add(graph_.input(node, 2));
    graph_.operands[bias].dims = {output_channels(graph_, node)};
    node.inputs.pop_back();
    node.output = temporary(node.output);
    add.inputs = {node.output, bias};
    WICK_TRY(emit(std::move(node)));
    return emit(std::move(add));
  }

  Status emit_with_filter(Node node) {
    const Type input = type_of(node.inputs[0]);
    const Type output = type_of(node.output);
    const Type filter = type_of(node.inputs[1]);
    if (input == Type::kInt8 && !can_requantize(graph_, node)) return emit_dequantized(std::move(node));
    if (input == Type::kDynamicInt8 && node.op == Op::kDeconvolution && output != Type::kFloat32) {
      return emit_in_float32(std::move(node), 0);
    }
    if (is_float(input) && (input != Type::kFloat32 || output != Type::kFloat32)) {
      const bool has_half_kernel = input == output && is_float(filter) && is_packed(graph_, node, 1);
      if (!has_half_kernel) return emit_in_float32(std::move(node), 1);
    }
    if (is_float(input) && !is_float(filter) && node.inputs.size() == 3) return emit_bias_apart(std::move(node));
    // Only linear layers take float16 weights.
    const bool keeps_halves = node.op == Op::kLinear && input == Type::kFloat16 && filter == Type::kFloat16;
    for (size_t i = 1; i < node.inputs.size(); ++i) {
      if (is_float(type_of(node.inputs[i]))) WICK_TRY(convert(node.inputs[i], keeps_halves ? filter : Type::kFloat32));
    }
    const bool has_odd_rows = graph_.input(node, 1).dims.back() % 2 != 0;
    if ((filter == Type::kChannelInt4 && (input == Type::kInt8 || has_odd_rows)) ||
        (filter == Type::kInt8 && input != Type::kInt8)) {
      WICK_TRY(unpack_filter(node));
    }
    graph_.nodes.push_back(std::move(node));
    return Status::kOk;
  }

  // x * sigmoid(x * (a + b * x * x)), which is the same function.
  Status emit_tanh_gelu(const Node& node) {
    Operand a;
    Operand b;
    WICK_TRY(make_number(1.5957691216F, a, error_));
    WICK_TRY(make_number(0.0713548163F, b, error_));
    const Id x = node.inputs[0];
    const auto step = [&](Op op, std::vector<Id> inputs) {
      graph_.nodes.push_back({.op = op, .inputs = std::move(inputs), .output = temporary(x)});
      return graph_.nodes.back().output;
    };
    const Id factor = step(Op::kAdd, {step(Op::kMultiply, {step(Op::kSquare, {x}), graph_.add(b)}), graph_.add(a)});
    const Id gate = step(Op::kSigmoid, {step(Op::kMultiply, {factor, x})});
    return emit({.op = Op::kMultiply, .inputs = {gate, x}, .output = node.output});
  }

  Status emit_padding_apart(Node pool) {
    Node pad{.op = Op::kPad, .inputs = pool.inputs, .output = temporary(pool.inputs[0]), .parameter = -kInfinity};
    pad.before = {0, std::exchange(pool.height.before, 0), std::exchange(pool.width.before, 0), 0};
    pad.after = {0, std::exchange(pool.height.after, 0), std::exchange(pool.width.after, 0), 0};
    pool.inputs = {pad.output};
    WICK_TRY(emit(std::move(pad)));
    return emit(std::move(pool));
  }

  // Joins runs of inputs, and then the results.
  Status emit_wide_concatenation(Node node) {
    const std::vector<Id> inputs = std::exchange(node.inputs, {});
    for (size_t first = 0; first < inputs.size(); first += kMostJoined) {
      const auto run = std::span(inputs).subspan(first, std::min(kMostJoined, inputs.size() - first));
      node.inputs.push_back(temporary(node.output));
      WICK_TRY(emit({.op = Op::kConcatenate,
                     .inputs = {run.begin(), run.end()},
                     .output = node.inputs.back(),
                     .dims = node.dims}));
    }
    return emit(std::move(node));
  }

  bool changes_nothing(const Node& node) const {
    const auto is_one_pixel = [](const Window& w) { return w.size == 1 && w.stride == 1 && w.before + w.after == 0; };
    if (is_pool(node.op)) return is_one_pixel(node.height) && is_one_pixel(node.width);
    if (node.op == Op::kConvert) return has_same_encoding(graph_.input(node, 0), graph_.operands[node.output]);
    return node.op == Op::kConcatenate && node.inputs.size() == 1;
  }

  Status emit(Node node) {
    if (changes_nothing(node) || node.op == Op::kCopy) node.op = node.is_clamped() ? Op::kClamp : Op::kCopy;
    if (node.is_clamped() && node.op != Op::kClamp && !takes_its_bounds(graph_, node))
      return emit_then_clamp(std::move(node));
    if (has_filter(node.op)) return emit_with_filter(std::move(node));
    if (!runs_as_it_is(graph_, node)) {
      const size_t count = node.inputs.size();
      return emit_in_float32(std::move(node), count);
    }
    if (node.op == Op::kTanhGelu) return emit_tanh_gelu(node);
    if (node.op == Op::kConcatenate && node.inputs.size() > kMostJoined)
      return emit_wide_concatenation(std::move(node));
    if (node.op == Op::kMaxPool && !takes_its_padding(node)) return emit_padding_apart(std::move(node));
    graph_.nodes.push_back(std::move(node));
    return Status::kOk;
  }

  Graph& graph_;
  Diagnostic& error_;
};

}  // namespace

Status lower(Graph& graph, bool keeps_float16, Diagnostic& error) { return Lowering(graph, error).run(keeps_float16); }

}  // namespace wick::xnnpack
