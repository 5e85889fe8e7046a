#include "backends/cpu/rounding.h"

#include <algorithm>
#include <numeric>

namespace wick::cpu {
namespace {

using quantized::Interval;
using quantized::kBlockDepth;

// Threads share a longer span.
constexpr Index kLongSpan = 1 << 16;

Interval joined(Interval a, Interval b) {
  return {std::min(a.low, b.low), std::isnan(b.high) ? b.high : std::max(a.high, b.high)};
}

// Its results are the codes, their encodings and their blocks.
struct RoundToCodes {
  void reserve(Needs& needs, const Frame& /*frame*/) const { needs.scratch<Interval>(needs.workers()); }

  void write_rows(const Frame& frame, Index first, Index count, quantized::Encoding encoding) const {
    const float* x = frame.floats(round.x) + first * width;
    int8_t* codes = frame.out().data<int8_t>() + first * padded;
    auto* blocks = frame.out(2).data<quantized::RoundedBlock>() + (has_blocks ? first * (padded / kBlockDepth) : 0);
    const int8::Output output{encoding.zero_point, INT8_MIN, INT8_MAX};
    if (!has_blocks) return quantized::encode(x, 1 / encoding.scale, output, codes, count * width);
    for (; count > 0; --count, x += width, codes += padded, blocks += padded / kBlockDepth) {
      if (round.dims == 0) {
        quantized::round_blocks(x, width, codes, blocks);
        continue;
      }
      quantized::encode(x, 1 / encoding.scale, output, codes, width);
      std::fill(codes + width, codes + padded, 0);
      quantized::describe_blocks(codes, encoding.scale, blocks, padded / kBlockDepth);
    }
  }

  // `parts` has room for each of the workers.
  quantized::Encoding round_span(Workers workers, const Frame& frame, Index first, Index rows, Interval* parts) const {
    std::fill_n(parts, workers.count(), Interval{});
    workers.for_ranges(rows, width / 4, [&](Index begin, Index end, int worker) {
      const float* x = frame.floats(round.x) + (first + begin) * width;
      parts[worker] = joined(parts[worker], quantized::interval_of(x, (end - begin) * width));
    });
    const Interval all = std::accumulate(parts, parts + workers.count(), Interval{}, joined);
    const quantized::Encoding encoding = quantized::encoding_between(all.low, all.high, round.least_scale);
    workers.for_ranges(rows, width / 4,
                       [&](Index begin, Index end, int) { write_rows(frame, first + begin, end - begin, encoding); });
    return encoding;
  }

  Status run(Context& ctx, const Frame& frame) const {
    const Tensor& x = frame[round.x];
    WICK_CHECK(ctx, x.sizes().back() == width, "the weight takes {} inputs, but is given {}", width, x.sizes());
    const Index rows = x.numel() / width;
    Index spans = round.dims == 0 ? 0 : 1;
    for (const Index size : x.sizes().first(x.rank() - round.dims)) spans *= size;
    WICK_TRY(frame.out().resize(ops::Dims(x.sizes().first(x.rank() - 1)).push_back(padded), ctx.error));
    WICK_TRY(frame.out(1).resize(ops::Dims{spans, 2}, ctx.error));
    Interval* parts = nullptr;
    WICK_TRY(ctx.scratch(parts, ctx.workers.count()));
    auto* encodings = frame.out(1).data<quantized::Encoding>();
    const Index span_rows = spans > 0 ? rows / spans : 0;
    if (round.dims == 0) {
      ctx.workers.for_ranges(rows, width,
                             [&](Index begin, Index end, int) { write_rows(frame, begin, end - begin, {}); });
    } else if (span_rows * width >= kLongSpan) {
      for (Index i = 0; i < spans; ++i) encodings[i] = round_span(ctx.workers, frame, i * span_rows, span_rows, parts);
    } else {
      ctx.workers.for_ranges(spans, span_rows * width, [&](Index begin, Index end, int) {
        Interval own{};
        for (Index i = begin; i < end; ++i) encodings[i] = round_span({}, frame, i * span_rows, span_rows, &own);
      });
    }
    return Status::kOk;
  }

  Round round;
  bool has_blocks;
  Index width, padded;
  WICK_OPERATOR("wick::round_to_codes", round)
};

}  // namespace

Operand* insert_rounding(Graph& graph, Node* next, const Round& round, bool needs_blocks, Rounded& rounded) {
  const Operand& x = *round.x;
  const Index width = x.bound(-1);
  const Index padded = needs_blocks ? round_up(width, kBlockDepth) : width;
  Extents shape = x.shape;
  shape.back() = Extent::fixed(padded);
  Index spans = round.dims == 0 ? 0 : 1;
  for (int d = 0; d < x.rank() - round.dims; ++d) spans *= x.bound(d);
  Operand* codes = graph.tensor_of(ScalarType::kInt8, shape, x.dynamic);
  Operand* encodings = graph.tensor(ScalarType::kInt32, {spans, 2}, x.dynamic);
  Operand* blocks = graph.tensor(ScalarType::kInt32, {needs_blocks ? codes->numel() / kBlockDepth : 0, 2});
  insert_fused(graph, next, RoundToCodes{round, needs_blocks, width, padded}, {codes, encodings, blocks});
  rounded = {round.dims > 0 ? encodings : nullptr, needs_blocks ? blocks : nullptr};
  return codes;
}

}  // namespace wick::cpu
