#include "backends/xnnpack/subgraph.h"

#include <algorithm>

namespace wick::xnnpack {
namespace {

// In the order of Op. kTanhGelu has been lowered.
constexpr xnn_unary_operator kUnary[] = {xnn_unary_abs,         xnn_unary_ceiling,
                                         xnn_unary_clamp,       xnn_unary_convert,
                                         xnn_unary_cosine,      xnn_unary_elu,
                                         xnn_unary_exp,         xnn_unary_floor,
                                         xnn_unary_gelu,        xnn_unary_hardswish,
                                         xnn_unary_leaky_relu,  xnn_unary_log,
                                         xnn_unary_negate,      xnn_unary_reciprocal_square_root,
                                         xnn_unary_sigmoid,     xnn_unary_sine,
                                         xnn_unary_square_root, xnn_unary_square,
                                         xnn_unary_tanh};
constexpr xnn_binary_operator kBinary[] = {xnn_binary_add,     xnn_binary_divide,   xnn_binary_maximum,
                                           xnn_binary_minimum, xnn_binary_multiply, xnn_binary_prelu,
                                           xnn_binary_subtract};
static_assert(std::size(kUnary) == static_cast<size_t>(Op::kTanhGelu));
static_assert(std::size(kBinary) == static_cast<size_t>(Op::kLinear) - static_cast<size_t>(Op::kAdd));

constexpr int32_t kNibbleBias = 8;

xnn_status define_operand(xnn_subgraph_t subgraph, const Operand& operand, Id id, uint32_t flags) {
  const size_t rank = operand.dims.size();
  // XNNPACK's workspace only grows, so it starts from the smallest sizes and not from the bounds.
  const bool has_real_dims = operand.is_constant || operand.type == Type::kDynamicInt8;
  const auto dims = to_sizes(has_real_dims ? operand.dims : Dims(rank, 1));
  const void* data = operand.data.data();
  const auto channel_dim = static_cast<size_t>(operand.channel_dim);
  switch (operand.type) {
    case Type::kInt8:
      return xnn_define_quantized_tensor_value(subgraph, xnn_datatype_qint8, operand.zero_point, operand.scale, rank,
                                               dims.data(), data, id, flags, &id);
    case Type::kDynamicInt8:
      return xnn_define_dynamically_quantized_tensor_value(subgraph, xnn_datatype_qdint8, rank, operand.row_dims,
                                                           dims.data(), id, flags, &id);
    case Type::kInt32:
      return xnn_status_success;  // See define_bias().
    case Type::kChannelInt8:
    case Type::kChannelInt4: {
      const bool nibbles = operand.type == Type::kChannelInt4;
      return xnn_define_channelwise_quantized_tensor_value_v2(
          subgraph, nibbles ? xnn_datatype_qcint4 : xnn_datatype_qcint8, nibbles ? kNibbleBias : 0,
          operand.scales.as<float>().data(), rank, channel_dim, dims.data(), data, id, flags, &id);
    }
    case Type::kGroupInt4:
      return xnn_define_blockwise_quantized_tensor_value(subgraph, xnn_datatype_qbint4, kNibbleBias,
                                                         operand.scales.as<uint16_t>().data(), rank, channel_dim,
                                                         operand.group_size, dims.data(), data, id, flags, &id);
    default:
      return xnn_define_tensor_value(subgraph, operand.type == Type::kFloat16 ? xnn_datatype_fp16 : xnn_datatype_fp32,
                                     rank, dims.data(), data, id, flags, &id);
  }
}

// XNNPACK wants an int32 bias to be quantized in the manner of its filter, but never uses its scales.
xnn_status define_bias(xnn_subgraph_t subgraph, const Graph& graph, const Node& node, Id& id) {
  id = node.inputs.size() == 3 ? node.inputs[2] : XNN_INVALID_VALUE_ID;
  if (id == XNN_INVALID_VALUE_ID || graph.operands[id].type != Type::kInt32) return xnn_status_success;
  const Operand& filter = graph.input(node, 1);
  const auto channels = static_cast<size_t>(output_channels(graph, node));
  const void* data = graph.operands[id].data.data();
  if (filter.type == Type::kInt8) {
    return xnn_define_quantized_tensor_value(subgraph, xnn_datatype_qint32, 0, 1, 1, &channels, data,
                                             XNN_INVALID_VALUE_ID, 0, &id);
  }
  return xnn_define_channelwise_quantized_tensor_value(subgraph, xnn_datatype_qcint32, filter.scales.as<float>().data(),
                                                       1, 0, &channels, data, XNN_INVALID_VALUE_ID, 0, &id);
}

xnn_status define_with_filter(xnn_subgraph_t subgraph, const Graph& graph, const Node& node) {
  Id bias = 0;
  if (const xnn_status status = define_bias(subgraph, graph, node, bias); status != xnn_status_success) return status;
  const Id input = node.inputs[0];
  const Id filter = node.inputs[1];
  if (node.op == Op::kLinear) {
    return xnn_define_fully_connected(subgraph, node.min, node.max, input, filter, bias, node.output,
                                      node.transposed ? XNN_FLAG_TRANSPOSE_WEIGHTS : 0);
  }
  const Window& h = node.height;
  const Window& w = node.width;
  const Index group_inputs = graph.input(node, 1).dims[3];
  const Index group_outputs = output_channels(graph, node) / node.groups;
  if (node.op == Op::kDepthwise) {
    return xnn_define_depthwise_convolution_2d(subgraph, h.before, w.after, h.after, w.before, h.size, w.size, h.stride,
                                               w.stride, h.dilation, w.dilation, group_outputs, node.groups, node.min,
                                               node.max, input, filter, bias, node.output, 0);
  }
  if (node.op == Op::kDeconvolution) {
    return xnn_define_deconvolution_2d(subgraph, h.before, w.after, h.after, w.before, h.adjustment, w.adjustment,
                                       h.size, w.size, h.stride, w.stride, h.dilation, w.dilation, node.groups,
                                       group_inputs, group_outputs, node.min, node.max, input, filter, bias,
                                       node.output, 0);
  }
  return xnn_define_convolution_2d(subgraph, h.before, w.after, h.after, w.before, h.size, w.size, h.stride, w.stride,
                                   h.dilation, w.dilation, node.groups, group_inputs, group_outputs, node.min, node.max,
                                   input, filter, bias, node.output, 0);
}

xnn_status define_unary(xnn_subgraph_t subgraph, const Node& node) {
  xnn_unary_params parameters{.clamp = {node.min, node.max}};
  if (node.op == Op::kElu) parameters.elu = {node.parameter};
  if (node.op == Op::kLeakyRelu) parameters.leaky_relu = {node.parameter};
  return xnn_define_unary(subgraph, kUnary[static_cast<size_t>(node.op)], &parameters, node.inputs[0], node.output, 0);
}

xnn_status define_concatenation(xnn_subgraph_t subgraph, const Node& node) {
  const auto axis = static_cast<int32_t>(node.dims[0]);
  const std::vector<Id>& in = node.inputs;
  switch (in.size()) {
    case 2:
      return xnn_define_concatenate2(subgraph, axis, in[0], in[1], node.output, 0);
    case 3:
      return xnn_define_concatenate3(subgraph, axis, in[0], in[1], in[2], node.output, 0);
    case 4:
      return xnn_define_concatenate4(subgraph, axis, in[0], in[1], in[2], in[3], node.output, 0);
    default:
      return xnn_define_concatenate5(subgraph, axis, in[0], in[1], in[2], in[3], in[4], node.output, 0);
  }
}

xnn_status define_node(xnn_subgraph_t subgraph, const Graph& graph, const Node& node) {
  const Id in = node.inputs[0];
  const Id out = node.output;
  if (is_unary(node.op)) return define_unary(subgraph, node);
  if (has_filter(node.op)) return define_with_filter(subgraph, graph, node);
  if (is_binary(node.op)) {
    const xnn_binary_operator binary = kBinary[static_cast<size_t>(node.op) - static_cast<size_t>(Op::kAdd)];
    return xnn_define_binary(subgraph, binary, nullptr, in, node.inputs[1], out, 0);
  }
  const Window& h = node.height;
  const Window& w = node.width;
  const size_t count = node.dims.size();
  const auto dims = to_sizes(node.dims);
  switch (node.op) {
    case Op::kProduct:
      return xnn_define_batch_matrix_multiply(subgraph, in, node.inputs[1], out,
                                              node.transposed ? XNN_FLAG_TRANSPOSE_B : 0);
    case Op::kAveragePool:
      return xnn_define_average_pooling_2d(subgraph, h.before, w.after, h.after, w.before, h.size, w.size, h.stride,
                                           w.stride, node.min, node.max, in, out, 0);
    case Op::kMaxPool:
      return xnn_define_max_pooling_2d(subgraph, h.before, w.after, h.after, w.before, h.size, w.size, h.stride,
                                       w.stride, h.dilation, w.dilation, node.min, node.max, in, out, 0);
    case Op::kResize:
      return xnn_define_static_resize_bilinear_2d(subgraph, dims[0], dims[1], in, out,
                                                  node.align_corners ? XNN_FLAG_ALIGN_CORNERS : 0);
    case Op::kSoftmax:
      return xnn_define_softmax(subgraph, in, out, 0);
    case Op::kMean:
      return xnn_define_static_reduce(subgraph, xnn_reduce_mean, count, dims.data(), in, out,
                                      node.keep_dims ? XNN_FLAG_KEEP_DIMS : 0);
    case Op::kReshape:
      return xnn_define_static_reshape(subgraph, count, dims.data(), in, out, 0);
    case Op::kTranspose:
      return xnn_define_static_transpose(subgraph, count, dims.data(), in, out, 0);
    case Op::kSlice:
      return xnn_define_static_slice(subgraph, count, to_sizes(node.before).data(), dims.data(), in, out, 0);
    case Op::kPad:
      return xnn_define_static_constant_pad(subgraph, to_sizes(node.before).data(), to_sizes(node.after).data(),
                                            node.parameter, in, out, 0);
    case Op::kConcatenate:
      return define_concatenation(subgraph, node);
    default:
      return xnn_define_copy(subgraph, in, out, 0);
  }
}

}  // namespace

Status define_subgraph(const Graph& graph, Subgraph& subgraph, Diagnostic& error) {
  const auto count = static_cast<uint32_t>(graph.operands.size());
  xnn_subgraph_t created = nullptr;
  WICK_TRY(check(xnn_create_subgraph(count, 0, &created), "start a graph", error));
  subgraph.reset(created);

  std::vector<uint32_t> flags(count);
  for (const Port& port : graph.inputs) flags[port.operand] = XNN_VALUE_FLAG_EXTERNAL_INPUT;
  for (const Port& port : graph.outputs) flags[port.operand] = XNN_VALUE_FLAG_EXTERNAL_OUTPUT;
  std::vector<bool> used(count);
  for (const Node& node : graph.nodes) {
    for (const Id id : node.inputs) used[id] = true;
    used[node.output] = true;
  }
  for (Id id = 0; id < count; ++id) {
    if (used[id]) WICK_TRY(check(define_operand(created, graph.operands[id], id, flags[id]), "define a value", error));
  }
  for (const Node& node : graph.nodes) {
    if (const Status status = check(define_node(created, graph, node), "define it", error); status != Status::kOk) {
      WICK_SAY(error.prefix("{}: ", node.op));
      return status;
    }
  }
  return Status::kOk;
}

Status check(xnn_status status, const char* action, Diagnostic& error) {
  switch (status) {
    case xnn_status_success:
      return Status::kOk;
    case xnn_status_out_of_memory:
      return WICK_FAIL(error, kOutOfMemory, "XNNPACK could not {}: out of memory", action);
    case xnn_status_unsupported_hardware:
      return WICK_FAIL(error, kUnsupported, "XNNPACK could not {}: this CPU lacks the instructions", action);
    case xnn_status_invalid_parameter:
    case xnn_status_unsupported_parameter:
      return WICK_FAIL(error, kUnsupported, "XNNPACK could not {}: a parameter is outside its range", action);
    default:
      return WICK_FAIL(error, kBackendFailed, "XNNPACK could not {}: status {}", action, static_cast<int>(status));
  }
}

std::array<size_t, kMaxDims> to_sizes(const Dims& dims) {
  std::array<size_t, kMaxDims> sizes{};
  std::copy_n(dims.begin(), std::min(dims.size(), kMaxDims), sizes.begin());
  return sizes;
}

}  // namespace wick::xnnpack
