#include "backends/xnnpack/validate.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/small_float.h"

#define WICK_VALID(condition, ...) WICK_REQUIRE(error, condition, kInvalidFile, __VA_ARGS__)

namespace wick::xnnpack {
namespace {

// Keeps XNNPACK's 32-bit arithmetic on windows from overflowing.
constexpr Index kMaxWindow = Index{1} << 24;

bool is_activation(Type type) { return type <= Type::kInt8; }
bool is_scale(float scale) { return std::isnormal(scale) && scale > 0; }

template <class Scale>
Status check_scales(const Operand& operand, Index count, Diagnostic& error) {
  WICK_VALID(operand.scales.size() == count * int64_t{sizeof(Scale)},
             "it needs {} scales of {} bytes, but has {} bytes", count, sizeof(Scale), operand.scales.size());
  for (const Scale scale : operand.scales.as<Scale>()) {
    WICK_VALID(is_scale(static_cast<float>(scale)), "one of its scales is {}", double{static_cast<float>(scale)});
  }
  return Status::kOk;
}

Status check_quantization(const Operand& operand, Diagnostic& error) {
  const Dims& dims = operand.dims;
  switch (operand.type) {
    case Type::kInt8:
      WICK_VALID(is_scale(operand.scale) && operand.zero_point >= -128 && operand.zero_point <= 127,
                 "its scale is {} and its zero point {}", double{operand.scale}, operand.zero_point);
      return Status::kOk;
    case Type::kChannelInt8:
    case Type::kChannelInt4:
      WICK_VALID(operand.channel_dim >= 0 && operand.channel_dim < std::ssize(dims),
                 "its scales are along dimension {} of {}", operand.channel_dim, dims);
      return check_scales<float>(operand, dims[operand.channel_dim], error);
    case Type::kGroupInt4:
      WICK_VALID(dims.size() == 2 && operand.group_size > 0 && operand.group_size % 32 == 0 &&
                     dims[1] % operand.group_size == 0,
                 "groups of {} are not multiples of 32 that divide the rows of {}", operand.group_size, dims);
      return check_scales<BFloat16>(operand, element_count(dims) / operand.group_size, error);
    default:
      return Status::kOk;
  }
}

Status check_operand(const Operand& operand, Diagnostic& error) {
  WICK_VALID(!operand.dims.empty() && operand.dims.size() <= kMaxDims, "its rank is {}", operand.dims.size());
  if (operand.is_constant || operand.type == Type::kDynamicInt8) {
    WICK_VALID(element_count(operand.dims) >= 0, "its shape, {}, is too large", operand.dims);
  }
  if (operand.is_constant) {
    WICK_VALID(operand.type != Type::kDynamicInt8, "a constant cannot be {}", operand.type);
    WICK_VALID(operand.data.size() >= byte_count(operand), "{} {} needs {} bytes, but has {}", operand.type,
               operand.dims, byte_count(operand), operand.data.size());
  } else {
    WICK_VALID(operand.type <= Type::kDynamicInt8, "only a constant can be {}", operand.type);
  }
  return check_quantization(operand, error);
}

Status check_windows(const Node& node, Diagnostic& error) {
  for (const Window& w : {node.height, node.width}) {
    WICK_VALID(std::min({w.size, w.stride, w.dilation}) >= 1 && std::min({w.before, w.after, w.adjustment}) >= 0 &&
                   std::max({int64_t{w.size} * w.dilation, int64_t{w.stride}, int64_t{w.before}, int64_t{w.after}}) <
                       kMaxWindow,
               "a window has size {}, stride {}, dilation {} and padding {} and {}", w.size, w.stride, w.dilation,
               w.before, w.after);
    WICK_VALID(w.adjustment < w.stride, "the output padding, {}, is not below the stride, {}", w.adjustment, w.stride);
    WICK_VALID(node.op != Op::kAveragePool || std::max(w.before, w.after) < w.size,
               "a window of {} lies wholly in the padding of {} and {}", w.size, w.before, w.after);
  }
  WICK_VALID(int64_t{node.height.size} * node.width.size < kMaxWindow &&
                 int64_t{node.height.stride} * node.width.stride < kMaxWindow,
             "the window, {} by {}, or its stride is too large", node.height.size, node.width.size);
  return Status::kOk;
}

// Whether XNNPACK has a kernel for these types, at least after lower().
bool has_kernel(const Node& node, Type input, Type filter, Type output) {
  const bool is_linear = node.op == Op::kLinear;
  const bool is_4_bit = filter == Type::kChannelInt4 || filter == Type::kGroupInt4;
  const bool is_8_bit = filter == Type::kChannelInt8 || filter == Type::kInt8;
  if (is_4_bit && (!is_linear || node.transposed)) return false;
  if (input == Type::kInt8) return output == Type::kInt8 && (is_8_bit || filter == Type::kChannelInt4);
  if (!is_float(output)) return false;
  if (input == Type::kDynamicInt8) return node.op != Op::kDepthwise && (is_8_bit || is_4_bit);
  if (!is_float(input)) return false;
  return is_float(filter) || (is_linear && !node.transposed && (is_8_bit || filter == Type::kChannelInt4));
}

Status check_filter_shape(const Node& node, const Dims& filter, Index outputs, Diagnostic& error) {
  WICK_VALID(filter.size() == (node.op == Op::kLinear ? 2 : 4) && element_count(filter) > 0, "its filter is {}",
             filter);
  if (node.op == Op::kLinear) return Status::kOk;
  WICK_VALID(filter[1] == node.height.size && filter[2] == node.width.size && node.groups >= 1 &&
                 outputs % node.groups == 0 && (node.op != Op::kDepthwise || filter[0] == 1),
             "the filter {} does not fit a window of {} by {} in {} groups", filter, node.height.size, node.width.size,
             node.groups);
  return Status::kOk;
}

Status check_weights(const Graph& graph, const Node& node, Diagnostic& error) {
  const Operand& input = graph.input(node, 0);
  const Operand& filter = graph.input(node, 1);
  const Type output = graph.operands[node.output].type;
  const Index outputs = output_channels(graph, node);
  WICK_REQUIRE(error, has_kernel(node, input.type, filter.type, output), kUnsupported,
               "there is no kernel from {} to {} with a filter of {}", input.type, output, filter.type);
  WICK_TRY(check_filter_shape(node, filter.dims, outputs, error));
  WICK_REQUIRE(error, is_packed(graph, node, 1) || (node.op == Op::kLinear && is_float(filter.type)), kUnsupported,
               "its weights must be constants");
  WICK_VALID(filter.zero_point == 0, "its filter's zero point is {}", filter.zero_point);
  if (filter.type >= Type::kChannelInt8) {
    const Index channel_dim = node.op == Op::kDepthwise ? 3 : node.op == Op::kLinear && node.transposed ? 1 : 0;
    WICK_VALID(filter.channel_dim == channel_dim, "its filter's scales are along dimension {}", filter.channel_dim);
  }
  if (input.type == Type::kDynamicInt8) {
    WICK_VALID(input.row_dims == (node.op == Op::kLinear ? 1 : 3), "{} dimensions of its input share a scale",
               input.row_dims);
  }
  if (node.inputs.size() < 3) return Status::kOk;
  const Operand& bias = graph.input(node, 2);
  WICK_VALID(input.type == Type::kInt8 ? bias.type == Type::kInt32 : is_float(bias.type),
             "its bias is {} and its input {}", bias.type, input.type);
  WICK_VALID(!bias.is_constant || element_count(bias.dims) == outputs, "its bias is {}, for {} channels", bias.dims,
             outputs);
  return Status::kOk;
}

Status check_types(const Graph& graph, const Node& node, Diagnostic& error) {
  if (has_filter(node.op)) return check_weights(graph, node, error);
  const Operand& output = graph.operands[node.output];
  for (const Id id : node.inputs) {
    WICK_VALID(is_activation(graph.operands[id].type), "an input is {}", graph.operands[id].type);
  }
  if (output.type == Type::kDynamicInt8) {
    const Operand& input = graph.input(node, 0);
    WICK_VALID(node.op == Op::kConvert && is_float(input.type) && !node.is_clamped(), "it cannot make {} from {}",
               output.type, input.type);
    WICK_VALID(
        output.row_dims >= 1 && output.row_dims <= std::ssize(input.dims) && output.dims.size() == input.dims.size(),
        "{} dimensions of {} cannot share a scale", output.row_dims, output.dims);
  }
  return Status::kOk;
}

bool has_right_input_count(const Node& node) {
  const size_t count = node.inputs.size();
  if (has_filter(node.op)) return count == 2 || count == 3;
  if (node.op == Op::kConcatenate) return count >= 1;
  return count == (is_binary(node.op) || node.op == Op::kProduct ? 2 : 1);
}

bool are_within(const Dims& dims, Index low, Index limit) {
  return std::all_of(dims.begin(), dims.end(), [&](Index dim) { return dim >= low && dim < limit; });
}

// The rank of the node's result, or 0 if its parameters do not fit the ranks of its inputs.
size_t result_rank(const Graph& graph, const Node& node) {
  const size_t rank = graph.input(node, 0).dims.size();
  const auto rank_if = [&](bool fits) { return fits ? rank : 0; };
  const auto has_size_for_each = [&](const Dims& dims) {
    return dims.size() == rank && are_within(dims, 0, kMaxElements);
  };
  const bool are_axes = !node.dims.empty() && are_within(node.dims, 0, static_cast<Index>(rank));
  if (is_binary(node.op)) return std::max(rank, graph.input(node, 1).dims.size());
  if (is_convolution(node.op) || is_pool(node.op)) return rank_if(rank == 4);
  switch (node.op) {
    case Op::kProduct: {
      const size_t other = graph.input(node, 1).dims.size();
      return std::min(rank, other) >= 2 ? std::max(rank, other) : 0;
    }
    case Op::kResize:
      return rank_if(rank == 4 && node.dims.size() == 2 && are_within(node.dims, 1, kMaxWindow));
    case Op::kMean:
      if (!are_axes ||
          std::adjacent_find(node.dims.begin(), node.dims.end(), std::greater_equal()) != node.dims.end()) {
        return 0;
      }
      return node.keep_dims ? rank : rank - node.dims.size();
    case Op::kReshape:
      return element_count(node.dims) >= 0 && std::count(node.dims.begin(), node.dims.end(), 0) <= 1 ? node.dims.size()
                                                                                                     : 0;
    case Op::kTranspose: {
      Dims identity(rank);
      std::iota(identity.begin(), identity.end(), 0);
      return rank_if(std::is_permutation(node.dims.begin(), node.dims.end(), identity.begin(), identity.end()));
    }
    case Op::kSlice:
      return rank_if(has_size_for_each(node.before) && has_size_for_each(node.dims));
    case Op::kPad:
      return rank_if(has_size_for_each(node.before) && has_size_for_each(node.after));
    case Op::kConcatenate:
      return rank_if(are_axes && node.dims.size() == 1 &&
                     std::all_of(node.inputs.begin(), node.inputs.end(),
                                 [&](Id id) { return graph.operands[id].dims.size() == rank; }));
    default:
      return rank;
  }
}

Status check_node(Graph& graph, const Node& node, std::vector<bool>& known, Diagnostic& error) {
  WICK_VALID(has_right_input_count(node), "it has {} inputs", node.inputs.size());
  for (const Id id : node.inputs)
    WICK_VALID(id < known.size() && known[id], "it reads value {} before it is written", id);
  WICK_VALID(node.output < known.size() && !known[node.output], "it writes value {}, which is already set",
             node.output);
  known[node.output] = true;
  WICK_VALID(node.min <= node.max, "its bounds are {} and {}", double{node.min}, double{node.max});
  if (is_convolution(node.op) || is_pool(node.op)) WICK_TRY(check_windows(node, error));
  WICK_TRY(check_types(graph, node, error));
  const size_t rank = result_rank(graph, node);
  WICK_VALID(rank >= 1 && rank <= kMaxDims, "an input of rank {} does not fit it or its parameters, {} {} {}",
             graph.input(node, 0).dims.size(), node.dims, node.before, node.after);
  graph.operands[node.output].dims.resize(rank, 1);
  return Status::kOk;
}

Status check_port(const Graph& graph, const Port& port, Diagnostic& error) {
  WICK_VALID(port.operand < graph.operands.size(), "argument {} is no value", port.position);
  const Operand& operand = graph.operands[port.operand];
  WICK_VALID(!operand.is_constant && is_activation(operand.type), "argument {} is a constant or {}", port.position,
             operand.type);
  return Status::kOk;
}

}  // namespace

Status validate(Graph& graph, Diagnostic& error) {
  std::vector<bool> known(graph.operands.size());
  for (size_t i = 0; i < known.size(); ++i) {
    known[i] = graph.operands[i].is_constant;
    if (const Status status = check_operand(graph.operands[i], error); status != Status::kOk) {
      WICK_SAY(error.prefix("value {}: ", i));
      return status;
    }
  }
  std::vector<uint32_t> positions;
  for (const std::vector<Port>* ports : {&graph.inputs, &graph.outputs}) {
    for (const Port& port : *ports) {
      WICK_TRY(check_port(graph, port, error));
      positions.push_back(port.position);
    }
  }
  std::sort(positions.begin(), positions.end());
  const auto repeated = std::adjacent_find(positions.begin(), positions.end());
  WICK_VALID(repeated == positions.end(), "two values are argument {}", *repeated);

  for (const Port& port : graph.inputs) {
    WICK_VALID(port.position <= positions[graph.inputs.size() - 1], "argument {} is an input, but follows an output",
               port.position);
    known[port.operand] = true;
  }
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    if (const Status status = check_node(graph, graph.nodes[i], known, error); status != Status::kOk) {
      WICK_SAY(error.prefix("node {} ({}): ", i, graph.nodes[i].op));
      return status;
    }
  }
  for (const Port& port : graph.inputs) known[port.operand] = false;
  for (const Port& port : graph.outputs) {
    WICK_VALID(known[port.operand], "no node writes argument {}", port.position);
    known[port.operand] = false;
  }
  return Status::kOk;
}

}  // namespace wick::xnnpack
