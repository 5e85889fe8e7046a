// A convolution along one axis by Winograd's method, with all that follows it element by element.
#include "backends/cpu/channels_last.h"
#include "backends/cpu/ending.h"
#include "backends/cpu/windows.h"
#include "backends/cpu/winograd.h"
#include "kernels/winograd/signal.h"

namespace wick::cpu {
namespace {

struct WinogradSignal {
  void reserve(Needs& needs, const Frame& /*frame*/) const {
    needs.scratch<float>(int64_t{needs.workers()} * signal_scratch_floats(layer));
    needs.scratch<pixels::Run>(int64_t{needs.workers()} * layer.tap_groups());
  }

  Status run(Context& ctx, const Frame& frame) const {
    const Tensor& signals = frame[x];
    Tensor& out = frame.out();
    WICK_CHECK(ctx, signals.size(2) == layer.inputs, "the weight takes {} channels, but the input has {}", layer.inputs,
               signals.size(2));
    ops::Dims shape{signals.size(0)};
    WICK_TRY(add_result_size(ctx, window, false, signals, 1, shape));
    WICK_TRY(out.resize(shape.push_back(layer.outputs), ctx.error));
    Epilogue epilogue;
    float* scratch = nullptr;
    pixels::Run* runs = nullptr;
    WICK_TRY(read_ending(ctx, ending, frame, epilogue));
    WICK_TRY(ctx.scratch(scratch, int64_t{ctx.workers.count()} * signal_scratch_floats(layer)));
    WICK_TRY(ctx.scratch(runs, int64_t{ctx.workers.count()} * layer.tap_groups()));
    convolve_signals(ctx.workers,
                     {layer, signals.size(0), signals.size(1), window.before, out.size(1), signals.data<float>(),
                      frame.floats(filter), frame.floats(bias), epilogue, out.data<float>()},
                     scratch, runs);
    return Status::kOk;
  }

  void run_lines(const Lines& lines) const {
    auto* scratch = reinterpret_cast<float*>(lines.scratch);
    convolve_signals({},
                     {layer, 1, lines.pixels, lines.padding, lines.count, lines.floats(x), lines.floats(filter),
                      lines.floats(bias), epilogue_of(ending, lines, layer.outputs), lines.results[0]},
                     scratch, reinterpret_cast<pixels::Run*>(scratch + signal_scratch_floats(layer)));
  }

  SignalLayer layer;
  Window window;
  Input x, filter, bias;
  Ending ending;
  WICK_OPERATOR("wick::winograd_signal", x, filter, bias, ending)
};

}  // namespace

std::optional<Stage> stage_of_winograd_signal(const Node& node) {
  const auto* conv = bound_as<WinogradSignal>(node);
  if (conv == nullptr || node.inputs[0]->bound(2) != conv->layer.inputs) return std::nullopt;
  const SignalLayer& layer = conv->layer;
  const auto products = static_cast<double>(layer.tap_groups() * layer.inputs * SignalLayer::kPoints);
  std::optional<Stage> stage = fused_stage<WinogradSignal>(node, layer.outputs, products / SignalLayer::kTile);
  if (!stage) return stage;
  stage->read_lines(conv->ending.residual, layer.outputs);
  stage->scratch_bytes =
      signal_scratch_floats(layer) * Index{sizeof(float)} + layer.tap_groups() * Index{sizeof(pixels::Run)};
  if (!stage->slide(conv->window)) stage.reset();
  return stage;
}

Node* lower_winograd_signal(Graph& graph, Node* node) {
  const auto& conv = *node->as<optimizer::Convolution>();
  const Window& window = conv.windows[0];
  WinogradSignal fused{{conv.group_inputs(), conv.outputs(), window.size, window.dilation}, window, conv.x};
  const View weight = conv.weight->view();
  fused.filter = graph.constant(ScalarType::kFloat32, {signal_filter_floats(fused.layer)}, [&](std::byte* bytes) {
    const SignalWeight source{weight.data<float>(),
                              {weight.stride(0), weight.stride(1), weight.stride(2)},
                              conv.factors.empty() ? nullptr : conv.factors.data()};
    transform_signal_filter(graph.workers(), fused.layer, source, reinterpret_cast<float*>(bytes));
  });
  conv.weight->release_pages();
  fused.bias = conv.bias;
  if (fused.bias == nullptr) fused.bias = graph.constant(std::vector<float>(conv.outputs()), {conv.outputs()});
  report_engine(graph, *node, "cpu, Winograd 4");
  return lower_with_ending(graph, node, fused);
}

}  // namespace wick::cpu
