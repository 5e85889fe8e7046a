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
      if (is_depthwise) {
        pixels::convolve_depthwise(ctx.workers, conv);
      } else {
        pixels::convolve(ctx.workers, conv, conv.bias + groups * filters, runs);
      }
    }
    return Status::kOk;
  }

  std::vector<Window> windows;
  std::vector<Phase> phases;
  bool transposed, is_depthwise;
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
  Node* last = lower_on_pixels(graph, node, conv.channels_last, {&linear.x},
                               [&](Operand* result) { product = graph.insert(node, linear, {result}); });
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
  const bool is_image = conv->groups == 1 && conv->windows.size() > 1;
  return phases <= kMostPhases && taps_of(*conv) * conv->group_inputs() <= kLongestSum && (fills_vectors || is_image);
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
                         .groups = conv.groups,
                         .channels = conv.group_inputs(),
                         .filters = conv.outputs() / conv.groups,
                         .taps = taps_of(conv),
                         .x = conv.x};
  fused.weight = pack_weights(graph, conv, fused.phases);
  bias->resize(conv.outputs() + std::max(fused.channels * conv.windows.back().size, kWidestPanel));
  fused.bias = graph.constant(*bias, {std::ssize(*bias)});
  report_engine(graph, *node, "cpu, channels last");
  return lower_with_ending(graph, node, std::move(fused));
}

}  // namespace wick::cpu
