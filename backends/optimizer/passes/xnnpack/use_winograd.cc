#include <algorithm>
#include <cstring>
#include <map>
#include <utility>

#include "backends/optimizer/passes/xnnpack/passes.h"
#include "backends/optimizer/passes/xnnpack/unpacking.h"
#include "kernels/gemm/gemm.h"
#include "kernels/winograd/winograd.h"

namespace wick::optimizer {
namespace {

// Transformed filters are larger. Together they may add this much, and a share of the method's weights.
constexpr double kGrowthAllowance = 7 << 20;
constexpr double kGrowthShare = 0.13;

// Costs are in multiply-adds of a direct convolution. These two are for one point of one channel of one tile.
constexpr double kTransformCost = 12;
// Fetching a weight from memory costs as much as using it this often.
constexpr double kFetchCost = 16;
// A smaller gain is not worth the larger rounding errors, or the cut in the region.
constexpr double kLeastGain = 1 << 20;

struct Candidate {
  // With a tile of 1, the direct convolution.
  double cost(Index tile) const {
    const auto tiles = static_cast<double>(sizes[0] * divide_up(sizes[1], tile) * divide_up(sizes[2], tile));
    const double transforms = tile == 1 ? 0 : tiles * kTransformCost * static_cast<double>(inputs + sizes[3]);
    return points(tile) * ((tiles + kFetchCost) * weights() + transforms);
  }
  double bytes(Index tile) const { return points(tile) * weights() * sizeof(float); }
  // For one point. Either way, outputs are computed in whole panels, however few there are.
  double weights() const { return static_cast<double>(packed_floats(inputs, sizes[3])); }
  static double points(Index tile) { return static_cast<double>((tile + 2) * (tile + 2)); }

  size_t region;
  Id output;
  Sizes sizes;  // Of the output.
  Index inputs;
  Index chosen_tile = 1;
};

bool is_candidate(const xnnpack::Graph& region, const xnnpack::Node& node) {
  const auto is_plain_3 = [](const xnnpack::Window& w) { return w.size == 3 && w.stride == 1 && w.dilation == 1; };
  const auto is_float = [&](Id id) { return region.operands[id].type == Type::kFloat32; };
  return node.op == Op::kConvolution && node.groups == 1 && is_plain_3(node.height) && is_plain_3(node.width) &&
         is_float(node.output) && std::all_of(node.inputs.begin(), node.inputs.end(), is_float);
}

// Spends the allowance on the steps to a larger tile that gain the most for each byte.
void choose_tiles(std::vector<Candidate>& candidates, double allowance) {
  while (true) {
    Candidate* best = nullptr;
    Index best_tile = 0;
    double best_rate = 0;
    for (Candidate& candidate : candidates) {
      for (const Index tile : {2, 4}) {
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

double weight_bytes(const Graph& graph) {
  std::map<const void*, double> sizes;
  for (const Node* node : graph.nodes()) {
    for (const Operand* input : node->inputs) {
      if (input->is_tensor() && input->is_constant) sizes[input->data] = static_cast<double>(input->nbytes());
    }
    const xnnpack::Graph* region = region_of(*node);
    if (region == nullptr) continue;
    for (const xnnpack::Operand& operand : region->operands)
      sizes[operand.data.data()] = static_cast<double>(operand.data.size());
  }
  double total = 0;
  for (const auto& [data, size] : sizes) total += data != nullptr ? size : 0;
  return total;
}

// The sum that alone uses the convolution's result, if its other operand is sure to have the same shape.
const xnnpack::Node* residual_sum(const Unpacking& unpacking, const xnnpack::Node& convolution) {
  const xnnpack::Graph& region = unpacking.source();
  const Id result = convolution.output;
  const auto is_its_port = [&](const xnnpack::Port& port) { return port.operand == result; };
  if (convolution.is_clamped() || std::any_of(region.outputs.begin(), region.outputs.end(), is_its_port))
    return nullptr;
  const xnnpack::Node* sum = nullptr;
  for (const xnnpack::Node& node : region.nodes) {
    for (const Id id : node.inputs) {
      if (id == result && std::exchange(sum, &node) != nullptr) return nullptr;
    }
  }
  const auto is_alike = [&](Id id) {
    return region.operands[id].type == Type::kFloat32 && !unpacking.is_dynamic(id) &&
           unpacking.bounds(id) == unpacking.bounds(result);
  };
  const bool fits = sum != nullptr && sum->op == Op::kAdd && is_alike(sum->inputs[0]) && is_alike(sum->inputs[1]) &&
                    is_alike(sum->output);
  return fits ? sum : nullptr;
}

// `last` is the convolution itself or its residual sum.
void insert_winograd(Graph& graph, Unpacking& unpacking, const xnnpack::Node& convolution, Index tile,
                     const xnnpack::Node& last) {
  const xnnpack::Operand& source = unpacking.source().input(convolution, 1);
  const WinogradLayer layer{tile, source.dims[3], source.dims[0]};
  Operand* filter = graph.constant(ScalarType::kFloat32, {winograd_filter_floats(layer)}, [&](std::byte* bytes) {
    transform_winograd_filter(graph.workers(), layer, source.data.as<float>().data(), reinterpret_cast<float*>(bytes));
  });
  xnnpack::Blob(source.data).discard();
  Operand* bias = graph.constant(ScalarType::kFloat32, {layer.outputs}, [&](std::byte* bytes) {
    const size_t size = layer.outputs * sizeof(float);
    convolution.inputs.size() < 3 ? std::memset(bytes, 0, size)
                                  : std::memcpy(bytes, unpacking.source().input(convolution, 2).data.data(), size);
  });
  Operand* residual =
      &last == &convolution ? nullptr : unpacking.read(last.inputs[last.inputs[0] == convolution.output ? 1 : 0]);
  const Ints padding = {convolution.height.before, convolution.height.after, convolution.width.before,
                        convolution.width.after};
  unpacking.insert("wick::winograd", {unpacking.read(convolution.inputs[0]), filter, bias, int64_t{tile}, padding,
                                      residual, double{last.min}, double{last.max}, unpacking.result(last.output)});
}

// `tiles` has an entry for the result of each convolution that is to be taken.
void take_out(Graph& graph, Unpacking& unpacking, const std::map<Id, Index>& tiles) {
  std::map<const xnnpack::Node*, const xnnpack::Node*> convolution_ending_at;
  for (const xnnpack::Node& node : unpacking.source().nodes) {
    if (tiles.contains(node.output)) {
      const xnnpack::Node* sum = residual_sum(unpacking, node);
      convolution_ending_at[sum != nullptr && !convolution_ending_at.contains(sum) ? sum : &node] = &node;
    }
    if (const auto found = convolution_ending_at.find(&node); found != convolution_ending_at.end()) {
      insert_winograd(graph, unpacking, *found->second, tiles.find(found->second->output)->second, node);
    } else if (!tiles.contains(node.output)) {
      unpacking.keep(node);
    }
  }
  unpacking.finish();
}

}  // namespace

void use_winograd(Graph& graph) {
  std::vector<Unpacking> regions;
  std::vector<Candidate> candidates;
  for (Node* node : graph.nodes()) {
    const xnnpack::Graph* region = region_of(*node);
    const auto qualifies = [&](const xnnpack::Node& each) { return is_candidate(*region, each); };
    if (region == nullptr || std::none_of(region->nodes.begin(), region->nodes.end(), qualifies)) continue;
    std::optional<Unpacking> unpacking = Unpacking::of(graph, node, *region);
    if (!unpacking) continue;
    for (const xnnpack::Node& each : unpacking->source().nodes) {
      if (!qualifies(each)) continue;
      candidates.push_back(
          {regions.size(), each.output, unpacking->bounds(each.output), region->input(each, 1).dims[3]});
    }
    regions.push_back(std::move(*unpacking));
  }
  if (candidates.empty()) return;

  choose_tiles(candidates, kGrowthAllowance + kGrowthShare * weight_bytes(graph));
  std::map<size_t, std::map<Id, Index>> tiles;
  for (const Candidate& candidate : candidates) {
    if (candidate.chosen_tile > 1) tiles[candidate.region][candidate.output] = candidate.chosen_tile;
  }
  for (const auto& [region, chosen] : tiles) take_out(graph, regions[region], chosen);
}

}  // namespace wick::optimizer
