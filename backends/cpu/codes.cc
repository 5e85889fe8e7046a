// What lies between quantized layers: conversions, sums, products, tables and pools.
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

struct FusedFunction {
  Status run(Context& ctx, const Frame& frame) const {
    return map_elements(ctx, frame[op.x], frame.out(), [&](Index first, Index count) {
      quantized::look_up_codes(frame[op.table].data<int8_t>(), frame[op.x].data<int8_t>() + first,
                               frame.out().data<int8_t>() + first, count);
    });
  }

  LookUpCodes op;
  WICK_OPERATOR("wick::look_up_codes", op)
};

// Turns runs of sums into codes, all with one scaling.
class EvenScaling {
 public:
  static constexpr Index kLongestRun = 512;
  using Sums = std::array<int32_t, kLongestRun + quantized::kSpareColumns>;

  EvenScaling(const int8::Scaling& scaling, const int8::Output& output)
      : table_(quantized::Requantization::words(kLongestRun)),
        requantization_{.columns = kLongestRun, .output = output} {
    for (Index i = 0; i < kLongestRun; ++i)
      requantization_.shifts_left = quantized::Requantization::write(scaling, i, kLongestRun, table_.data());
  }

  void write(const Sums& sums, int8_t* out, Index count) const {
    quantized::Results results{out, count, requantization_};
    results.requantization.table = table_.data();
    quantized::write_results(results, {reinterpret_cast<const std::byte*>(sums.data()), 0, 1, 0, 0, count});
  }

 private:
  std::vector<int32_t> table_;
  quantized::Requantization requantization_;
};

struct FusedProduct {
  Status run(Context& ctx, const Frame& frame) const {
    const Tensor& a = frame[op.a];
    const Tensor& b = frame[op.b];
    const Index row = repeats_rows ? a.sizes().back() : a.numel();
    WICK_CHECK(ctx, b.numel() == (repeats_rows ? a.size(0) : 1) * row, "the shapes {} and {} do not fit", a.sizes(),
               b.sizes());
    return map_elements(ctx, a, frame.out(), [&](Index first, Index count) {
      const Index image = repeats_rows ? a.numel() / a.size(0) : row;
      EvenScaling::Sums sums{};
      for (const Index end = first + count; first < end; first += count) {
        count = std::min(end - first, EvenScaling::kLongestRun);
        for (Index done = 0, length = 0; done < count; done += length) {
          const Index at = first + done;
          length = std::min(count - done, row - at % row);
          quantized::multiply_codes(a.data<int8_t>() + at, op.product.a_zero_point,
                                    b.data<int8_t>() + at / image * row + at % row, op.product.b_zero_point,
                                    sums.data() + done, length);
        }
        scaling.write(sums, frame.out().data<int8_t>() + first, count);
      }
    });
  }

  MultiplyCodes op;
  bool repeats_rows = op.a->shape != op.b->shape;
  EvenScaling scaling{op.product.scaling, op.product.output};
  WICK_OPERATOR("wick::multiply_codes", op)
};

struct FusedCodePool {
  void pool(quantized::Patch patch, int8_t* out) const {
    if (!scaling) return quantized::max_of_patch(patch, out);
    EvenScaling::Sums sums{};
    for (Index left = patch.channels; left > 0;
         left -= patch.channels, patch.corner += patch.channels, out += patch.channels) {
      patch.channels = std::min(left, EvenScaling::kLongestRun);
      quantized::sum_of_patch(patch, op.input_zero_point, sums.data());
      scaling->write(sums, out, patch.channels);
    }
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

    const Index line = axes[1].input * channels;
    const Index cost = axes[1].output * std::min<Index>(channels / 8 * axes[0].kernel, 1 << 14);
    ctx.workers.for_ranges(x.size(0) * axes[0].output, cost, [&](Index begin, Index end, int) {
      for (Index row = begin; row < end; ++row) {
        const int8::Taps down = axes[0].taps(row % axes[0].output);
        const int8_t* top = x.data<int8_t>() + (row / axes[0].output * axes[0].input + down.position) * line;
        for (Index column = 0, result = row * axes[1].output; column < axes[1].output; ++column, ++result) {
          const int8::Taps across = axes[1].taps(column);
          const quantized::Patch patch{
              top + across.position * channels, down.count, across.count, axes[0].dilation * line,
              axes[1].dilation * channels,      channels};
          pool(patch, frame.out().data<int8_t>() + result * channels);
        }
      }
    });
    return Status::kOk;
  }

  PoolCodes op;
  std::optional<EvenScaling> scaling = op.scaling ? std::optional(EvenScaling(*op.scaling, op.output)) : std::nullopt;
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
  } else if (const auto* function = node->as<LookUpCodes>()) {
    lower(graph, node, FusedFunction{*function});
  } else if (const auto* product = node->as<MultiplyCodes>()) {
    lower(graph, node, FusedProduct{*product});
  } else if (const auto* pool = node->as<PoolCodes>()) {
    lower(graph, node, FusedCodePool{*pool});
  }
}

}  // namespace wick::cpu
