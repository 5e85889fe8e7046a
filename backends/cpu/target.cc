#include "backends/cpu/target.h"

#include <algorithm>

#include "backends/cpu/channels_last.h"
#include "optimizer/fuse/weights.h"
#include "optimizer/raise/passes.h"
#include "optimizer/raise/writer.h"

namespace wick::cpu {
namespace {

using namespace optimizer;

// A convolution packs its windows as it goes, which costs most where they are small or have two dimensions.
constexpr double kConvolutionOverhead = 1e6;
constexpr double kImageFactor = 1.5;
constexpr double kDepthwiseFactor = 8;
constexpr double kNarrowFactor = 0.25;
// Where another target has the int8 layers, their conversions cancel only if it has those too.
constexpr double kConversionFactor = 8;
// Channels last, it takes in what follows, and its neighbours keep that layout for free.
constexpr double kPixelFactor = 0.75;

std::unordered_set<const Node*> nodes_near_state(const std::vector<Node*>& nodes) {
  std::unordered_set<const Node*> after;
  std::unordered_set<const Node*> before;
  for (const Node* node : nodes) {
    const auto is_after = [&](const Operand* input) { return input->is_state || after.contains(input->producer); };
    if (std::any_of(node->inputs.begin(), node->inputs.end(), is_after)) after.insert(node);
  }
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    if (!(*node)->updates_state && !before.contains(*node)) continue;
    for (const Operand* input : (*node)->inputs) before.insert(input->producer);
  }
  after.merge(before);
  return after;
}

// A layer that doubles a signal's rate channel by channel is as fast with channels first, and faster than a change of
// layout. So it keeps the layout that it is given, unless other convolutions change that anyway.
const Node* lone_rate_doubler(const std::vector<Node*>& nodes) {
  const auto convolves = [](const Node* node) { return node->as<optimizer::Convolution>() != nullptr; };
  if (std::ranges::count_if(nodes, convolves) != 1) return nullptr;
  const Node* node = *std::ranges::find_if(nodes, convolves);
  const auto& conv = *node->as<optimizer::Convolution>();
  const bool doubles = conv.transposed && conv.windows.size() == 1 && conv.windows[0].stride == 2 &&
                       conv.windows[0].dilation == 1 && conv.group_inputs() == 1;
  return doubles && !conv.channels_last && conv.x->made_by<Rearrange>() == nullptr ? node : nullptr;
}

// As the steps that it was found in, which make one chain.
void lower_prelu(Graph& graph, Node* node) {
  const auto* prelu = node->as<Prelu>();
  if (prelu == nullptr) return;
  const Writer writer(graph, node);
  Operand* is_positive = writer.map(Function::kGreater, prelu->x, graph.operand(int64_t{0}));
  Operand* scaled = writer.map(Function::kMultiply, prelu->x, prelu->slopes, graph.tensor_like(*node->out()));
  writer.map({Function::kWhere, prelu->x, scaled, is_positive}, node->out());
  graph.erase_if_unused(node);
}

}  // namespace

Positions positions_of(const std::vector<Node*>& nodes) {
  Positions positions;
  for (const Node* node : nodes) positions.emplace(node, positions.size());
  return positions;
}

CpuTarget::CpuTarget(Graph& graph, Options options)
    : graph_(graph),
      options_(options),
      narrow_(graph, {options.precision, options.takes_dequantized, options.uses_winograd}) {
  if (options.uses_winograd) tiles_ = choose_winograd_tiles(graph, options.uses_pixels);
  in_planes_ = lone_rate_doubler(graph.nodes());
  if (!graph.state.empty()) near_state_ = nodes_near_state(graph.nodes());
}

Quote CpuTarget::quote(const Node& node) {
  if (narrow_.suits(node)) return {multiply_adds(node) * kNarrowFactor};
  const auto* conv = node.as<optimizer::Convolution>();
  const bool converts = node.as<Quantize>() != nullptr || node.as<Dequantize>() != nullptr;
  if (conv == nullptr) return {multiply_adds(node) * (converts && !options_.takes_dequantized ? kConversionFactor : 1)};
  if (const auto tile = tiles_.find(&node); tile != tiles_.end())
    return {winograd_cost(node, tile->second) * (options_.uses_pixels ? kPixelFactor : 1),
            /*has_own_layout=*/!options_.uses_pixels};
  if (options_.uses_pixels && suits_pixels(node)) return {multiply_adds(node) * kPixelFactor};
  const double factor = conv->is_depthwise() ? kDepthwiseFactor : conv->windows.size() > 1 ? kImageFactor : 1;
  return {multiply_adds(node) * factor + kConvolutionOverhead};
}

// A decoder's step reads its weights best as they are in the file. A packed copy for its longer calls, or for its other
// methods, would double its memory, so those pack block by block, at the cost of about six more rows.
bool CpuTarget::may_pack(const Node& node) const {
  return !near_state_.contains(&node) || !(node.out()->dynamic || options_.has_other_methods);
}

Node* CpuTarget::take(Node* node) {
  const bool convolves = node->as<Linear>() == nullptr;
  if (Node* last = narrow_.lower(node, may_pack(*node))) {
    has_pixels_ = has_pixels_ || convolves;
    return last;
  }
  const bool on_pixels = options_.uses_pixels && suits_pixels(*node) && node != in_planes_;
  has_pixels_ = has_pixels_ || on_pixels;
  if (const auto tile = tiles_.find(node); tile != tiles_.end()) return lower_winograd(graph_, node, tile->second);
  if (on_pixels) return lower_pixel_convolution(graph_, node);
  if (node->as<Linear>() != nullptr) return lower_linear(graph_, node, may_pack(*node));
  return node->as<optimizer::Convolution>() != nullptr ? lower_convolution(graph_, node) : node;
}

void CpuTarget::finish() {
  // What another target has left after all.
  for (Node* node : graph_.nodes()) {
    if (node->erased || !node->meaning || node->is_constant()) continue;
    take(node);
    lower_prelu(graph_, node);
  }
  if (has_pixels_) {
    for (const auto pass : {simplify, keep_channels_last, simplify}) pass(graph_);
  }
  const std::vector<Node*> nodes = graph_.nodes();
  Positions positions = positions_of(nodes);
  for (Node* node : nodes) {
    if (node->erased || !node->meaning || node->is_constant()) continue;
    for (const auto lower : {lower_attention, lower_short_time, lower_pool, lower_resize, lower_repeated_columns,
                             lower_gather, lower_codes})
      lower(graph_, node);
    lower_statistics(graph_, node, positions);
    if (!node->erased) report_engine(graph_, *node, are_floats({node->out()}) ? "cpu, not fused" : "plain loop");
  }
  Stages chains = options_.makes_chains ? lower_chains(graph_) : Stages();
  if (options_.goes_depth_first) run_depth_first(graph_, std::move(chains));
}

}  // namespace wick::cpu
