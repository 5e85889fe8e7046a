#include "backends/optimizer/passes/xnnpack/layers.h"

#include <algorithm>

#include "backends/optimizer/passes/general/copies.h"
#include "backends/optimizer/passes/xnnpack/windows.h"

namespace wick::optimizer {
namespace {

bool is_number(const Operand* operand, double value) {
  const std::optional<Scalar> number = operand->number();
  return number && number->to<double>() == value;
}

bool is_filter(const Operand* operand, int rank) {
  return is_float_tensor(operand) && operand->is_constant && operand->rank() == rank;
}

bool is_activation(const Operand* operand) { return is_float_tensor(operand) && !operand->is_constant; }

void absorb_padding(Layer& layer) {
  const Node* pad = layer.x->made_by("aten::constant_pad_nd.out");
  std::optional<Ints> margins = pad != nullptr ? margins_of(*pad) : std::nullopt;
  if (!margins || !is_number(pad->argument(2), 0) || !is_activation(pad->argument(0))) return;
  const auto is_zero = [](int64_t margin) { return margin == 0; };
  if (!std::all_of(margins->end() - 4, margins->end(), is_zero)) return;
  layer.x = pad->argument(0);
  layer.node.width.before += (*margins)[0];
  layer.node.width.after += (*margins)[1];
  layer.node.height.before += (*margins)[2];
  layer.node.height.after += (*margins)[3];
}

void absorb_batch_norm(Graph& graph, Layer& layer) {
  Node* user = layer.last->out()->sole_user();
  std::optional<ChannelMap> map = user != nullptr ? channel_map_of(graph, *user) : std::nullopt;
  if (!map) return;
  for (size_t c = 0; c < layer.bias.size(); ++c) layer.bias[c] = layer.bias[c] * map->factors[c] + map->offsets[c];
  layer.factors = std::move(map->factors);
  layer.last = user;
}

}  // namespace

std::optional<Layer> convolution_of(Graph& graph, Node* node) {
  if (!node->is("aten::convolution.out")) return std::nullopt;
  Operand* x = node->argument(0);
  const int rank = x->rank();
  const std::optional<int64_t> transposed = node->argument(6)->integer();
  const Filter filter{node->argument(1), transposed != 0, static_cast<Index>(node->argument(8)->integer().value_or(0))};
  if (!is_activation(x) || !is_activation(node->out()) || (rank != 3 && rank != 4) || node->out()->rank() != rank ||
      !is_filter(filter.tensor, rank) || !transposed || filter.groups < 1 ||
      filter.tensor->size(0) % filter.groups != 0 || filter.outputs() != node->out()->size(1)) {
    return std::nullopt;
  }
  Layer layer{{.op = filter.inputs_first ? Op::kDeconvolution : Op::kConvolution, .groups = filter.groups}, x, filter};
  layer.last = node;
  layer.node.height.size = rank == 4 ? filter.tensor->size(2) : 1;
  layer.node.width.size = filter.tensor->size(-1);
  const auto read = [&](size_t argument, Index xnnpack::Window::*field) {
    return read_windows(*node->argument(argument), rank - 2, field, layer.node);
  };
  std::optional<std::vector<float>> bias = channel_values(graph, node->argument(2), filter.outputs(), 0);
  if (!bias || !read(3, &xnnpack::Window::stride) || !read(4, &xnnpack::Window::before) ||
      !read(4, &xnnpack::Window::after) || !read(5, &xnnpack::Window::dilation) ||
      (filter.inputs_first && !read(7, &xnnpack::Window::adjustment))) {
    return std::nullopt;
  }
  layer.bias = std::move(*bias);
  if (!filter.inputs_first) absorb_padding(layer);
  absorb_batch_norm(graph, layer);
  return layer;
}

std::optional<Layer> linear_of(Graph& graph, Node* node) {
  const bool adds = node->is("aten::addmm.out") && is_number(node->argument(3), 1) && is_number(node->argument(4), 1);
  const bool is_linear = node->is("aten::linear.out");
  if (!adds && !is_linear && !node->is("aten::mm.out")) return std::nullopt;
  Operand* x = node->argument(adds ? 1 : 0);
  Filter filter{node->argument(adds ? 2 : 1), !is_linear};
  if (const Node* producer = filter.tensor->producer; producer != nullptr && permutation_of(*producer) == Ints{1, 0}) {
    filter = {producer->argument(0), !filter.inputs_first};
  }
  if (!is_activation(x) || (!is_linear && x->rank() != 2) || !is_filter(filter.tensor, 2) ||
      !is_activation(node->out()))
    return std::nullopt;
  std::optional<std::vector<float>> bias = channel_values(graph,
                                                          adds        ? node->argument(0)
                                                          : is_linear ? node->argument(2)
                                                                      : nullptr,
                                                          filter.outputs(), 0);
  if (!bias) return std::nullopt;
  return Layer{{.op = Op::kLinear}, x, filter, std::move(*bias), {}, node};
}

// The exporter writes where(x > 0, x, slopes * x).
std::optional<Prelu> prelu_of(Graph& graph, Node* node) {
  if (!node->is("aten::where.self_out")) return std::nullopt;
  Operand* x = node->argument(1);
  const Node* test = node->argument(0)->made_by("aten::gt.Scalar_out");
  const Node* product = node->argument(2)->made_by("aten::mul.out");
  if (!is_activation(x) || x->rank() != 4 || !is_activation(node->out()) || node->out()->sizes != x->sizes ||
      test == nullptr || test->argument(0) != x || !is_number(test->argument(1), 0) || product == nullptr ||
      product->argument(1) != x || !is_float_tensor(product->out())) {
    return std::nullopt;
  }
  Operand* slopes = product->argument(0);
  const bool is_by_channel = slopes->sizes == Sizes{1, x->size(1), 1, 1} || slopes->numel() == 1;
  if (!is_float_tensor(slopes) || slopes->rank() > 4 || !is_by_channel) return std::nullopt;
  const auto* values = reinterpret_cast<const float*>(graph.materialize(slopes));
  if (values == nullptr) return std::nullopt;
  return Prelu{x, {values, values + slopes->numel()}};
}

}  // namespace wick::optimizer
