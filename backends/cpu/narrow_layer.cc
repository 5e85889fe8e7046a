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

Status lay_out(Context& ctx, const NarrowLayer& op, const Frame& frame, quantized::Layer& layer) {
  const Tensor& x = frame[op.x];
  WICK_CHECK(ctx, x.sizes().back() == op.width, "the weight takes {} inputs, but is given {}", op.width, x.sizes());
  ops::Dims sizes(x.sizes().first(op.windows.empty() ? x.rank() - 1 : 1));
  layer.images = op.windows.empty() ? x.numel() / op.width : x.size(0);
  for (const Window& window : op.windows) {
    const int dim = sizes.rank();
    WICK_TRY(add_result_size(ctx, window, false, x, dim, sizes));
    layer.axes[dim + 4 - x.rank()] = {x.size(dim),   sizes[dim],    window.size,
                                      window.stride, window.before, window.dilation};
  }
  View result(ScalarType::kFloat32, nullptr, sizes.push_back(op.groups * op.filters));
  if (!op.shape.empty()) WICK_TRY(ops::reshape_view(ctx, result, frame.integers(op.shape)));
  return frame.out().resize(result.sizes(), ctx.error);
}

Status read_results(Context& ctx, const NarrowLayer& op, const Frame& frame, quantized::Results& results) {
  results = {frame.out().data(), op.groups * op.filters, op.requantization};
  WICK_TRY(read_ending(ctx, op.ending, frame, results.epilogue));
  results.epilogue.residual.row_stride = results.stride;
  if (const Tensor* table = frame.optional(op.table)) {
    results.requantization.table = table->data<int32_t>();
    results.residual = reinterpret_cast<const int8_t*>(results.epilogue.residual.data);
    results.function = reinterpret_cast<const int8_t*>(frame.floats(op.function));
    results.sum = op.sum;
  }
  results.scales = frame.floats(op.scales);
  results.column_sums = frame.floats(op.column_sums);
  results.bias = frame.floats(op.bias);
  return Status::kOk;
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
  WICK_TRY(read_results(ctx, *this, frame, layer.results));
  if (frame.out().numel() == 0) return Status::kOk;
  if (decodes(*this) && layer.images >= kRowsWorthDecoding) return multiply_decoded(ctx, weights.in(frame), layer);

  const Tensor* encodings = frame.optional(rounded.encodings);
  layer.encodings = encodings != nullptr ? encodings->data<quantized::Encoding>() : &encoding;
  layer.encoding_step = encodings != nullptr && encodings->size(0) > 1 ? 1 : 0;
  if (const Tensor* blocks = frame.optional(rounded.blocks)) layer.blocks = blocks->data<quantized::RoundedBlock>();
  std::byte* scratch = nullptr;
  WICK_TRY(ctx.scratch(scratch, ctx.workers.count() * scratch_bytes(*this)));
  if (kernel != nullptr) {
    quantized::multiply(ctx.workers, *kernel, weights.in(frame), layer, scratch);
  } else if (is_winograd) {
    quantized::convolve_by_winograd(ctx.workers, frame[weights.codes].data(), layer, scratch);
  } else {
    quantized::convolve_depthwise(ctx.workers, frame[weights.codes].data<int16_t>(), layer, scratch);
  }
  return Status::kOk;
}

}  // namespace wick::cpu
