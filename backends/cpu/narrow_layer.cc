#include "backends/cpu/narrow_layer.h"

#include "backends/cpu/ending.h"
#include "backends/cpu/windows.h"
#include "kernels/quantized/winograd.h"
#include "portable_ops/shape/views.h"
#include "tuned_ops/matrix/operands.h"

namespace wick::cpu {
namespace {

// From so many rows of floats on, it pays to decode the weights once, for the float tiles.
constexpr Index kRowsWorthDecoding = 8;

bool decodes(const NarrowLayer& op) {
  return op.kernel != nullptr && op.kernel->activations == quantized::Activations::kFloats &&
         op.weights.scales.slot >= 0;
}

int64_t scratch_bytes(const NarrowLayer& op) {
  if (op.is_winograd) return quantized::winograd_scratch_bytes(op.channels);
  Index taps = 1;
  for (const Window& window : op.windows) taps *= window.size;
  return op.kernel != nullptr ? quantized::scratch_bytes(*op.kernel, op.weights.depth)
                              : quantized::depthwise_scratch_bytes(op.groups, taps);
}

pixels::Axis axis_of(const Window& window, Index pixels, Index positions) {
  return {pixels, positions, window.size, window.stride, window.before, window.dilation};
}

Status lay_out(Context& ctx, const NarrowLayer& op, const Frame& frame, quantized::Layer& layer) {
  const Tensor& x = frame[op.x];
  WICK_CHECK(ctx, x.sizes().back() == op.width, "the weight takes {} inputs, but is given {}", op.width, x.sizes());
  ops::Dims sizes(x.sizes().first(op.windows.empty() ? x.rank() - 1 : 1));
  layer.images = op.windows.empty() ? x.numel() / op.width : x.size(0);
  for (const Window& window : op.windows) {
    const int dim = sizes.rank();
    WICK_TRY(add_result_size(ctx, window, false, x, dim, sizes));
    layer.axes[dim + 4 - x.rank()] = axis_of(window, x.size(dim), sizes[dim]);
  }
  View result(ScalarType::kFloat32, nullptr, sizes.push_back(op.groups * op.filters));
  if (!op.shape.empty()) WICK_TRY(ops::reshape_view(ctx, result, frame.integers(op.shape)));
  return frame.out().resize(result.sizes(), ctx.error);
}

// From a Frame or from Lines.
template <class Sources>
quantized::Results results_of(const NarrowLayer& op, const Sources& sources, void* out) {
  quantized::Results results{out, op.groups * op.filters, op.requantization};
  if (const float* table = sources.floats(op.table)) {
    results.requantization.table = reinterpret_cast<const int32_t*>(table);
    results.residual = reinterpret_cast<const int8_t*>(sources.floats(op.ending.residual));
    results.function = reinterpret_cast<const int8_t*>(sources.floats(op.function));
    results.sum = op.sum;
  }
  results.scales = sources.floats(op.scales);
  results.column_sums = sources.floats(op.column_sums);
  results.bias = sources.floats(op.bias);
  return results;
}

void multiply(Workers workers, const NarrowLayer& op, const quantized::Weights& weights, const quantized::Layer& layer,
              std::byte* scratch) {
  if (op.kernel != nullptr) return quantized::multiply(workers, *op.kernel, weights, layer, scratch);
  if (op.is_winograd) return quantized::convolve_by_winograd(workers, weights.data, layer, scratch);
  quantized::convolve_depthwise(workers, reinterpret_cast<const int16_t*>(weights.data), layer, scratch);
}

bool is_pointwise(const NarrowLayer& op) {
  return std::ranges::all_of(op.windows, [](const Window& window) { return window.is_point(); });
}

Status multiply_decoded(Context& ctx, const quantized::Weights& weights, const quantized::Layer& layer) {
  const auto decode = [&](const Block& block, float* panels) { quantized::decode_panels(weights, block, panels); };
  const PanelWriter writer = decode;
  Gemm product{.rows = layer.images,
               .columns = layer.filters,
               .depth = layer.channels,
               .a = {static_cast<const float*>(layer.x), layer.channels},
               .generated_b = &writer,
               .c = static_cast<float*>(layer.results.out),
               .c_stride = layer.filters,
               .epilogue = layer.results.epilogue};
  product.epilogue.bias = {layer.results.bias, 0};
  return tuned::multiply_all(ctx, product, 1, [](Index, Gemm&) {});
}

}  // namespace

void NarrowLayer::reserve(Needs& needs, const Frame& /*frame*/) const {
  needs.scratch<std::byte>(needs.workers() * scratch_bytes(*this));
  if (decodes(*this)) tuned::reserve_product(needs, channels, filters);
}

Status NarrowLayer::run(Context& ctx, const Frame& frame) const {
  quantized::Layer layer{.groups = groups, .channels = channels, .filters = filters, .x = frame[x].data()};
  WICK_TRY(lay_out(ctx, *this, frame, layer));
  layer.results = results_of(*this, frame, frame.out().data());
  WICK_TRY(read_ending(ctx, ending, frame, layer.results.epilogue));
  layer.results.epilogue.residual.row_stride = layer.results.stride;
  if (frame.out().numel() == 0) return Status::kOk;
  if (decodes(*this) && layer.images >= kRowsWorthDecoding) return multiply_decoded(ctx, weights.in(frame), layer);

  const Tensor* encodings = frame.optional(rounded.encodings);
  layer.encodings = encodings != nullptr ? encodings->data<quantized::Encoding>() : &encoding;
  layer.encoding_step = encodings != nullptr && encodings->size(0) > 1 ? 1 : 0;
  if (const Tensor* blocks = frame.optional(rounded.blocks)) layer.blocks = blocks->data<quantized::RoundedBlock>();
  std::byte* scratch = nullptr;
  WICK_TRY(ctx.scratch(scratch, ctx.workers.count() * scratch_bytes(*this)));
  multiply(ctx.workers, *this, weights.in(frame), layer, scratch);
  return Status::kOk;
}

void NarrowLayer::run_lines(const Lines& lines) const {
  quantized::Layer layer{1, groups, channels, filters, {}, lines.floats(x), &encoding};
  layer.results = results_of(*this, lines, lines.results[0]);
  const Index pixels_in = 4 * lines.stage.sources[0].line_floats / width;
  const Index pixels_out = 4 * lines.stage.line_floats / layer.results.stride;
  if (is_pointwise(*this)) {
    layer.axes[2] = axis_of({}, lines.count, lines.count);
  } else {
    pixels::Axis& along = layer.axes[3 - windows.size()] = axis_of(windows[0], lines.pixels, lines.count);
    along.padding = lines.padding;
    if (windows.size() == 2) layer.axes[2] = axis_of(windows[1], pixels_in, pixels_out);
  }
  multiply({}, *this, weights.at([&](const Input& input) { return lines.floats(input); }), layer, lines.scratch);
}

std::optional<Stage> stage_of_narrow_layer(const Node& node) {
  // For each float, which is four codes: in multiply-adds of floats.
  constexpr double kProductCost = 2.5;
  constexpr double kDepthwiseCost = 8;
  constexpr double kRequantizingCost = 50;
  const auto* layer = bound_as<NarrowLayer>(node);
  if (layer == nullptr || layer->table.slot < 0 || layer->is_winograd || !layer->shape.empty()) return std::nullopt;
  const Operand& x = *node.inputs[0];
  const Operand& out = *node.out();
  const std::vector<Window>& windows = layer->windows;
  const bool has_rows = !is_pointwise(*layer) && windows.size() > 1;
  if (x.dynamic || x.bound(-1) != layer->width ||
      (has_rows && (windows.size() > 2 || windows[1].count(x.bound(2)) != out.bound(2)))) {
    return std::nullopt;
  }
  const Index read = layer->width * (has_rows ? x.bound(2) : 1);
  const Index written = layer->groups * layer->filters * (has_rows ? out.bound(2) : 1);
  if (read % 4 != 0 || written % 4 != 0) return std::nullopt;
  double cost = static_cast<double>(layer->channels) * (layer->kernel != nullptr ? kProductCost : kDepthwiseCost);
  for (const Window& window : windows) cost *= static_cast<double>(window.size);
  std::optional<Stage> stage = fused_stage<NarrowLayer>(node, written / 4, cost + kRequantizingCost, true);
  if (!stage) return stage;
  stage->read_lines(layer->x, read / 4);
  stage->read_lines(layer->ending.residual, written / 4);
  stage->scratch_bytes = static_cast<Index>(scratch_bytes(*layer));
  if (!is_pointwise(*layer) && !stage->slide(windows[0])) stage.reset();
  return stage;
}

}  // namespace wick::cpu
