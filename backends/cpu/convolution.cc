// A convolution with its activation, channels first.
#include "tuned_ops/convolution/convolution.h"

#include "backends/cpu/lowering.h"
#include "backends/cpu/windows.h"
#include "optimizer/fuse/tail.h"
#include "optimizer/fuse/weights.h"
#include "runtime/method.h"

namespace wick::cpu {
namespace {

struct FusedConvolution {
  View filter(const Frame& frame) const {
    View view(frame[conv.weight]);
    return view.rank() < std::ssize(conv.windows) + 2 ? view.insert(2) : view;
  }

  void reserve(Needs& needs, const Frame& frame) const {
    const View x(frame[conv.x]);
    const View out(frame.out());
    tuned::reserve_convolution(needs, x, filter(frame), nullptr, conv.transposed, out);
  }

  Status run(Context& ctx, const Frame& frame) const {
    const Tensor& x = frame[conv.x];
    WICK_CHECK(ctx, x.size(1) == inputs, "the weight takes {} channels, but the input is {}", inputs, x.sizes());
    ops::Slides slides;
    ops::Dims shape{x.size(0), outputs};
    for (const Window& window : conv.windows) {
      slides[ops::kSpatialDims - x.rank() + shape.rank()] = {window.stride, window.dilation, window.before};
      WICK_TRY(add_result_size(ctx, window, conv.transposed, x, shape.rank(), shape));
    }
    WICK_TRY(frame.out().resize(shape, ctx.error));
    return tuned::convolve(ctx, x, filter(frame), frame.optional(conv.bias), {slides, conv.transposed, conv.groups},
                           activation, frame.out());
  }

  optimizer::Convolution conv;
  Index inputs, outputs;
  Activation activation;
  WICK_OPERATOR("wick::convolution", conv)
};

// In the order of the file, which is the kernel's.
Operand* scaled_weight(Graph& graph, const optimizer::Convolution& conv) {
  if (graph.materialize(conv.weight) == nullptr) graph.fail("the weights of a convolution cannot be computed");
  const View source = conv.weight->view();
  Operand* scaled = graph.constant(ScalarType::kFloat32, conv.weight->bounds(), [&](std::byte* bytes) {
    if (source.data() == nullptr) return;
    copy_elements(View(ScalarType::kFloat32, bytes, source.sizes()), source, graph.workers());
    const Index taps = source.numel() / source.size(0) / source.size(1);
    auto* weight = reinterpret_cast<float*>(bytes);
    for (Index row = 0; row < source.size(0) && !conv.factors.empty(); ++row) {
      for (Index column = 0; column < source.size(1); ++column) {
        const float factor = conv.factors[conv.transposed ? row / conv.group_inputs() * source.size(1) + column : row];
        for (Index tap = 0; tap < taps; ++tap) *weight++ *= factor;
      }
    }
  });
  conv.weight->release_pages();
  return scaled;
}

}  // namespace

Node* lower_convolution(Graph& graph, Node* node) {
  if (node->as<optimizer::Convolution>()->channels_last) {
    Operand* out = node->out();
    lower_convolution(graph, turn_channels(graph, node));
    return out->producer;
  }
  optimizer::Convolution conv = *node->as<optimizer::Convolution>();
  if (!are_floats({conv.x, conv.weight, conv.bias, node->out()})) return node;
  if (!conv.factors.empty() || (conv.weight->is_constant && !conv.weight->is_row_major()))
    conv.weight = scaled_weight(graph, conv);
  conv.factors = {};
  report_engine(graph, *node, "cpu");
  Tail tail(node);
  const Activation activation = tail.take_activation();
  return lower(graph, tail.last(),
               FusedConvolution{conv, conv.group_inputs() * conv.groups, conv.outputs(), activation});
}

}  // namespace wick::cpu
