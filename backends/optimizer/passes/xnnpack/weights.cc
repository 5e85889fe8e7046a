#include "backends/optimizer/passes/xnnpack/weights.h"

#include <algorithm>
#include <cmath>

#include "backends/optimizer/passes/xnnpack/quantization.h"

namespace wick::optimizer {
namespace {

// Writes [outputs, height, width, inputs of a group], each output's weights times its factor.
template <class T>
void rearrange(Workers workers, const Filter& filter, const T* factors, T* to) {
  View from = filter.tensor->view();
  while (from.rank() < 4) from.insert(2);
  if (filter.inputs_first) from.transpose(0, 1);
  const Index inputs = filter.group_inputs();
  const Index input_stride = from.stride(1);
  const Index count = from.size(2) * from.size(3) * inputs;
  workers.for_ranges(filter.outputs(), count, [&](Index begin, Index end, int /*worker*/) {
    T* next = to + begin * count;
    for (Index output = begin; output < end; ++output) {
      const T* weights =
          from.data<T>() + output % from.size(0) * from.stride(0) + output / from.size(0) * inputs * input_stride;
      const T factor = factors != nullptr ? factors[output] : T{1};
      for (Index y = 0; y < from.size(2); ++y) {
        for (Index x = 0; x < from.size(3); ++x, next += inputs) {
          const T* tap = weights + y * from.stride(2) + x * from.stride(3);
          for (Index i = 0; i < inputs; ++i) next[i] = static_cast<T>(tap[i * input_stride] * factor);
        }
      }
    }
  });
}

template <class T>
xnnpack::Operand filter_of(Graph& graph, const Filter& filter, Type type, const T* factors) {
  const Operand& tensor = *filter.tensor;
  xnnpack::Operand result{.type = type, .dims = {filter.outputs()}, .is_constant = true};
  if (tensor.rank() > 2)
    result.dims.insert(result.dims.end(), {tensor.rank() == 4 ? tensor.size(2) : 1, tensor.size(-1)});
  result.dims.push_back(filter.group_inputs());
  if (graph.materialize(filter.tensor) == nullptr) return result;

  xnnpack::Blob source({tensor.data, static_cast<size_t>(tensor.nbytes())}, tensor.owner);
  T* elements = nullptr;
  Diagnostic unused;
  if (factors == nullptr && !filter.inputs_first && tensor.view().move_dim(1, tensor.rank() - 1).is_row_major()) {
    result.data = source;
  } else if (result.data.allocate(tensor.numel(), elements, unused) == Status::kOk) {
    rearrange(graph.workers(), filter, factors, elements);
    source.discard();
  }
  return result;
}

bool is_all_zero(Graph& graph, Operand* tensor) {
  const std::byte* bytes = graph.materialize(tensor);
  return bytes != nullptr &&
         std::all_of(bytes, bytes + tensor->nbytes(), [](std::byte b) { return b == std::byte{0}; });
}

// One for each output of the filter that `node` dequantizes.
std::optional<std::vector<float>> scales_of(Graph& graph, const Filter& filter, const Node& node) {
  const Index outputs = filter.outputs();
  if (const std::optional<Encoding> encoding = dequantization_of(node)) {
    return encoding->zero_point == 0 ? std::optional(std::vector(outputs, encoding->scale)) : std::nullopt;
  }
  if (!node.is("quantized_decomposed::dequantize_per_channel.out") || !is_codes(node.argument(0)) ||
      node.argument(3)->integer() != (filter.inputs_first ? 1 : 0) ||
      !(node.argument(2)->is_none() || is_all_zero(graph, node.argument(2)))) {
    return std::nullopt;
  }
  Operand* scales = node.argument(1);
  if (!scales->is_dense(ScalarType::kFloat64)) return channel_values(graph, scales, outputs, 0);
  const auto* wide = reinterpret_cast<const double*>(graph.materialize(scales));
  if (wide == nullptr || scales->numel() != outputs) return std::nullopt;
  return std::vector<float>(wide, wide + outputs);
}

}  // namespace

std::optional<std::vector<float>> channel_values(Graph& graph, Operand* operand, Index count, float missing) {
  if (operand == nullptr || operand->is_none()) return std::vector(count, missing);
  if (!operand->is_dense(ScalarType::kFloat32) || operand->sizes != Sizes{count}) return std::nullopt;
  const auto* values = reinterpret_cast<const float*>(graph.materialize(operand));
  return values != nullptr ? std::optional(std::vector(values, values + count)) : std::nullopt;
}

std::optional<ChannelMap> channel_map_of(Graph& graph, const Node& node) {
  if (!node.is("aten::_native_batch_norm_legit_no_training.out")) return std::nullopt;
  const Operand* x = node.argument(0);
  const std::optional<Scalar> epsilon = node.argument(6)->number();
  if (!is_float_tensor(x) || x->rank() < 2 || !is_float_tensor(node.out()) || node.out()->sizes != x->sizes ||
      !epsilon || !node.gives_only_first_output()) {
    return std::nullopt;
  }
  const Index channels = x->size(1);
  const auto weights = channel_values(graph, node.argument(1), channels, 1);
  const auto biases = channel_values(graph, node.argument(2), channels, 0);
  const auto means = channel_values(graph, node.argument(3), channels, 0);
  const auto variances = channel_values(graph, node.argument(4), channels, 1);
  if (!weights || !biases || !means || !variances) return std::nullopt;
  ChannelMap map;
  for (Index c = 0; c < channels; ++c) {
    const double factor = (*weights)[c] / std::sqrt((*variances)[c] + epsilon->to<double>());
    if (!std::isfinite(factor)) return std::nullopt;
    map.factors.push_back(static_cast<float>(factor));
    map.offsets.push_back(static_cast<float>((*biases)[c] - (*means)[c] * factor));
  }
  return map;
}

xnnpack::Operand float_filter(Graph& graph, const Filter& filter, const std::vector<float>& factors) {
  return filter_of(graph, filter, Type::kFloat32, factors.empty() ? nullptr : factors.data());
}

std::optional<xnnpack::Operand> int8_filter(Graph& graph, const Filter& filter) {
  const Node* node = filter.tensor->producer;
  const std::optional<std::vector<float>> scales = node != nullptr ? scales_of(graph, filter, *node) : std::nullopt;
  if (!scales || node->argument(0)->sizes != filter.tensor->sizes) return std::nullopt;
  xnnpack::Operand result =
      filter_of<int8_t>(graph, {node->argument(0), filter.inputs_first, filter.groups}, Type::kChannelInt8, nullptr);
  result.scales = constant_of(*scales).data;
  return result;
}

}  // namespace wick::optimizer
