// A call that can compute any lines of its result from some lines of its sources, so that it can run depth first with
// its neighbours. A line is a stretch of memory: a row of a matrix, a pixel, or a row of an image. All shapes are
// static, so what a call would check is checked once, when the stage is made. Memory is counted in floats, whatever it
// holds.
#pragma once

#include <unordered_map>

#include "backends/cpu/fused.h"

namespace wick::cpu {

struct Lines;

struct Stage {
  static constexpr size_t kMostSources = 48;
  static constexpr size_t kMostResults = 2;

  // Where a tensor lies while a run of stages goes on: among the run's results, or else in a worker's scratch.
  struct Home {
    int result = -1;
    Index offset = 0;
  };

  struct Source {
    Input tensor;
    Index floats;
    Index line_floats = 0;  // 0 if a line of the result may need any of it, as with weights.
    // The stage that makes it is so many before this one, unless that is 0, and this is which of its results.
    size_t distance = 0, result = 0;
    WICK_INPUTS(tensor)
  };

  struct Result {
    Operand* tensor;
    size_t distance = 0;  // To the last stage that reads it. Beyond all, if something else does.
    Home home;
  };

  // Has each line of the result read so many floats of `input`, if there is one.
  void read_lines(const Input& input, Index floats) {
    if (input.slot >= 0) sources[input.slot].line_floats = floats;
  }
  // Has the lines read the first source, which is pixels, through a window along `dim`. False if that does not give
  // those lines.
  bool slide(const Window& along, int dim = 1);

  std::shared_ptr<const void> op;
  void (*run)(const void* op, const Lines& lines);
  std::vector<Source> sources;
  std::vector<Result> results;  // All of one size.
  Index lines, line_floats;     // Of each result.
  Window window;                // It starts anew in each image.
  Index images = 1, image_pixels = lines;
  double cost;  // Of all lines, in multiply-adds of a product.
  Index scratch_bytes = 0;
  bool overlaps = false;  // Neighbouring strips of its run need some of the same lines.
  WICK_INPUTS(sources)
};

// Some lines of one image, for a stage to compute.
struct Lines {
  const float* floats(const Input& input) const { return input.slot >= 0 ? sources[input.slot] : nullptr; }

  const Stage& stage;
  Index first, count;
  Index pixels, padding;  // The lines of the first source that are at hand, and those that the first window lacks.
  const float* const* sources;
  float* const* results;
  std::byte* scratch;
};

// With a line for each `line_floats` of the node's results. It reads all of `sources`, until it is told otherwise.
// Empty unless all are static, and float32 or `takes_codes`.
std::optional<Stage> new_stage(const Node& node, std::span<Operand* const> sources, Index line_floats, double cost_each,
                               bool takes_codes = false);

template <class Op>
void run_lines(const void* op, const Lines& lines) {
  static_cast<const Op*>(op)->run_lines(lines);
}

// The fused operator that `node` calls, if it is an Op.
template <class Op>
const Op* bound_as(const Node& node) {
  if (node.call.op != &internal::kRecord<Op>) return nullptr;
  return static_cast<const Op*>(node.call.arguments[0]->owner.get());
}

// The same as new_stage, for the call of a fused operator that has the function run_lines. Its Inputs are the sources.
template <class Op>
std::optional<Stage> fused_stage(const Node& node, Index line_floats, double cost_each, bool takes_codes = false) {
  std::optional<Stage> stage = new_stage(node, node.call.arguments[1]->items, line_floats, cost_each, takes_codes);
  if (!stage) return stage;
  stage->op = node.call.arguments[0]->owner;
  stage->run = run_lines<Op>;
  return stage;
}

// Each is empty if the node is of another kind, or cannot be a stage.
std::optional<Stage> stage_of_pixel_convolution(const Node& node);
std::optional<Stage> stage_of_winograd(const Node& node);
std::optional<Stage> stage_of_winograd_signal(const Node& node);
std::optional<Stage> stage_of_narrow_layer(const Node& node);
std::optional<Stage> stage_of_linear(const Node& node);
std::optional<Stage> stage_of_statistics(const Node& node);
std::optional<Stage> stage_of_pool(const Node& node);
std::optional<Stage> stage_of_copy(const Node& node);

using Stages = std::unordered_map<const Node*, Stage>;

// Joins neighbouring calls into runs, where that should be faster. `chains` has the stages of the elementwise ones.
void run_depth_first(Graph& graph, Stages chains);

}  // namespace wick::cpu
