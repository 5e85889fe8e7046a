#include "optimizer/raise/conversions.h"

#include <algorithm>
#include <cstring>

#include "kernels/quantized/weights.h"
#include "optimizer/ir/codes.h"
#include "optimizer/raise/records.h"

namespace wick::optimizer {
namespace {

using quantized::kPanelColumns;
using xnnpack::Op;
using xnnpack::Type;

constexpr int64_t kLowestCode = INT8_MIN;
constexpr int64_t kHighestCode = INT8_MAX;

Operand* constant_over(Graph& graph, const xnnpack::Blob& blob, ScalarType dtype, Index count) {
  Operand* constant = graph.tensor(dtype, {count});
  constant->is_constant = true;
  constant->data = blob.data();
  constant->owner = blob.owner();
  return constant;
}

// XNNPACK has a row of nibbles for each output. Eight of them become the four bytes of a step.
void repack_nibbles(const uint8_t* row, Index count, Index depth, std::byte* column) {
  for (Index first = 0; first < depth; first += 8, column += 4 * kPanelColumns) {
    const auto nibble = [&](Index at) { return at < count ? row[at / 2] >> (at % 2 * 4) & 15 : 8; };
    for (Index i = 0; i < 4; ++i) column[i] = static_cast<std::byte>(nibble(first + i) | nibble(first + 4 + i) << 4);
  }
}

}  // namespace

bool has_integer_form(const xnnpack::Graph& source, const xnnpack::Node& node) {
  const Type result = source.operands[node.output].type;
  const auto holds_codes = [&](Id id) {
    return source.operands[id].type == Type::kInt8 && !source.operands[id].is_constant;
  };
  if (xnnpack::has_filter(node.op)) {
    const auto is_constant = [&](Id id) { return source.operands[id].is_constant; };
    const Type filter = source.input(node, 1).type;
    const bool has_bytes =
        filter == Type::kChannelInt8 || (filter == Type::kInt8 && source.input(node, 1).zero_point == 0);
    return std::all_of(node.inputs.begin() + 1, node.inputs.end(), is_constant) && !is_constant(node.inputs[0]) &&
           (has_bytes || (filter >= Type::kChannelInt4 && node.op == Op::kLinear && !node.transposed));
  }
  if (node.op == Op::kConvert) return result != Type::kDynamicInt8;
  const bool moves = node.op == Op::kCopy || node.op == Op::kReshape || node.op == Op::kTranspose;
  return (moves || node.op == Op::kAdd || node.op == Op::kClamp) &&
         std::all_of(node.inputs.begin(), node.inputs.end(), holds_codes);
}

Operand* Conversions::floats_like(const Operand& other) const {
  return graph_.tensor_of(ScalarType::kFloat32, other.shape, other.dynamic);
}

Operand* Conversions::read_bias() const {
  const auto sums = given(2).data.as<int32_t>();
  std::vector<float> bias(xnnpack::element_count(given(2).dims));
  for (size_t i = 0; i < bias.size(); ++i) {
    const float scale = given(1).type == Type::kInt8 ? given(1).scale : given(1).scales.as<float>()[i];
    bias[i] = static_cast<float>(sums[i] * (double{given(0).scale} * scale));
  }
  return graph_.constant(bias, {std::ssize(bias)});
}

Operand* Conversions::read_nibbles() const {
  const xnnpack::Operand& filter = given(1);
  const Index outputs = filter.dims[0];
  const Index inputs = filter.dims[1];
  const Index row_bytes = divide_up(inputs, 2);
  const Index panels = divide_up(outputs, kPanelColumns);
  const Index depth = round_up(inputs, quantized::kBlockDepth);
  const Operand* stored = constant_over(graph_, filter.data, ScalarType::kUInt8, outputs * row_bytes);
  const auto pack = [&](std::byte* bytes) {
    graph_.workers().for_ranges(panels * kPanelColumns, depth, [&](Index begin, Index end, int /*worker*/) {
      for (Index i = begin; i < end; ++i) {
        repack_nibbles(filter.data.as<uint8_t>().data() + std::min(i, outputs - 1) * row_bytes,
                       i < outputs ? inputs : 0, depth,
                       bytes + i / kPanelColumns * depth * kPanelColumns / 2 + i % kPanelColumns * 4);
      }
    });
  };
  Operand* codes = graph_.packed(*stored, "nibbles by " + std::to_string(inputs), ScalarType::kUInt8,
                                 {panels, depth / 8, kPanelColumns, 4}, pack);

  const bool has_groups = filter.type == Type::kGroupInt4;
  const Index groups = has_groups ? inputs / filter.group_size : 1;
  const ScalarType dtype = has_groups ? ScalarType::kBFloat16 : ScalarType::kFloat32;
  const Index size = element_size(dtype);
  Operand* scales = graph_.constant(dtype, {panels, groups, kPanelColumns}, [&](std::byte* bytes) {
    std::fill_n(bytes, panels * groups * kPanelColumns * size, std::byte{0});
    for (Index i = 0; i < outputs; ++i) {
      for (Index group = 0; group < groups; ++group) {
        std::memcpy(bytes + ((i / kPanelColumns * groups + group) * kPanelColumns + i % kPanelColumns) * size,
                    filter.scales.data() + (i * groups + group) * size, size);
      }
    }
  });
  return unpacking_.writer().call(
      wickop_decode_weight, {codes, scales, Ints{outputs, inputs}, graph_.tensor(ScalarType::kFloat32, filter.dims)});
}

Operand* Conversions::read_floats(size_t input) const {
  const xnnpack::Operand& operand = given(input);
  const Writer writer = unpacking_.writer();
  if (operand.type == Type::kInt32) return read_bias();
  if (operand.type >= Type::kChannelInt4) return read_nibbles();
  if (operand.type == Type::kDynamicInt8) {
    const std::vector<xnnpack::Node>& nodes = unpacking_.source().nodes;
    const auto makes_it = [&](const xnnpack::Node& node) { return node.output == node_.inputs[input]; };
    Operand* x = unpacking_.read(std::find_if(nodes.begin(), nodes.end(), makes_it)->inputs[0]);
    return writer.call(wickop_round_spans, {x, int64_t{operand.row_dims}, floats_like(*x)});
  }

  Operand* x = unpacking_.read(node_.inputs[input]);
  const bool is_image_filter = input == 1 && xnnpack::is_convolution(node_.op);
  if (is_image_filter)
    x = rearranged_constant(graph_, *x, node_.op == Op::kDepthwise ? Ints{3, 0, 1, 2} : Ints{0, 3, 1, 2});
  if (operand.type == Type::kFloat32) return x;
  if (operand.type == Type::kInt8) {
    return writer.call(wickop_dequantize_per_tensor,
                       {x, double{operand.scale}, int64_t{operand.zero_point}, kLowestCode, kHighestCode,
                        ScalarType::kInt8, std::nullopt, floats_like(*x)});
  }
  Operand* scales = constant_over(graph_, operand.scales, ScalarType::kFloat32, operand.dims[operand.channel_dim]);
  return writer.call(wickop_dequantize_per_channel,
                     {x, scales, std::nullopt, int64_t{is_image_filter ? 0 : operand.channel_dim}, kLowestCode,
                      kHighestCode, ScalarType::kInt8, std::nullopt, floats_like(*x)});
}

void Conversions::write_floats(FunctionRef<void(Operand*)> write) const {
  const xnnpack::Operand& result = unpacking_.source().operands[node_.output];
  Operand* out = unpacking_.result(node_.output);
  if (result.type == Type::kFloat32) return write(out);
  Operand* floats = floats_like(*out);
  write(floats);
  unpacking_.writer().call(wickop_quantize_per_tensor, {floats, double{result.scale}, int64_t{result.zero_point},
                                                        kLowestCode, kHighestCode, ScalarType::kInt8, out});
}

}  // namespace wick::optimizer
