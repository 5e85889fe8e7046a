// Quantized graphs spell integer arithmetic in floats: dequantize, compute, quantize. This finds the integers again.
#include "optimizer/ir/codes.h"

#include <algorithm>

#include "optimizer/fuse/passes.h"
#include "optimizer/fuse/weights.h"
#include "optimizer/raise/writer.h"

namespace wick::optimizer {
namespace {

Operand* codes_like(Graph& graph, const Operand& floats) {
  Operand* codes = graph.tensor_like(floats);
  codes->dtype = ScalarType::kInt8;
  return codes;
}

const Dequantize* codes_under(const Operand* x) {
  return x->is_float() && !x->is_constant ? x->made_by<Dequantize>() : nullptr;
}

bool is_plain_maximum(const Node& node) {
  const auto* pool = node.as<Pool>();
  return pool != nullptr && pool->takes_maxima && pool->windows.size() == 2 && pool->x->rank() == 4 &&
         !pool->rounds_up && pool->x->numel() > 0 && pool->windows[0].dilation * pool->windows[1].dilation == 1;
}

Operand* pool_codes(Graph& graph, Node* node, Operand* codes) {
  const Ints order = {0, 2, 3, 1};
  const Writer writer(graph, node);
  const Operand& out = *node->out();
  const PoolCodes pool{writer.permute(codes, order), node->as<Pool>()->windows};
  Operand* pixels = graph.tensor_of(ScalarType::kInt8, arranged(out.shape, order), out.dynamic);
  return writer.permute(graph.insert(node, pool, {pixels})->out(), inverse_of(order), codes_like(graph, out));
}

// What only picks elements picks the same ones from their codes.
void dequantize_later(Graph& graph, Node* node) {
  const bool moves = node->as<Rearrange>() != nullptr && node->call.op != nullptr && node->outputs.size() == 1;
  const Dequantize* before = moves || is_plain_maximum(*node) ? codes_under(node->inputs[0]) : nullptr;
  if (before == nullptr || !same_layout(*before->codes, *codes_like(graph, *node->inputs[0]))) return;
  const Writer writer(graph, node);
  Operand* codes = moves ? writer.repeat(*node, before->codes, codes_like(graph, *node->out()))
                         : pool_codes(graph, node, before->codes);
  writer.repeat(*node->inputs[0]->producer, codes, node->out());
  graph.erase_if_unused(node);
}

// Gives the quantization that is then first.
Node* quantize_earlier(Graph& graph, Node* node) {
  for (int depth = 0; depth < kDeepestLook; ++depth) {
    Operand* x = node->as<Quantize>()->x;
    const auto* move = x->made_by<Rearrange>();
    if (move == nullptr || x->sole_user() == nullptr || x->producer->call.op == nullptr ||
        !(move->reshapes() || move->step.type == ViewStep::kArrange) ||
        !same_layout(*codes_like(graph, *x), *node->out())) {
      break;
    }
    const Writer writer(graph, node);
    Operand* codes = writer.repeat(*node, move->x, codes_like(graph, *move->x));
    writer.repeat(*x->producer, codes, node->out());
    graph.erase_if_unused(node);
    node = codes->producer;
  }
  return node;
}

// The nearest multiplier / 2^shift, with a multiplier of at most `bits` bits.
std::optional<std::pair<int32_t, int32_t>> fixed_point(double factor, int bits, int most_shift) {
  int exponent = 0;
  std::frexp(factor, &exponent);
  const int shift = std::min(bits - exponent, most_shift);
  if (!std::isfinite(factor) || shift < 1) return std::nullopt;
  const double most = std::ldexp(1, bits) - 1;
  return std::pair(static_cast<int32_t>(std::clamp(std::round(std::ldexp(factor, shift)), -most, most)), shift);
}

// What is quantized, from before any clamps.
struct Unclamped {
  explicit Unclamped(const Quantize& quantize)
      : x(quantize.x), scale(quantize.encoding.scale), output(codes_of(quantize)) {
    for (const Map* clamp; x->sole_user() != nullptr && (clamp = map_of(x, Function::kClamp)) != nullptr;
         x = clamp->a) {
      const auto within = [&](double bound) {
        return std::clamp(nearest_code(bound, quantize.encoding), output.low, output.high);
      };
      output = {output.zero_point, within(clamp->low), within(clamp->high)};
    }
  }

  Operand* x;
  double scale;
  int8::Output output;
};

Meaning sum_of(const Unclamped& result) {
  const Map* add = map_of(result.x, Function::kAdd);
  const Dequantize* a = add != nullptr ? codes_under(add->a) : nullptr;
  const Dequantize* b = add != nullptr ? codes_under(add->b) : nullptr;
  if (a == nullptr || b == nullptr || add->a->shape != add->b->shape || !a->codes->is_row_major() ||
      !b->codes->is_row_major()) {
    return {};
  }
  const auto larger = fixed_point(std::max(a->encoding.scale, b->encoding.scale) / result.scale, 15, 23);
  // With fewer bits, the multipliers' rounding would add up to more than a code.
  if (!larger || larger->second < 9) return {};
  const auto multiplier = [&](const Dequantize* term) {
    return static_cast<int16_t>(
        std::min(std::round(std::ldexp(term->encoding.scale / result.scale, larger->second)), double{INT16_MAX}));
  };
  return AddCodes{
      a->codes,
      b->codes,
      {a->encoding.zero_point, multiplier(a), b->encoding.zero_point, multiplier(b), larger->second, result.output}};
}

Meaning layer_of(Graph& graph, const Unclamped& result) {
  const auto* linear = result.x->made_by<Linear>();
  const auto* conv = result.x->made_by<Convolution>();
  if (linear != nullptr ? !is_fusable(*linear, *result.x) : conv == nullptr || conv->transposed) return {};
  Convolution layer =
      conv != nullptr ? *conv : Convolution{linear->x, linear->weight, linear->bias, {}, 1, false, true};
  const Dequantize* input = codes_under(layer.x);
  const auto weight =
      input != nullptr ? codes_of(graph, conv != nullptr ? Filter(*conv) : Filter(*linear)) : std::nullopt;
  if (!weight || !layer.factors.empty() || layer.x->numel() == 0 ||
      graph.materialize(weight->codes.tensor) == nullptr || (linear != nullptr && !input->codes->is_row_major())) {
    return {};
  }
  const auto bias = graph.floats(layer.bias, std::ssize(weight->scales), 0);
  if (!bias) return {};
  CodedLayer coded{.input_zero_point = input->encoding.zero_point, .output = result.output};
  for (size_t i = 0; i < bias->size(); ++i) {
    const double unit = double{input->encoding.scale} * weight->scales[i];
    const double code = std::nearbyint((*bias)[i] / unit);
    const auto factor = fixed_point(unit / result.scale, 31, int8::Scaling::kMaxShift);
    // The bias is rounded to a unit, which must be worth less than a code. And the sums need room.
    if (!factor || !(std::abs(unit) <= result.scale && std::abs(code) < (1 << 30))) return {};
    coded.scalings.push_back({static_cast<int32_t>(code), factor->first, factor->second});
  }
  Ints order = ascending(weight->codes.tensor->rank());
  if (weight->codes.inputs_first) order = {1, 0};
  layer.x = input->codes;
  layer.weight = rearranged_constant(graph, *weight->codes.tensor, order);
  layer.bias = nullptr;
  coded.layer = std::move(layer);
  return coded;
}

// Has the layer that makes `codes` for one user keep them within `bounds`. False if there is no such layer.
bool tighten(Graph& graph, Operand* codes, const int8::Output& bounds) {
  while (codes->sole_user() != nullptr && codes->made_by<Rearrange>() != nullptr)
    codes = codes->made_by<Rearrange>()->x;
  if (codes->sole_user() == nullptr || codes->made_by<CodedLayer>() == nullptr) return false;
  CodedLayer layer = *codes->made_by<CodedLayer>();
  for (int32_t* bound : {&layer.output.low, &layer.output.high}) *bound = std::clamp(*bound, bounds.low, bounds.high);
  graph.replace(codes->producer, std::move(layer));
  return true;
}

void clamp_codes(Graph& graph, Node* node, Operand* codes, const int8::Output& bounds, bool is_only_use) {
  const bool changes_none = bounds.low == INT8_MIN && bounds.high == INT8_MAX;
  if (changes_none || (is_only_use && tighten(graph, codes, bounds))) return graph.replace_uses(node->out(), codes);
  Operand* table = graph.constant(ScalarType::kInt8, {256}, [&](std::byte* bytes) {
    for (int i = 0; i < 256; ++i) bytes[i] = static_cast<std::byte>(std::clamp(i + INT8_MIN, bounds.low, bounds.high));
  });
  graph.replace(node, LookUpCodes{codes, table});
}

void fuse_before(Graph& graph, Node* node) {
  const Quantize& quantize = *node->as<Quantize>();
  const Unclamped result(quantize);
  const Dequantize* before = codes_under(result.x);
  if (before != nullptr && before->encoding.scale == quantize.encoding.scale &&
      before->encoding.zero_point == result.output.zero_point && same_layout(*before->codes, *node->out())) {
    return clamp_codes(graph, node, before->codes, result.output, result.x->sole_user() != nullptr);
  }
  if (result.x->sole_user() == nullptr) return;
  Meaning fused = layer_of(graph, result);
  if (!fused && node->out()->is_row_major()) fused = sum_of(result);
  if (fused && (node->out()->is_row_major() || result.x->made_by<Linear>() == nullptr))
    graph.replace(node, std::move(fused));
}

}  // namespace

void fuse_codes(Graph& graph) {
  for (Node* node : graph.nodes()) {
    if (node->erased || node->is_constant()) continue;
    node->as<Quantize>() != nullptr ? fuse_before(graph, quantize_earlier(graph, node)) : dequantize_later(graph, node);
  }
}

}  // namespace wick::optimizer
