#include "backends/cpu/stage.h"

namespace wick::cpu {
namespace {

Index floats_in(const Operand& x) { return x.is_tensor() ? x.nbytes() / Index{sizeof(float)} : x.numel(); }

}  // namespace

bool Stage::slide(const Window& along, int dim) {
  const Operand& pixels = *sources[0].tensor;
  window = along;
  images = pixels.bound(0);
  image_pixels = pixels.bound(dim);
  sources[0].line_floats = floats_in(pixels) / images / image_pixels;
  // Each window must meet a pixel.
  return images * along.count(image_pixels) == lines && std::max(along.before, along.after) < along.reach();
}

std::optional<Stage> new_stage(const Node& node, std::span<Operand* const> sources, Index line_floats, double cost_each,
                               bool takes_codes) {
  const Index floats = floats_in(*node.out());
  const auto is_fixed = [&](const Operand* x) {
    return x->is_tensor() ? (x->is_float() || takes_codes) && !x->dynamic && x->numel() > 0 : x->number().has_value();
  };
  const auto is_result = [&](const Operand* out) { return is_fixed(out) && floats_in(*out) == floats; };
  if (!std::all_of(node.inputs.begin(), node.inputs.end(), is_fixed) ||
      !std::all_of(sources.begin(), sources.end(), is_fixed) ||
      !std::all_of(node.outputs.begin(), node.outputs.end(), is_result) || line_floats <= 0 ||
      floats % line_floats != 0 || sources.size() > Stage::kMostSources || node.outputs.size() > Stage::kMostResults) {
    return std::nullopt;
  }
  Stage stage{
      .lines = floats / line_floats, .line_floats = line_floats, .cost = cost_each * static_cast<double>(floats)};
  for (Operand* source : sources) stage.sources.push_back({source, floats_in(*source)});
  for (Operand* out : node.outputs) stage.results.push_back({out});
  return stage;
}

}  // namespace wick::cpu
