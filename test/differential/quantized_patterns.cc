#include <cmath>

#include "test/differential/patterns.h"

namespace wick::differential {
namespace {

struct Grid {
  // It spans the usual range of a graph's values.
  static Grid draw(Builder& b) {
    return {b.one_of({0.02, 0.03125, 0.047}), b.one_of({0, 0, -128, b.between(-40, 40)}), b.slips() ? -127 : -128};
  }

  Term quantize(Term x) const {
    return x.builder->op("quantized_decomposed::quantize_per_tensor.out", {x, scale, zero, least, 127, WICK_INT8},
                         WICK_INT8);
  }
  Term dequantize(Term codes) const {
    return codes.builder->op("quantized_decomposed::dequantize_per_tensor.out",
                             {codes, scale, zero, least, 127, WICK_INT8, kNone}, WICK_FLOAT32);
  }
  Term round_trip(Term x) const { return dequantize(quantize(x)); }

  double scale;
  int zero;
  int least;
};

// The first arguments of wick_quantized's operators.
std::vector<Argument> panels_for(Builder& b, const Sizes& sizes, int fan_in) {
  const bool has_nibbles = b.chance(0.5);
  const int unit = has_nibbles || b.chance(0.6) ? 32 : b.one_of({4, 4, 64});
  const int64_t depth = count_of(Sizes(sizes.begin() + 1, sizes.end())).bound();
  const int units = static_cast<int>((depth + unit - 1) / unit);
  const int panels = static_cast<int>((sizes[0].bound() + 15) / 16);
  const int steps = units * unit / (has_nibbles ? 8 : 4);
  const bool pads_with_zeros = !b.slips();
  const auto code = [&](int row, int least, int most) {
    return row >= depth && pads_with_zeros ? 0 : b.between(least, most);
  };
  std::vector<double> bytes;
  for (int i = 0; i < panels * steps * 64; ++i) {
    const int row = i / 64 % steps * (has_nibbles ? 8 : 4) + i % 4;
    const int first = has_nibbles ? code(row, -8, 7) + 8 : code(row, -128, 127);
    bytes.push_back(first + (has_nibbles ? 16 * (code(row + 4, -8, 7) + 8) : 0));
  }
  const Term codes = b.constant({panels, steps, 16, 4}, std::move(bytes), has_nibbles ? WICK_UINT8 : WICK_INT8);
  const Fill scale{Fill::kBell, 1.7 / (has_nibbles ? 7 : 127) / std::sqrt(fan_in + 0.1)};
  const int groups = b.chance(has_nibbles ? 0.8 : 0.3) ? units : 1;
  return {codes, b.constant({panels, groups, 16}, scale, b.one_of({WICK_FLOAT32, WICK_BFLOAT16})), sizes};
}

Term dequantized_weights(Builder& b, const Sizes& sizes, int axis, int fan_in) {
  if (!b.traits().spelling.delegates && b.chance(0.35))
    return b.op("wick_quantized::weight_v1.out", panels_for(b, sizes, fan_in), WICK_FLOAT32);
  const int most = b.chance(0.85) ? 127 : 7;
  const double scale = 1.7 / most / std::sqrt(fan_in + 0.1);
  const Term codes = b.constant(sizes, Fill{Fill::kCodes, static_cast<double>(most)}, WICK_INT8);
  if (b.chance(0.3)) return Grid{scale, b.slips() ? 3 : 0, -127}.dequantize(codes);
  if (b.slips()) axis = 1 - axis;
  const Term scales = b.constant({sizes[axis]}, Fill{Fill::kPositive, scale}, b.one_of({WICK_FLOAT32, WICK_FLOAT64}));
  const Term zeros = b.constant({sizes[axis]}, Fill{Fill::kCodes, b.slips() ? 3.0 : 0.0}, WICK_INT64);
  return b.op("quantized_decomposed::dequantize_per_channel.out",
              {codes, scales, b.chance(0.8) ? Argument(zeros) : kNone, axis, -most, most, WICK_INT8, kNone},
              WICK_FLOAT32);
}

std::optional<Term> any_bias(Builder& b, int outputs) {
  return b.chance(0.85) ? std::optional(b.weight({outputs})) : kNone;
}

Term quantized_linear(Term x) {
  Builder& b = *x.builder;
  const int outputs = b.wide();
  const Term matrix = dequantized_weights(b, {outputs, x.fixed_size(-1)}, 0, x.fixed_size(-1));
  return linear(x, matrix, any_bias(b, outputs));
}

Term quantized_layer(Term x) {
  Builder& b = *x.builder;
  if (count_of(x.sizes()).bound() > 5'000) throw Unfit();
  if (x.rank() < 3 || b.chance(x.rank() == 3 ? 0.6 : 0.15)) return quantized_linear(x);
  const Convolution layer = Convolution::draw(b, x.rank() - 2, x.fixed_size(1));
  const Term filter = dequantized_weights(b, layer.filter_sizes(), layer.transposed ? 1 : 0, layer.fan_in());
  return layer.apply(x, filter, any_bias(b, layer.outputs));
}

Term dynamic_round_trip(Term x) {
  if (count_of(x.sizes()).least() == 0) throw Unfit();  // Nothing to choose a scale from.
  Builder& b = *x.builder;
  if (!b.traits().spelling.delegates && b.chance(0.5)) {
    return b.chance(0.4) ? b.op("wick_quantized::round_blocks_v1.out", {x})
                         : b.op("wick_quantized::round_spans_v1.out", {x, b.between(1, x.rank())});
  }
  const std::vector<wick_dtype> dtypes = {WICK_FLOAT64, WICK_INT64};
  if (b.chance(0.7)) {
    const std::vector<Term> grid = b.op_with_results("quantized_decomposed::choose_qparams.Tensor_out",
                                                     {x, -128, 127, 0x1p-12, WICK_INT8}, dtypes);
    const Term codes = b.op("quantized_decomposed::quantize_per_tensor.Tensor_out",
                            {x, grid[0], grid[1], -128, 127, WICK_INT8}, WICK_INT8);
    return b.op("quantized_decomposed::dequantize_per_tensor.Tensor_out",
                {codes, grid[0], grid[1], -128, 127, WICK_INT8, kNone}, WICK_FLOAT32);
  }
  const std::vector<Term> grid =
      b.op_with_results("quantized_decomposed::choose_qparams_per_token_asymmetric.out", {x, WICK_INT8}, dtypes);
  const Term codes =
      b.op("quantized_decomposed::quantize_per_token.out", {x, grid[0], grid[1], -128, 127, WICK_INT8}, WICK_INT8);
  return b.op("quantized_decomposed::dequantize_per_token.out",
              {codes, grid[0], grid[1], -128, 127, WICK_INT8, WICK_FLOAT32}, WICK_FLOAT32);
}

}  // namespace

Term static_quantization(Builder& b) {
  Grid grid = Grid::draw(b);
  Term x = grid.round_trip(b.pick(b.one_of({2, 4}), 4));
  for (int count = b.between(1, 3); count > 0; --count) {
    const int form = b.below(10);
    if (form < 6) {
      x = quantized_layer(x);
      if (b.chance(0.5)) x = b.chance(0.8) ? apply("relu", x) : activate(x);
    } else if (form < 8) {
      const Term other = Grid::draw(b).round_trip(partner_of(x));
      x = b.chance(0.6) ? x + other : b.chance(0.5) ? x * other : x - other;
    } else {
      x = b.one_of({pool, movement, movement, reduction, elementwise, upsampling})(b);
    }
    if (form < 8 || b.chance(0.3)) grid = Grid::draw(b);
    const Term codes = grid.quantize(x);
    x = (b.slips() ? Grid::draw(b) : grid).dequantize(codes);
  }
  return x;
}

Term dynamic_quantization(Builder& b) {
  const Term x = dynamic_round_trip(b.pick(2, 4));
  const Term first = quantized_layer(x);
  if (b.chance(0.3)) quantized_layer(x);  // It shares the codes, and comes between the first and its tail.
  return with_tail(first);
}

Term quantized_weights(Builder& b) {
  const Term x = b.pick(1, 4);
  if (b.chance(0.7)) return with_tail(quantized_layer(x));
  const int outputs = b.wide();
  if (!b.traits().spelling.delegates && b.chance(0.3)) {
    std::vector<Argument> arguments = panels_for(b, {outputs, b.wide()}, 1);
    arguments.emplace_back(
        b.input({b.small(), b.varying(5)}, {Fill::kBelow, static_cast<double>(outputs)}, WICK_INT64));
    return with_tail(b.op("wick_quantized::embedding_v1.out", arguments, WICK_FLOAT32));
  }
  const Term codes = cast(b.constant({outputs, x.fixed_size(-1)}, Fill{Fill::kCodes, 127}, WICK_INT8), x.dtype());
  const Term scales = b.constant({outputs}, Fill{Fill::kPositive, 0.003});
  if (b.chance(0.5)) return with_tail(linear(x, codes, kNone) * scales);
  const Term matrix = codes * unsqueeze(scales, 1);
  return with_tail(linear(x, matrix, any_bias(b, outputs)));
}

}  // namespace wick::differential
