// Recipes for convolutions and linear layers, in float32 or on int8 codes.
#include <algorithm>

#include "backends/xnnpack/target/recipes.h"
#include "optimizer/fuse/weights.h"

namespace wick::optimizer {
namespace {

// Not valid if there is no memory for it.
template <class T>
xnnpack::Operand filter_of(Graph& graph, const Filter& filter, Type type, std::span<const T> factors) {
  const Operand& tensor = *filter.tensor;
  xnnpack::Operand result{.type = type, .dims = {filter.outputs()}, .is_constant = true};
  if (tensor.rank() > 2)
    result.dims.insert(result.dims.end(), {tensor.rank() == 4 ? tensor.bound(2) : 1, tensor.bound(-1)});
  result.dims.push_back(filter.group_inputs());
  if (graph.materialize(filter.tensor) == nullptr) return result;

  xnnpack::Blob source({tensor.data, static_cast<size_t>(tensor.nbytes())}, tensor.owner);
  T* elements = nullptr;
  Diagnostic unused;
  if (factors.empty() && filter.is_channels_last()) {
    result.data = source;
  } else if (result.data.allocate(tensor.numel(), elements, unused) == Status::kOk) {
    write_channels_last(graph.workers(), filter, factors, elements);
    source.discard();
  }
  return result;
}

struct Layer {
  // Sees whether the sums can stay integers, from the codes before the layer to those after it.
  bool take_static_codes() {
    before = encoding_before(x);
    after = encoding_after(out);
    if (!before || !after) return false;
    for (const float filter_scale : coded->scales) {
      const double unit = double{before->scale} * filter_scale;
      const double code = std::nearbyint(bias[bias_codes.size()] / unit);
      // XNNPACK's limit on the scale, and room for the sums.
      if (!(unit / after->scale < 255 && std::abs(code) < (1 << 30))) return false;
      bias_codes.push_back(static_cast<int32_t>(code));
    }
    return true;
  }

  // Sees whether the graph rounds the input's rows as XNNPACK would.
  void take_rounding() {
    const auto* view = x->made_by<Rearrange>();
    const bool is_reshaped = view != nullptr && view->reshapes() && !reshape_sizes(*x).empty();
    const auto* rounding = (is_reshaped ? view->x : Input(x))->made_by<Round>();
    if (rounding != nullptr && rounding->dims == 1 && is_float_tensor(rounding->x) &&
        rounding->x->bound(-1) == x->bound(-1))
      unrounded = rounding->x;
  }

  Id read_input(RegionBuilder& builder) const {
    // The graph's own dequantization and quantization stay around the layer, and cancel with these.
    if (is_static) return builder.add({.op = Op::kConvert, .inputs = {builder.read(x, order)}}, codes_in(*before));
    if (unrounded == nullptr) return builder.read(x, order);
    Id rows = builder.read(unrounded, ascending(unrounded->rank()));
    if (unrounded->shape != x->shape && x->made_by<Round>() == nullptr)
      rows = builder.add({.op = Op::kReshape, .inputs = {rows}, .dims = reshape_sizes(*x)});
    return builder.add({.op = Op::kConvert, .inputs = {rows}}, {.type = Type::kDynamicInt8, .dims = x->bounds()});
  }

  void operator()(RegionBuilder& builder) const {
    xnnpack::Operand weights = coded ? filter_of<int8_t>(*graph, coded->codes, Type::kChannelInt8, {})
                                     : filter_of<float>(*graph, filter, Type::kFloat32, factors);
    if (coded) weights.scales = constant_of(coded->scales).data;
    xnnpack::Node step = node;
    step.inputs = {read_input(builder), builder.constant(std::move(weights)),
                   builder.constant(is_static ? constant_of(bias_codes, Type::kInt32) : constant_of(bias))};
    const Id result = builder.add(step, is_static ? codes_in(*after) : xnnpack::Operand());
    builder.define(out, is_static ? builder.add({.op = Op::kConvert, .inputs = {result}}) : result, order);
  }

  Graph* graph;
  xnnpack::Node node;  // Without its operands.
  Operand* x;
  const Operand* out;
  Order order;  // In which XNNPACK wants both.
  Filter filter;
  std::vector<float> factors;
  std::vector<float> bias;

  std::optional<CodedFilter> coded;
  bool is_static = false;
  std::optional<Encoding> before, after;
  std::vector<int32_t> bias_codes;
  Operand* unrounded = nullptr;
};

LayerOffer offer(Graph& graph, Layer layer, Operand* bias) {
  if (!is_float_tensor(layer.x) || !is_float_tensor(layer.out) || !is_float_tensor(layer.filter.tensor))
    return {.refusal = "XNNPACK takes only float32 and int8 here, and nothing empty"};
  std::optional<std::vector<float>> known_bias = graph.floats(bias, layer.filter.outputs(), 0);
  if (!layer.filter.tensor->is_constant || !known_bias) return {.refusal = "XNNPACK needs constant weights"};
  layer.bias = std::move(*known_bias);

  layer.coded = codes_of(graph, layer.filter);
  const auto is_scale = [](float scale) { return std::isnormal(scale) && scale > 0; };
  if (layer.coded && !std::all_of(layer.coded->scales.begin(), layer.coded->scales.end(), is_scale))
    layer.coded.reset();
  layer.is_static = layer.coded && layer.take_static_codes();
  if (layer.coded && !layer.is_static) layer.node.op == Op::kLinear ? layer.take_rounding() : layer.coded.reset();
  const bool is_quantized = layer.coded.has_value();
  return {std::move(layer), {}, is_quantized};
}

xnnpack::Window window_of(const Window& w) { return {w.size, w.stride, w.dilation, w.before, w.after, w.extra}; }

}  // namespace

LayerOffer layer_recipe(Graph& graph, const Node& node) {
  if (const auto* linear = node.as<Linear>()) {
    return offer(graph,
                 {&graph, {.op = Op::kLinear}, linear->x, node.out(), ascending(linear->x->rank()), Filter(*linear)},
                 linear->bias);
  }
  const auto* conv = node.as<Convolution>();
  if (conv == nullptr) return {};
  if (conv->windows.size() > 2) return {.refusal = "XNNPACK has no convolution in three dimensions"};
  if (std::any_of(conv->windows.begin(), conv->windows.end(), [](const Window& w) { return w.extra >= w.stride; }))
    return {.refusal = "XNNPACK needs an output padding below the stride"};
  const xnnpack::Node step{.op = conv->transposed ? Op::kDeconvolution : Op::kConvolution,
                           .height = window_of(conv->windows.front()),
                           .width = window_of(conv->windows.back()),
                           .groups = conv->groups};
  return offer(graph,
               {&graph, step, conv->x, node.out(), conv->channels_last ? ascending(4) : Order{0, 2, 3, 1},
                Filter(*conv), conv->factors},
               conv->bias);
}

}  // namespace wick::optimizer
