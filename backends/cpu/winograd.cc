#include "backends/cpu/winograd.h"

#include <algorithm>
#include <unordered_set>

#include "backends/cpu/ending.h"
#include "kernels/winograd/signal.h"
#include "kernels/winograd/winograd.h"
#include "optimizer/fuse/weights.h"
#include "optimizer/raise/region.h"

namespace wick::cpu {
namespace {

using optimizer::Convolution;

// Transformed filters are larger. Together they may add this much, and a share of the method's weights.
constexpr double kGrowthAllowance = 7 << 20;
constexpr double kGrowthShare = 0.13;

// Costs are in multiply-adds of a direct convolution. This is for one point of one channel of one tile.
constexpr double kTransformCost = 12;
constexpr double kSignalTransformCost = 8;
// Fetching a weight from memory costs as much as using it this often.
constexpr double kFetchCost = 16;
// A smaller gain is not worth the larger rounding errors, or the cut in a region.
constexpr double kLeastGain = 1 << 20;

struct Candidate {
  explicit Candidate(const Node& node) : node(&node), conv(node.as<Convolution>()) {}

  bool is_signal() const { return conv->windows.size() == 1; }

  // With a tile of 1, the direct convolution.
  double cost(Index tile) const {
    const Operand& out = *node->out();
    auto tiles = static_cast<double>(out.bound(0));
    for (int axis = 0; axis < std::ssize(conv->windows); ++axis)
      tiles *= static_cast<double>(divide_up(out.bound(axis + (conv->channels_last ? 1 : 2)), tile));
    const double each = is_signal() ? SignalLayer::kPoints * kSignalTransformCost : products(tile) * kTransformCost;
    const double transforms = tiles * each * static_cast<double>(conv->group_inputs() + conv->outputs());
    return products(tile) * (tiles + kFetchCost) * weights() + (tile == 1 ? 0 : transforms);
  }
  double bytes(Index tile) const { return products(tile) * weights() * sizeof(float); }
  // For one product. Either way, outputs are computed in whole panels, however few there are.
  double weights() const { return static_cast<double>(packed_floats(conv->group_inputs(), conv->outputs())); }
  double products(Index tile) const {
    if (!is_signal()) return static_cast<double>((tile + 2) * (tile + 2));
    const Index taps = conv->windows[0].size;
    return static_cast<double>(tile == 1 ? taps : SignalLayer::kPoints * divide_up(taps, tile));
  }

  const Node* node;
  const Convolution* conv;
  Index chosen_tile = 1;
};

bool is_candidate(const Node& node, bool takes_signals) {
  const auto* conv = node.as<Convolution>();
  if (conv == nullptr || node.is_constant() || conv->transposed || conv->groups != 1 || !conv->weight->is_constant ||
      !are_floats({conv->x, conv->weight, conv->bias, node.out()}) || encoding_before(conv->x)) {
    return false;
  }
  const Window& first = conv->windows[0];
  // With a wider dilation, most of a block would be the tiles that it shares with the next.
  if (conv->windows.size() == 1)
    return takes_signals && suits_pixels(node) && conv->weight->rank() == 3 && first.stride == 1 &&
           first.dilation <= 16 && first.reach() <= 256;
  const auto is_plain_3 = [](const Window& w) { return w.size == 3 && w.stride == 1 && w.dilation == 1; };
  return conv->windows.size() == 2 && std::all_of(conv->windows.begin(), conv->windows.end(), is_plain_3);
}

// Spends the allowance on the steps to a larger tile that gain the most for each byte.
void choose_tiles(std::vector<Candidate>& candidates, double allowance) {
  while (true) {
    Candidate* best = nullptr;
    Index best_tile = 0;
    double best_rate = 0;
    for (Candidate& candidate : candidates) {
      for (const Index tile : {2, 4}) {
        if (candidate.is_signal() && tile != SignalLayer::kTile) continue;
        const double gain = candidate.cost(candidate.chosen_tile) - candidate.cost(tile);
        const double growth = candidate.bytes(tile) - candidate.bytes(candidate.chosen_tile);
        const bool pays = gain >= std::max(kLeastGain, candidate.cost(1) / 10);
        if (!pays || growth <= 0 || growth > allowance || gain / growth <= best_rate) continue;
        best = &candidate;
        best_tile = tile;
        best_rate = gain / growth;
      }
    }
    if (best == nullptr) return;
    allowance -= best->bytes(best_tile) - best->bytes(best->chosen_tile);
    best->chosen_tile = best_tile;
  }
}

double weight_bytes(const std::vector<Node*>& nodes) {
  std::unordered_set<const void*> counted{nullptr};
  double total = 0;
  const auto count = [&](const void* data, size_t bytes) {
    if (counted.insert(data).second) total += static_cast<double>(bytes);
  };
  for (const Node* node : nodes) {
    for (const Operand* input : node->inputs) {
      if (input->is_tensor() && input->is_constant) count(input->data, input->nbytes());
    }
    if (node->as<Region>() == nullptr) continue;
    for (const xnnpack::Operand& operand : node->as<Region>()->graph->operands)
      count(operand.data.data(), operand.data.size());
  }
  return total;
}

// Of row-major [batch, height, width, channels].
struct Winograd {
  void reserve(Needs& needs, const Frame& /*frame*/) const {
    needs.scratch<float>(int64_t{needs.workers()} * winograd_scratch_floats(layer));
  }

  Status run(Context& ctx, const Frame& frame) const {
    const Tensor& images = frame[x];
    Tensor& out = frame.out();
    WICK_CHECK(ctx, images.size(3) == layer.inputs, "the image {} should have {} channels", images.sizes(),
               layer.inputs);
    const ops::Dims shape = ops::Dims{images.size(0)}
                                .push_back(height.count(images.size(1)))
                                .push_back(width.count(images.size(2)))
                                .push_back(layer.outputs);
    WICK_CHECK(ctx, shape[1] > 0 && shape[2] > 0, "the image {} is too small for a window of 3 by 3", images.sizes());
    WICK_TRY(out.resize(shape, ctx.error));
    Epilogue epilogue;
    WICK_TRY(read_ending(ctx, ending, frame, epilogue));
    float* scratch = nullptr;
    WICK_TRY(ctx.scratch(scratch, int64_t{ctx.workers.count()} * winograd_scratch_floats(layer)));
    if (out.numel() == 0) return Status::kOk;
    winograd_convolve(ctx.workers,
                      {.layer = layer,
                       .images = images.size(0),
                       .height = images.size(1),
                       .width = images.size(2),
                       .top = height.before,
                       .left = width.before,
                       .output_height = shape[1],
                       .output_width = shape[2],
                       .input = images.data<float>(),
                       .filter = frame.floats(filter),
                       .bias = frame.floats(bias),
                       .epilogue = epilogue,
                       .output = out.data<float>()},
                      scratch);
    return Status::kOk;
  }

  // A line is a row of tiles.
  void run_lines(const Lines& lines) const {
    winograd_convolve({},
                      {.layer = layer,
                       .images = 1,
                       .height = lines.pixels,
                       .width = lines.stage.sources[0].line_floats / layer.inputs,
                       .top = lines.padding,
                       .left = width.before,
                       .output_height = lines.count * layer.tile,
                       .output_width = lines.stage.line_floats / layer.tile / layer.outputs,
                       .input = lines.floats(x),
                       .filter = lines.floats(filter),
                       .bias = lines.floats(bias),
                       .epilogue = epilogue_of(ending, lines, layer.outputs),
                       .output = lines.results[0]},
                      reinterpret_cast<float*>(lines.scratch));
  }

  WinogradLayer layer;
  Window height, width;
  Input x, filter, bias;
  Ending ending;
  WICK_OPERATOR("wick::winograd", x, filter, bias, ending)
};

Operand* transformed_filter(Graph& graph, const Convolution& conv, const WinogradLayer& layer) {
  const Filter filter(conv);
  const bool is_ready = filter.is_channels_last() && conv.factors.empty();
  const std::unique_ptr<float[]> turned(is_ready ? nullptr : new float[conv.weight->numel()]);
  if (!is_ready) write_channels_last<float>(graph.workers(), filter, conv.factors, turned.get());
  Operand* result = graph.constant(ScalarType::kFloat32, {winograd_filter_floats(layer)}, [&](std::byte* bytes) {
    transform_winograd_filter(graph.workers(), layer, is_ready ? conv.weight->view().data<float>() : turned.get(),
                              reinterpret_cast<float*>(bytes));
  });
  conv.weight->release_pages();
  return result;
}

}  // namespace

WinogradTiles choose_winograd_tiles(Graph& graph, bool takes_signals) {
  const std::vector<Node*> nodes = graph.nodes();
  std::vector<Candidate> candidates;
  for (const Node* node : nodes) {
    if (is_candidate(*node, takes_signals)) candidates.emplace_back(*node);
  }
  if (candidates.empty()) return {};
  choose_tiles(candidates, kGrowthAllowance + kGrowthShare * weight_bytes(nodes));
  WinogradTiles tiles;
  for (const Candidate& candidate : candidates) {
    if (candidate.chosen_tile > 1 && graph.materialize(candidate.conv->weight) != nullptr)
      tiles[candidate.node] = candidate.chosen_tile;
  }
  return tiles;
}

double winograd_cost(const Node& node, Index tile) {
  return multiply_adds(node) * Candidate(node).cost(tile) / Candidate(node).cost(1);
}

std::optional<Stage> stage_of_winograd(const Node& node) {
  const auto* conv = bound_as<Winograd>(node);
  if (conv == nullptr) return std::nullopt;
  const auto [tile, inputs, outputs] = conv->layer;
  const Operand& x = *node.inputs[0];
  const Operand& out = *node.out();
  if (x.bound(3) != inputs || conv->width.count(x.bound(2)) != out.bound(2) || out.bound(1) % tile != 0)
    return std::nullopt;
  const Index line_floats = tile * out.bound(2) * outputs;
  const double products = static_cast<double>((tile + 2) * (tile + 2)) / static_cast<double>(tile * tile);
  std::optional<Stage> stage =
      fused_stage<Winograd>(node, line_floats, products * (static_cast<double>(inputs) + 2 * kTransformCost));
  if (!stage) return stage;
  stage->read_lines(conv->ending.residual, line_floats);
  stage->scratch_bytes = winograd_scratch_floats(conv->layer) * Index{sizeof(float)};
  if (!stage->slide({.size = tile + 2, .stride = tile, .before = conv->height.before, .after = conv->height.after}))
    stage.reset();
  return stage;
}

Node* lower_winograd(Graph& graph, Node* node, Index tile) {
  const Convolution& conv = *node->as<Convolution>();
  if (conv.windows.size() == 1) return lower_winograd_signal(graph, node);
  Winograd fused{{tile, conv.group_inputs(), conv.outputs()}, conv.windows[0], conv.windows[1]};
  fused.x = conv.x;
  fused.filter = transformed_filter(graph, conv, fused.layer);
  fused.bias = conv.bias;
  if (fused.bias == nullptr) fused.bias = graph.constant(std::vector<float>(conv.outputs()), {conv.outputs()});
  report_engine(graph, *node, tile == 2 ? "cpu, Winograd 2x2" : "cpu, Winograd 4x4");
  return lower_with_ending(graph, node, fused);
}

}  // namespace wick::cpu
