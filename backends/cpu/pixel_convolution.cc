// A convolution with constant weights and all that follows it element by element, channels last.
#include <algorithm>

#include "backends/cpu/channels_last.h"
#include "backends/cpu/ending.h"
#include "backends/cpu/lowering.h"
#include "backends/cpu/phases.h"
#include "backends/cpu/windows.h"
#include "optimizer/fuse/weights.h"
#include "optimizer/raise/writer.h"

namespace wick::cpu {
namespace {

// Longer sums need blocks to stay exact, and more phases would each have too little to do.
constexpr Index kLongestSum = 1 << 14;
constexpr int64_t kMostPhases = 64;
// With fewer filters in a group, most of each vector goes unused.
constexpr Index kFewestFilters = 4;

struct PixelConvolution {
  void reserve(Needs& needs, const Frame& /*frame*/) const {
    needs.scratch<pixels::Run>(int64_t{needs.workers()} * taps);
  }

  Status resize_result(Context& ctx, const Tensor& images, Tensor& out) const {
    WICK_CHECK(ctx, images.sizes().back() == groups * channels, "the weight takes {} channels, but the input has {}",
               groups * channels, images.sizes().back());
    ops::Dims shape{images.size(0)};
    for (const Window& window : windows)
      WICK_TRY(add_result_size(ctx, window, transposed, images, shape.rank(), shape));
    return out.resize(shape.push_back(groups * filters), ctx.error);
  }

  Status run(Context& ctx, const Frame& frame) const {
    const Tensor& images = frame[x];
    Tensor& out = frame.out();
    WICK_TRY(resize_result(ctx, images, out));
    pixels::Run* runs = nullptr;
    WICK_TRY(ctx.scratch(runs, int64_t{ctx.workers.count()} * taps));
    if (out.numel() == 0) return Status::kOk;

    pixels::Convolution conv{images.size(0), groups, channels, filters};
    conv.x = images.data<float>();
    conv.bias = frame.floats(bias);
    conv.out = out.data<float>();
    WICK_TRY(read_ending(ctx, ending, frame, conv.epilogue));
    for (const Phase& phase : phases) {
      conv.axes = phase.axes;
      conv.weight = frame.floats(weight) + phase.first_weight;
      for (int dim = 1; dim < out.rank() - 1; ++dim) {
        pixels::Axis& axis = conv.axes[dim + 4 - out.rank()];
        axis.pixels = images.size(dim);
        axis.results = out.size(dim);
        axis.positions = divide_up(std::max<Index>(axis.results - axis.first, 0), axis.step);
      }
      convolve(ctx.workers, conv, runs);
    }
    return Status::kOk;
  }

  // A line is a pixel, or a row of them if there are windows in two dimensions.
  void run_lines(const Lines& lines) const {
    const bool has_rows = windows.size() == 2 && !is_pointwise;
    pixels::Convolution conv{1, groups, channels, filters, phases[0].axes};
    pixels::Axis& along = conv.axes[has_rows ? 1 : 2];
    along.pixels = lines.pixels;
    along.positions = along.results = lines.count;
    along.padding = lines.padding;
    if (has_rows) {
      pixels::Axis& width = conv.axes[2];
      width.pixels = lines.stage.sources[0].line_floats / (groups * channels);
      width.positions = width.results = lines.stage.line_floats / (groups * filters);
    }
    conv.x = lines.floats(x);
    conv.weight = lines.floats(weight);
    conv.bias = lines.floats(bias);
    conv.out = lines.results[0];
    conv.epilogue = epilogue_of(ending, lines, groups * filters);
    convolve({}, conv, reinterpret_cast<pixels::Run*>(lines.scratch));
  }

  void convolve(Workers workers, const pixels::Convolution& conv, pixels::Run* runs) const {
    if (is_depthwise) return pixels::convolve_depthwise(workers, conv);
    pixels::convolve(workers, conv, conv.bias + groups * filters, runs);
  }

  std::vector<Window> windows;
  std::vector<Phase> phases;
  bool transposed, is_depthwise, is_pointwise;
  Index groups, channels, filters, taps;
  Input x, weight;
  Input bias;  // After it come the zeros that the kernel needs.
  Ending ending;
  WICK_OPERATOR("wick::pixel_convolution", x, weight, bias, ending)
};

Index taps_of(const optimizer::Convolution& conv) {
  return conv.weight->numel() / conv.weight->bound(0) / conv.weight->bound(1);
}

// As in a squeeze and excitation, where the weights are read best as they are in the file.
bool is_product_of_few_rows(const optimizer::Convolution& conv) {
  return conv.groups == 1 && !conv.transposed && conv.factors.empty() && conv.weight->is_row_major() &&
         !conv.x->dynamic && conv.x->numel() <= kFewRows * conv.group_inputs() && conv.is_pointwise();
}

Node* lower_as_linear(Graph& graph, Node* node, const optimizer::Convolution& conv) {
  Operand* weight = Writer(graph, node).reshape(conv.weight, {conv.outputs(), conv.group_inputs()});
  Linear linear{conv.x, weight, true, conv.bias};
  Node* product = nullptr;
  // The activation goes before the permutation, where the product can take it in.
  Tail tail(node);
  const bool activates = tail.take_activation() != Activation::kNone;
  Node* last = lower_on_pixels(graph, tail.last(), conv.channels_last, {&linear.x}, [&](Operand* result) {
    product = graph.insert(tail.last(), linear, {activates ? graph.tensor_like(*result) : result});
    if (activates) Writer(graph, tail.last()).repeat(*tail.last(), product->out(), result);
  });
  lower_linear(graph, product, false);
  return last;
}

// A window that meets the padding goes tap by tap. With few channels that is slow, and on short lines it is the rule.
void pad_short_lines(Graph& graph, Node* node, optimizer::Convolution& conv) {
  constexpr Index kShortLine = 32;
  Window& width = conv.windows.back();
  const int dim = conv.x->rank() - (conv.channels_last ? 2 : 1);
  if (conv.transposed || conv.groups > 1 || conv.group_inputs() > kFewestFilters || width.before + width.after == 0 ||
      conv.x->extent(dim).size().value_or(kShortLine) >= kShortLine) {
    return;
  }
  conv.x = Writer(graph, node).pad(conv.x, dim, std::exchange(width.before, 0), std::exchange(width.after, 0));
}

}  // namespace

bool suits_pixels(const Node& node) {
  const auto* conv = node.as<optimizer::Convolution>();
  if (conv == nullptr || !are_floats({conv->x, conv->weight, conv->bias, node.out()}) || !conv->weight->is_constant ||
      (conv->bias != nullptr && !conv->bias->is_constant) || conv->x->numel() == 0 ||
      conv->x->bound(conv->channels_last ? -1 : 1) != conv->groups * conv->group_inputs()) {
    return false;
  }
  int64_t phases = 1;
  for (const Window& window : conv->windows) phases *= conv->transposed ? window.stride : 1;
  const bool fills_vectors =
      (is_plain_depthwise(*conv) ? conv->groups : conv->outputs() / conv->groups) >= kFewestFilters;
  // A single filter over many channels, as at the end of a vocoder, is still faster than a change of layout.
  const bool is_wide = !conv->transposed && conv->group_inputs() >= kFewestFilters;
  const bool may_waste = conv->groups == 1 && (conv->windows.size() > 1 || is_wide);
  return phases <= kMostPhases && taps_of(*conv) * conv->group_inputs() <= kLongestSum && (fills_vectors || may_waste);
}

std::optional<Stage> stage_of_pixel_convolution(const Node& node) {
  // Its loads cost a depthwise layer more than its arithmetic.
  constexpr double kDepthwiseFactor = 2.5;
  const auto* conv = bound_as<PixelConvolution>(node);
  if (conv == nullptr || conv->transposed) return std::nullopt;
  const Operand& x = *node.inputs[0];
  const Operand& out = *node.out();
  const std::vector<Window>& windows = conv->windows;
  const bool has_rows = !conv->is_pointwise && windows.size() > 1;
  if (x.bound(-1) != conv->groups * conv->channels ||
      (has_rows && (windows.size() > 2 || windows[1].count(x.bound(2)) != out.bound(2)))) {
    return std::nullopt;
  }
  const Index line_floats = conv->groups * conv->filters * (has_rows ? out.bound(2) : 1);
  const double cost = static_cast<double>(conv->taps * conv->channels) * (conv->is_depthwise ? kDepthwiseFactor : 1);
  std::optional<Stage> stage = fused_stage<PixelConvolution>(node, line_floats, cost);
  if (!stage) return stage;
  stage->read_lines(conv->x, x.bound(-1));
  stage->read_lines(conv->ending.residual, line_floats);
  stage->scratch_bytes = conv->taps * Index{sizeof(pixels::Run)};
  if (!conv->is_pointwise && !stage->slide(windows[0])) stage.reset();
  return stage;
}

Node* lower_pixel_convolution(Graph& graph, Node* node) {
  optimizer::Convolution conv = *node->as<optimizer::Convolution>();
  std::optional<std::vector<float>> bias = graph.floats(conv.bias, conv.outputs(), 0);
  if (!bias || graph.materialize(conv.weight) == nullptr) return lower_convolution(graph, node);
  if (is_product_of_few_rows(conv)) return lower_as_linear(graph, node, conv);
  pad_short_lines(graph, node, conv);
  PixelConvolution fused{.windows = conv.windows,
                         .phases = phases_of(conv),
                         .transposed = conv.transposed,
                         .is_depthwise = is_plain_depthwise(conv),
                         .is_pointwise = conv.is_pointwise(),
                         .groups = conv.groups,
                         .channels = conv.group_inputs(),
                         .filters = conv.outputs() / conv.groups,
                         .taps = taps_of(conv),
                         .x = conv.x};
  fused.weight = pack_weights(graph, conv, fused.phases);
  bias->resize(conv.outputs() +
               std::max(fused.channels * std::max(conv.windows.back().size, conv.groups), kWidestPanel));
  fused.bias = graph.constant(*bias, {std::ssize(*bias)});
  report_engine(graph, *node, "cpu, channels last");
  return lower_with_ending(graph, node, std::move(fused));
}

}  // namespace wick::cpu
