// What lies between quantized layers: conversions, sums and pools.
#include "optimizer/ir/codes.h"

#include "backends/cpu/lowering.h"
#include "backends/cpu/windows.h"
#include "kernels/quantized/results.h"

namespace wick::cpu {
namespace {

// Calls `body` on ranges of the elements of `x`, once the result has its shape.
Status map_elements(Context& ctx, const Tensor& x, Tensor& out, FunctionRef<void(Index first, Index count)> body) {
  constexpr Index kPiece = 256;
  WICK_TRY(out.resize(ops::Dims(x.sizes()), ctx.error));
  ctx.workers.for_ranges(divide_up(x.numel(), kPiece), kPiece / 2, [&](Index begin, Index end, int) {
    body(begin * kPiece, std::min(end * kPiece, x.numel()) - begin * kPiece);
  });
  return Status::kOk;
}

struct Encode {
  Status run(Context& ctx, const Frame& frame) const {
    return map_elements(ctx, frame[x], frame.out(), [&](Index first, Index count) {
      quantized::encode(frame.floats(x) + first, inverse, output, frame.out().data<int8_t>() + first, count);
    });
  }

  Input x;
  float inverse;
  int8::Output output;
  WICK_OPERATOR("wick::quantize", x)
};

struct DecodeCodes {
  Status run(Context& ctx, const Frame& frame) const {
    return map_elements(ctx, frame[codes], frame.out(), [&](Index first, Index count) {
      quantized::decode(frame[codes].data<int8_t>() + first, encoding, frame.out().data<float>() + first, count);
    });
  }

  Input codes;
  quantized::Encoding encoding;
  WICK_OPERATOR("wick::dequantize", codes)
};

struct FusedSum {
  Status run(Context& ctx, const Frame& frame) const {
    const Tensor& a = frame[op.a];
    const Tensor& b = frame[op.b];
    WICK_CHECK(ctx, ops::same_shape(a.sizes(), b.sizes()), "the shapes {} and {} differ", a.sizes(), b.sizes());
    return map_elements(ctx, a, frame.out(), [&](Index first, Index count) {
      quantized::add_codes(op.sum, a.data<int8_t>() + first, b.data<int8_t>() + first,
                           frame.out().data<int8_t>() + first, count);
    });
  }

  AddCodes op;
  WICK_OPERATOR("wick::add_codes", op)
};

struct FusedCodePool {
  void reserve(Needs& needs, const Frame& frame) const {
    const Index channels = frame[op.x].size(3);
    needs.kept<int32_t>(op.scaling ? quantized::Requantization::words(channels) : 0);
    needs.scratch_per_worker<int32_t>(channels + quantized::kSpareColumns);
  }

  Status run(Context& ctx, const Frame& frame) const {
    const Tensor& x = frame[op.x];
    const Index channels = x.size(3);
    ops::Dims shape{x.size(0)};
    int8::Axis axes[2];
    for (const int d : {0, 1}) {
      const Window& w = op.windows[d];
      WICK_TRY(add_result_size(ctx, w, false, x, 1 + d, shape));
      axes[d] = {x.size(1 + d), shape[1 + d], w.size, w.stride, w.dilation, w.before};
    }
    WICK_TRY(frame.out().resize(shape.push_back(channels), ctx.error));
    quantized::Results results{frame.out().data(), channels, {.columns = channels, .output = op.output}};
    int32_t* table = nullptr;
    PerWorker<int32_t> sums;
    WICK_TRY(ctx.kept(table, op.scaling ? quantized::Requantization::words(channels) : 0));
    WICK_TRY(ctx.scratch_per_worker(sums, channels + quantized::kSpareColumns));
    results.requantization.table = table;
    for (Index i = 0; i < channels && op.scaling; ++i)
      results.requantization.shifts_left = quantized::Requantization::write(*op.scaling, i, channels, table);

    const Index line = axes[1].input * channels;
    const Index cost = axes[1].output * std::min<Index>(channels / 8 * axes[0].kernel, 1 << 14);
    ctx.workers.for_ranges(x.size(0) * axes[0].output, cost, [&](Index begin, Index end, int worker) {
      for (Index row = begin; row < end; ++row) {
        const int8::Taps down = axes[0].taps(row % axes[0].output);
        const int8_t* top = x.data<int8_t>() + (row / axes[0].output * axes[0].input + down.position) * line;
        for (Index column = 0, result = row * axes[1].output; column < axes[1].output; ++column, ++result) {
          const int8::Taps across = axes[1].taps(column);
          const quantized::Patch patch{
              top + across.position * channels, down.count, across.count, axes[0].dilation * line,
              axes[1].dilation * channels,      channels};
          if (!op.scaling) {
            quantized::max_of_patch(patch, frame.out().data<int8_t>() + result * channels);
            continue;
          }
          quantized::sum_of_patch(patch, op.input_zero_point, sums[worker]);
          quantized::write_results(results, {reinterpret_cast<std::byte*>(sums[worker]), 0, 1, result, 0, channels});
        }
      }
    });
    return Status::kOk;
  }

  PoolCodes op;
  WICK_OPERATOR("wick::pool_codes", op)
};

bool lie_alike(const Operand& a, const Operand& b) { return a.order() == b.order(); }

}  // namespace

void lower_codes(Graph& graph, Node* node) {
  if (const auto* quantize = node->as<Quantize>(); quantize != nullptr && lie_alike(*quantize->x, *node->out())) {
    lower(graph, node, Encode{quantize->x, quantize->inverse, codes_of(*quantize)});
  } else if (const auto* op = node->as<Dequantize>(); op != nullptr && lie_alike(*op->codes, *node->out())) {
    lower(graph, node, DecodeCodes{op->codes, {op->encoding.scale, op->encoding.zero_point}});
  } else if (const auto* add = node->as<AddCodes>()) {
    lower(graph, node, FusedSum{*add});
  } else if (const auto* pool = node->as<PoolCodes>()) {
    lower(graph, node, FusedCodePool{*pool});
  }
}

}  // namespace wick::cpu
