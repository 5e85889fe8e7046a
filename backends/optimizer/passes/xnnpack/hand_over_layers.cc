#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "backends/optimizer/passes/matrix/passes.h"
#include "backends/optimizer/passes/xnnpack/layers.h"
#include "backends/optimizer/passes/xnnpack/passes.h"
#include "backends/optimizer/passes/xnnpack/quantization.h"
#include "backends/optimizer/passes/xnnpack/recipes.h"

namespace wick::optimizer {
namespace {

// A larger convolution along one dimension runs as a matrix product, which needs no transpositions.
constexpr double kMostFlopsOfSmallSignal = 8e6;

// A region from one float32 tensor to another, through nodes that each take the result of the one before.
class Chain {
 public:
  explicit Chain(int rank) : rank_(rank) { region_.inputs = {{0, region_.add(floats()), ScalarType::kFloat32}}; }

  xnnpack::Operand floats() const { return {.dims = Sizes(rank_, 1)}; }

  Chain& add(xnnpack::Node node, xnnpack::Operand result, const std::vector<xnnpack::Operand>& constants = {}) {
    node.inputs = {last_};
    for (const xnnpack::Operand& constant : constants) node.inputs.push_back(region_.add(constant));
    last_ = node.output = region_.add(std::move(result));
    region_.nodes.push_back(std::move(node));
    return *this;
  }
  Chain& convert(xnnpack::Operand result) { return add({.op = Op::kConvert}, std::move(result)); }

  std::optional<xnnpack::Graph> finish() {
    region_.outputs = {{1, last_, ScalarType::kFloat32}};
    return is_valid(region_) ? std::optional(std::move(region_)) : std::nullopt;
  }

 private:
  int rank_;
  xnnpack::Graph region_;
  Id last_ = 0;
};

bool is_linear(const Layer& layer) { return layer.node.op == Op::kLinear; }
int rank_in_region(const Layer& layer) { return is_linear(layer) ? layer.x->rank() : 4; }

std::optional<xnnpack::Graph> with_float_input(const Layer& layer, const xnnpack::Operand& filter) {
  Chain chain(rank_in_region(layer));
  return chain.add(layer.node, chain.floats(), {filter, constant_of(layer.bias)}).finish();
}

// The graph's own dequantization and quantization stay around it, and cancel with these when the region grows.
std::optional<xnnpack::Graph> on_codes(const Layer& layer, const xnnpack::Operand& filter) {
  const std::optional<Encoding> in = encoding_before(layer.x);
  const std::optional<Encoding> out = encoding_after(layer.last->out());
  if (!in || !out) return std::nullopt;
  std::vector<int32_t> bias;
  for (const float filter_scale : filter.scales.as<float>()) {
    const double unit = double{in->scale} * filter_scale;
    const double code = std::nearbyint(layer.bias[bias.size()] / unit);
    // XNNPACK's limit on the scale, and room for the sums.
    if (!(unit / out->scale < 255 && std::abs(code) < (1 << 30))) return std::nullopt;
    bias.push_back(static_cast<int32_t>(code));
  }
  const int rank = rank_in_region(layer);
  Chain chain(rank);
  chain.convert(in->operand(rank)).add(layer.node, out->operand(rank), {filter, constant_of(bias, Type::kInt32)});
  return chain.convert(chain.floats()).finish();
}

// Where the graph rounds the rows of the input as XNNPACK would, this also changes the layer's input.
std::optional<xnnpack::Graph> on_rounded_rows(Graph& graph, Layer& layer, const xnnpack::Operand& filter) {
  Operand* x = layer.x;
  const Node* view = x->producer != nullptr && x->producer->is_reshape() ? x->producer : nullptr;
  Operand* original = before_rounding_by_row(view != nullptr ? view->argument(0) : x);
  if (original == nullptr || original->rank() == 0 || original->size(-1) != x->size(-1)) return std::nullopt;
  Chain chain(x->rank());
  chain.convert({.type = Type::kDynamicInt8, .dims = x->sizes});
  std::optional<xnnpack::Graph> region =
      chain.add(layer.node, chain.floats(), {filter, constant_of(layer.bias)}).finish();
  if (!region) return std::nullopt;
  layer.x = view == nullptr
                ? original
                : graph.insert(layer.last, Graph::kView, {original, view->argument(1), graph.tensor_like(*x)})->out();
  return region;
}

std::optional<xnnpack::Graph> quantized_region(Graph& graph, Layer& layer) {
  const std::optional<xnnpack::Operand> filter =
      layer.factors.empty() ? int8_filter(graph, layer.filter) : std::nullopt;
  if (!filter) return std::nullopt;
  std::optional<xnnpack::Graph> region = on_codes(layer, *filter);
  if (!region && is_linear(layer)) region = on_rounded_rows(graph, layer, *filter);
  if (!region && is_linear(layer)) region = with_float_input(layer, *filter);
  return region;
}

bool suits_xnnpack(const Node& node, const Layer& convolution) {
  const Filter& filter = convolution.filter;
  const double flops = 2.0 * static_cast<double>(convolution.last->out()->numel()) *
                       static_cast<double>(filter.group_inputs() * convolution.node.width.size) /
                       static_cast<double>(filter.inputs_first ? convolution.node.width.stride : 1);
  const bool is_depthwise = filter.groups > 1 && filter.group_inputs() == 1;
  return convolution.x->rank() == 4 || is_depthwise || flops < kMostFlopsOfSmallSignal || !can_fuse_convolution(node);
}

// `is_fed` says that the layer's input comes from a region.
std::optional<xnnpack::Graph> region_for(Graph& graph, const Node& node, Layer& layer, bool is_fed) {
  std::optional<xnnpack::Graph> region = quantized_region(graph, layer);
  if (region || !(is_linear(layer) ? is_fed : suits_xnnpack(node, layer))) return region;
  return with_float_input(layer, float_filter(graph, layer.filter, layer.factors));
}

// Gives [N, L, C] a height of 1, or takes that away. Only a view can join a region, and it has one size that may vary.
Operand* toggle_height(Graph& graph, Node* next, Operand* x) {
  const bool adds = x->rank() == 3;
  Sizes sizes = {x->size(0), x->size(-2), x->size(-1)};
  if (adds) sizes.insert(sizes.begin() + 1, 1);
  Operand* out = graph.tensor(x->dtype, sizes, x->dynamic);
  if (x->dynamic && x->size(0) > 1) {
    return adds ? graph.insert(next, "aten::unsqueeze_copy.out", {x, int64_t{1}, out})->out()
                : graph.insert(next, "aten::squeeze_copy.dims_out", {x, Ints{1}, out})->out();
  }
  Ints shape(sizes.begin(), sizes.end());
  shape.end()[-2] = -1;
  return graph.insert(next, Graph::kView, {x, shape, out})->out();
}

// Puts a region in the place of the nodes from `input` to `last`, between row-major tensors whose channels are last.
void replace_by_region(Graph& graph, Operand* input, Node* last, bool channels_first, xnnpack::Graph region) {
  Operand* out = last->out();
  Ints order = ascending(out->rank());
  if (channels_first) std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  const bool is_signal = channels_first && out->rank() == 3;

  const auto is_in_order = [&](const Operand* tensor) { return dim_order_of(*tensor) == order && !is_signal; };
  Operand* x = is_in_order(input) ? input : insert_permutation(graph, last, input, order);
  if (is_in_order(out)) {
    insert_region(graph, last, std::move(region), {x}, {out});
    return graph.erase_if_unused(last);
  }
  Sizes sizes = arranged(out->sizes, order);
  if (is_signal) sizes.insert(sizes.begin() + 1, 1);
  Operand* result = graph.tensor(out->dtype, sizes, out->dynamic);
  insert_region(graph, last, std::move(region), {is_signal ? toggle_height(graph, last, x) : x}, {result});
  graph.replace(last, "aten::permute_copy.out",
                {is_signal ? toggle_height(graph, last, result) : result, inverse_of(order), out});
}

// These two give the result of the region that they make, or null.
const Operand* hand_over_layer(Graph& graph, Node* node, bool is_fed) {
  std::optional<Layer> layer = convolution_of(graph, node);
  if (!layer) layer = linear_of(graph, node);
  if (!layer || layer->x->rank() != layer->last->out()->rank()) return nullptr;
  std::optional<xnnpack::Graph> region = region_for(graph, *node, *layer, is_fed);
  if (!region) return nullptr;
  const Operand* result = layer->last->out();
  replace_by_region(graph, layer->x, layer->last, !is_linear(*layer), std::move(*region));
  return result;
}

const Operand* hand_over_prelu(Graph& graph, Node* node) {
  const std::optional<Prelu> prelu = prelu_of(graph, node);
  if (!prelu) return nullptr;
  Chain chain(4);
  std::optional<xnnpack::Graph> region =
      chain.add({.op = Op::kPrelu}, chain.floats(), {constant_of(prelu->slopes)}).finish();
  if (!region) return nullptr;
  const Operand* result = node->out();
  replace_by_region(graph, prelu->x, node, /*channels_first=*/true, std::move(*region));
  return result;
}

}  // namespace

void hand_over_layers(Graph& graph) {
  std::unordered_set<const Operand*> from_regions;
  for (Node* node : graph.nodes()) {
    if (node->erased) continue;
    const bool is_fed = std::any_of(node->inputs.begin(), node->inputs.end(),
                                    [&](const Operand* input) { return from_regions.contains(input); });
    if (region_of(*node) != nullptr || (is_fed && recipe_for(graph, *node)))
      from_regions.insert(node->outputs.begin(), node->outputs.end());

    const Operand* result = hand_over_layer(graph, node, is_fed);
    if (result == nullptr && is_fed) result = hand_over_prelu(graph, node);
    if (result != nullptr) from_regions.insert(result);
  }
}

}  // namespace wick::optimizer
