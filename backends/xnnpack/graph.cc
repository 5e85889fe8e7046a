#include "backends/xnnpack/graph.h"

#include <algorithm>

namespace wick::xnnpack {

bool has_same_encoding(const Operand& a, const Operand& b) {
  return a.type == b.type && (a.type != Type::kInt8 || (a.scale == b.scale && a.zero_point == b.zero_point));
}

ScalarType argument_dtype(Type type) {
  switch (type) {
    case Type::kFloat32:
      return ScalarType::kFloat32;
    case Type::kFloat16:
      return ScalarType::kFloat16;
    case Type::kBFloat16:
      return ScalarType::kBFloat16;
    default:
      return ScalarType::kInt8;
  }
}

Index element_count(const Dims& dims) {
  // Sizes of 0 are counted last, so that they cannot hide others that are too large.
  int64_t count = 1;
  for (const Index size : dims) {
    if (size < 0 || size > kMaxElements) return -1;
    count *= std::max<Index>(size, 1);
    if (count > kMaxElements) return -1;
  }
  return std::count(dims.begin(), dims.end(), 0) > 0 ? 0 : static_cast<Index>(count);
}

int64_t byte_count(const Operand& operand) {
  const int64_t count = element_count(operand.dims);
  switch (operand.type) {
    case Type::kFloat32:
    case Type::kInt32:
      return 4 * count;
    case Type::kFloat16:
    case Type::kBFloat16:
      return 2 * count;
    case Type::kChannelInt4:
    case Type::kGroupInt4:
      return count == 0 ? 0 : count / operand.dims.back() * ((int64_t{operand.dims.back()} + 1) / 2);
    default:
      return count;
  }
}

Index output_channels(const Graph& graph, const Node& node) {
  const Dims& filter = graph.input(node, 1).dims;
  return node.op == Op::kDepthwise || (node.op == Op::kLinear && node.transposed) ? filter.back() : filter.front();
}

bool is_packed(const Graph& graph, const Node& node, size_t i) {
  if (i == 0 || !(has_filter(node.op) || node.op == Op::kProduct)) return false;
  if (node.op == Op::kProduct && graph.input(node, 1).type != Type::kFloat32) return false;
  return std::all_of(node.inputs.begin() + 1, node.inputs.end(), [&](Id id) { return graph.operands[id].is_constant; });
}

void remove_unused(Graph& graph) {
  std::vector<bool> needed(graph.operands.size());
  for (const Port& port : graph.outputs) needed[port.operand] = true;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (!needed[node->output]) continue;
    for (const Id id : node->inputs) needed[id] = true;
  }
  std::erase_if(graph.nodes, [&](const Node& node) { return !needed[node.output]; });
  std::erase_if(graph.inputs, [&](const Port& port) { return !needed[port.operand]; });
}

void write(Diagnostic& diagnostic, Type type) {
  static constexpr const char* kNames[] = {"float32",       "float16", "bfloat16",         "int8",
                                           "dynamic int8",  "int32",   "per-channel int8", "per-channel int4",
                                           "per-group int4"};
  static_assert(std::size(kNames) == static_cast<size_t>(Type::kGroupInt4) + 1);
  diagnostic.add_text(kNames[static_cast<size_t>(type)]);
}

void write(Diagnostic& diagnostic, Op op) {
  static constexpr const char* kNames[] = {
      "abs",         "ceil",          "clamp",     "convert",        "cos",          "elu",       "exp",
      "floor",       "gelu",          "hardswish", "leaky relu",     "log",          "negate",    "rsqrt",
      "sigmoid",     "sin",           "sqrt",      "square",         "tanh",         "tanh gelu", "add",
      "divide",      "maximum",       "minimum",   "multiply",       "prelu",        "subtract",  "linear",
      "convolution", "deconvolution", "depthwise", "matrix product", "average pool", "max pool",  "resize",
      "softmax",     "mean",          "copy",      "reshape",        "transpose",    "slice",     "pad",
      "concatenate"};
  static_assert(std::size(kNames) == static_cast<size_t>(Op::kConcatenate) + 1);
  diagnostic.add_text(kNames[static_cast<size_t>(op)]);
}

}  // namespace wick::xnnpack
