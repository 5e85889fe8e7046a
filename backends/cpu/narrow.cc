#include "backends/cpu/narrow.h"

#include <algorithm>

#include "backends/cpu/channels_last.h"
#include "backends/cpu/lowering.h"
#include "backends/cpu/rounding.h"
#include "kernels/quantized/winograd.h"
#include "kernels/simd/dispatch.h"
#include "optimizer/fuse/weights.h"
#include "optimizer/ir/codes.h"
#include "optimizer/raise/writer.h"

namespace wick::cpu {
namespace {

using quantized::Activations;
using quantized::Format;
using quantized::kSpareColumns;

// A longer sum of codes could pass 32 bits.
constexpr Index kLongestSum = 1 << 16;
// Transformed filters are eight times as large, and each is read for a dozen tiles. The first layers gain most.
constexpr Index kMostWinogradBytes = Index{8} << 20;
constexpr int64_t kFewestWinogradTiles = 24;

const quantized::Kernel* find_kernel(Activations activations, Format format) {
  return quantized::find_kernel(activations, format, quantized::processor_features());
}

bool is_depthwise(const optimizer::Convolution& layer, const StoredWeight& weight) {
  return layer.groups > 1 && weight.shape[0] == layer.groups && weight.shape[1] == 1;
}

// The rounding that gave `x`, if each of a layer's sums has only one of its scales, or whole blocks.
const Round* rounding_of(const optimizer::Convolution& layer) {
  const Operand& x = *layer.x;
  const auto* round = x.made_by<Round>();
  if (!layer.windows.empty()) return round != nullptr && round->dims >= x.rank() - 1 ? round : nullptr;
  const auto* view = x.made_by<Rearrange>();
  if (view != nullptr && view->reshapes() && view->x->rank() > 0 && view->x->extent(-1) == x.extent(-1))
    round = view->x->made_by<Round>();
  const bool fits = round != nullptr && (round->dims <= 1 || round->dims == round->x->rank());
  return fits && round->x->is_row_major() && round->x->extent(-1).size() ? round : nullptr;
}

Operand* padded_constant(Graph& graph, std::vector<float> values) {
  values.resize(values.size() + kSpareColumns);
  return graph.constant(values, {std::ssize(values)});
}

Operand* int_constant(Graph& graph, const std::vector<int32_t>& values) {
  return graph.constant(ScalarType::kInt32, {std::ssize(values)}, [&](std::byte* bytes) {
    std::copy(values.begin(), values.end(), reinterpret_cast<int32_t*>(bytes));
  });
}

// The zero point, and whatever the kernel adds to the codes, go into the bias.
void requantize(Graph& graph, const CodedLayer& coded, const std::vector<int32_t>& sums, NarrowLayer& op) {
  const Index columns = std::ssize(coded.scalings);
  const int32_t zero = coded.input_zero_point + (op.kernel != nullptr ? op.kernel->code_offset : 0);
  std::vector<int32_t> table(quantized::Requantization::words(columns));
  op.encoding.zero_point = coded.input_zero_point;
  op.requantization = {.columns = columns, .output = coded.output};
  for (Index i = 0; i < columns; ++i) {
    int8::Scaling scaling = coded.scalings[i];
    scaling.bias = static_cast<int32_t>(scaling.bias - int64_t{zero} * sums[i]);
    op.requantization.shifts_left |= quantized::Requantization::write(scaling, i, columns, table.data());
  }
  op.table = int_constant(graph, table);
}

Node* take_ending_of_codes(Node* node, NarrowLayer& op) {
  Node* user = node->out()->sole_user();
  if (const LookUpCodes* function = user != nullptr ? user->as<LookUpCodes>() : nullptr) {
    op.function = function->table;
    node = std::exchange(user, user->out()->sole_user());
  }
  const AddCodes* add = user != nullptr ? user->as<AddCodes>() : nullptr;
  if (add == nullptr || add->a == add->b || add->a->shape != add->b->shape) return node;
  op.sum = add->sum;
  op.ending.residual = add->a == node->out() ? add->b : add->a;
  if (add->a != node->out()) {
    std::swap(op.sum.a_zero_point, op.sum.b_zero_point);
    std::swap(op.sum.a_multiplier, op.sum.b_multiplier);
  }
  return user;
}

Node* take_ending(Node* node, bool are_pixels, NarrowLayer& op) {
  Tail tail(node);
  if (op.windows.empty()) op.shape = tail.take_reshapes();
  // Where a reshape has changed the rows, no dimension is the channels.
  const bool keeps_rows = op.shape.empty() || tail.last()->out()->extent(-1).is(op.filters);
  op.ending = tail.take_ending(!keeps_rows  ? -kMaxRank - 1
                               : are_pixels ? -1
                                            : 1 - node->out()->rank(),
                               [&](const Operand& addend, const Operand& result) {
                                 return addend.shape == result.shape && (!op.windows.empty() || addend.is_row_major());
                               });
  return tail.last();
}

}  // namespace

bool NarrowLowering::choose_for_codes(Plan& plan, bool may_pack) const {
  const optimizer::Convolution& layer = plan.layer;
  const StoredWeight& weight = plan.weight;
  const bool is_linear = layer.windows.empty();
  const Format format = weight.has_nibbles() ? Format::kInt4 : Format::kInt8;
  const bool has_plain_sums = !weight.has_nibbles() && !weight.has_groups();
  plan.round = rounding_of(layer);
  const bool has_blocks = plan.round != nullptr && plan.round->dims == 0;
  if (plan.round == nullptr) plan.dequantize = layer.x->made_by<Dequantize>();
  if (plan.dequantize != nullptr && is_linear && !plan.dequantize->codes->is_row_major()) plan.dequantize = nullptr;
  const bool has_codes = layer.x->dtype == ScalarType::kInt8 || plan.round != nullptr || plan.dequantize != nullptr;

  if (has_codes && has_plain_sums && !has_blocks) {
    plan.packs_for_rows = may_pack && (!is_linear || layer.x->numel() > kFewRows * weight.shape[1]);
    if (!is_depthwise(layer, weight))
      plan.kernel = find_kernel(Activations::kCodes, plan.packs_for_rows ? Format::kInt8ByEights : Format::kInt8);
    return true;
  }
  plan.dequantize = nullptr;
  if (!has_blocks && format == Format::kInt8) plan.round = nullptr;
  plan.kernel = find_kernel(plan.round != nullptr ? Activations::kBlocks : Activations::kFloats, format);
  return is_linear && (!weight.has_groups() || is_ready(weight, 1));
}

std::optional<NarrowLowering::Plan> NarrowLowering::plan_for_floats(const optimizer::Convolution& layer,
                                                                    bool inputs_first) const {
  const Format format = options_.precision == Precision::kFloat16 ? Format::kFloat16 : Format::kBFloat16;
  // Each group should fill its panel.
  if (options_.precision == Precision::kFloat32 || !layer.weight->is_constant ||
      layer.weight->bound(inputs_first ? 1 : 0) / layer.groups < quantized::kPanelColumns) {
    return std::nullopt;
  }
  const quantized::Kernel* kernel = find_kernel(Activations::kFloats, format);
  if (kernel == nullptr || graph_.materialize(layer.weight) == nullptr) return std::nullopt;
  Operand* weight =
      inputs_first ? rearranged_constant(graph_, *layer.weight, {1, 0}) : static_cast<Operand*>(layer.weight);
  return Plan{layer, {.shape = weight->bounds(), .elements = weight, .scales = layer.factors}, kernel};
}

std::optional<NarrowLowering::Plan> NarrowLowering::plan_for(const Node& node, bool may_pack) const {
  if (const auto* coded = node.as<CodedLayer>()) {
    Plan plan{coded->layer, {coded->layer.weight->bounds(), coded->layer.weight}};
    return choose_for_codes(plan, may_pack) ? std::optional(std::move(plan)) : std::nullopt;
  }
  const auto* linear = node.as<Linear>();
  const auto* conv = node.as<optimizer::Convolution>();
  if (linear != nullptr ? !is_fusable(*linear, *node.out()) || !linear->x->is_row_major() : conv == nullptr) return {};
  const optimizer::Convolution layer =
      conv != nullptr ? *conv : optimizer::Convolution{linear->x, linear->weight, linear->bias, {}, 1, false, true};
  const bool inputs_first = linear != nullptr && !linear->outputs_first;
  const Index inputs = linear != nullptr ? linear->inputs() : layer.groups * layer.group_inputs();
  if (layer.transposed || !are_floats({layer.x, layer.weight, layer.bias, node.out()}) || layer.x->numel() == 0 ||
      layer.x->bound(layer.channels_last ? -1 : 1) != inputs || (layer.bias != nullptr && !layer.bias->is_constant) ||
      layer.weight->numel() / layer.weight->bound(inputs_first ? 1 : 0) > kLongestSum) {
    return std::nullopt;
  }
  if (layer.weight->made_by<Decode>() == nullptr && !is_dequantized(*layer.weight))
    return plan_for_floats(layer, inputs_first);
  std::optional<StoredWeight> weight = StoredWeight::of_codes(graph_, layer, inputs_first);
  if (!weight || !(options_.takes_dequantized || weight->panels)) return std::nullopt;
  Plan plan{layer, std::move(*weight)};
  for (size_t i = 0; i < layer.factors.size() && !plan.weight.has_groups(); ++i)
    plan.weight.scales[i] *= layer.factors[i];
  return choose_for_codes(plan, may_pack) ? std::optional(std::move(plan)) : std::nullopt;
}

bool NarrowLowering::suits_winograd(const Plan& plan, const Operand& out) const {
  const auto is_plain = [](const Window& w) { return w.size == 3 && w.stride == 1 && w.dilation == 1; };
  const std::vector<Window>& windows = plan.layer.windows;
  const Sizes& shape = plan.weight.shape;
  if (!options_.uses_winograd || simd_level() < SimdLevel::kAvx2 || plan.layer.groups > 1 || windows.size() != 2 ||
      !std::all_of(windows.begin(), windows.end(), is_plain) ||
      std::min(shape[0], shape[1]) < quantized::kPanelColumns) {
    return false;
  }
  const int height = plan.layer.channels_last ? 1 : 2;
  const int64_t tiles = int64_t{out.bound(0)} * divide_up(out.bound(height), 4) * divide_up(out.bound(height + 1), 4);
  return tiles >= kFewestWinogradTiles && 10 * tiles <= out.numel() / shape[0] &&
         winograd_bytes_ + quantized::winograd_weight_bytes(shape[1], shape[0]) <= kMostWinogradBytes;
}

// Whether the weights suit Winograd's method or kInt8InParts shows only in their codes.
std::vector<int32_t> NarrowLowering::pack(const Plan& plan, const Operand& out, NarrowLayer& op) {
  std::vector<int32_t> sums;
  if (plan.kernel == nullptr) {
    op.weights.codes = pack_depthwise(graph_, plan.weight, sums);
    return sums;
  }
  const bool lacks_dots = plan.packs_for_rows && plan.kernel->needs == 0;
  if (lacks_dots && suits_winograd(plan, out)) op.weights.codes = pack_for_winograd(graph_, plan.weight, sums);
  if (op.weights.codes != nullptr) {
    winograd_bytes_ += op.weights.codes->nbytes();
    op.is_winograd = true;
    op.kernel = nullptr;
    return sums;
  }
  const quantized::Kernel* in_parts = lacks_dots ? find_kernel(Activations::kCodes, Format::kInt8InParts) : nullptr;
  const auto parts = in_parts != nullptr ? pack_in_parts(graph_, *in_parts, plan.weight, op.groups) : std::nullopt;
  if (parts) op.kernel = in_parts;
  op.weights = parts ? *parts : pack_for(graph_, *op.kernel, plan.weight, op.groups);
  const bool has_zero_points =
      op.kernel->activations == Activations::kCodes || (plan.round != nullptr && plan.round->dims > 0);
  return has_zero_points ? sum_columns(graph_, *op.kernel, op.weights, op.groups, op.filters) : std::vector<int32_t>();
}

// The codes are made where the rounded floats were, and so before every layer that shares them. A layer's own call
// stands where its ending did, which may be after the next layer.
void NarrowLowering::round_input(const Plan& plan, NarrowLayer& op) {
  const Operand& floats = *plan.layer.x;
  const bool needs_blocks = op.kernel != nullptr && op.kernel->activations == Activations::kBlocks;
  const Form form = needs_blocks ? Form::kBlocks : plan.layer.channels_last ? Form::kRows : Form::kPixels;
  auto& [codes, rounded] = rounded_[{&floats, form}];
  if (codes == nullptr) {
    const Writer writer(graph_, floats.producer);
    Round round = *plan.round;
    if (floats.made_by<Round>() == nullptr)
      round.x = writer.repeat(*floats.producer, round.x, graph_.tensor_like(floats));
    if (round.dims > 1) round.dims += floats.rank() - plan.round->x->rank();
    if (!op.windows.empty())
      round.x = writer.permute(round.x, (plan.layer.channels_last ? ascending : channels_to_back)(floats.rank()));
    codes = insert_rounding(graph_, floats.producer, round, needs_blocks, rounded);
  }
  op.x = codes;
  op.rounded = rounded;
  op.width = codes->bound(-1);
  if (needs_blocks) op.channels = op.width;
}

Node* NarrowLowering::lower(Node* node, bool may_pack) {
  const std::optional<Plan> planned = plan_for(*node, may_pack);
  if (!planned) return nullptr;
  const auto& [layer, weight, kernel, round, dequantize, packs_for_rows] = *planned;
  const Index outputs = weight.shape[0];
  const std::optional<std::vector<float>> bias = graph_.floats(layer.bias, outputs, 0);
  if (!bias) return nullptr;
  NarrowLayer op{.kernel = kernel,
                 .windows = layer.windows,
                 .groups = layer.groups,
                 .channels = weight.shape[1],
                 .filters = outputs / layer.groups,
                 .x = dequantize != nullptr ? dequantize->codes : layer.x,
                 .width = layer.groups * weight.shape[1]};
  if (round != nullptr) op.x = nullptr;  // round_input() gives it, in the right layout.

  const bool has_integer_sums = kernel == nullptr || kernel->activations == Activations::kCodes;
  const std::vector<int32_t> sums = pack(*planned, *node->out(), op);

  Node* last = nullptr;
  if (const auto* coded = node->as<CodedLayer>()) {
    requantize(graph_, *coded, sums, op);
    last = take_ending_of_codes(node, op);
  } else {
    if (dequantize != nullptr) op.encoding = {dequantize->encoding.scale, dequantize->encoding.zero_point};
    if (has_integer_sums) op.scales = padded_constant(graph_, weight.scales);
    if (!sums.empty()) op.column_sums = int_constant(graph_, sums);
    op.bias = padded_constant(graph_, *bias);
    last = take_ending(node, layer.channels_last, op);
  }
  report_engine(graph_, *node,
                op.is_winograd                ? "cpu, quantized, Winograd"
                : weight.elements->is_float() ? "cpu, 16 bits"
                                              : "cpu, quantized");

  const auto insert = [&](Operand* result) {
    if (planned->round != nullptr) round_input(*planned, op);
    insert_fused(graph_, last, op, {result});
  };
  if (!layer.windows.empty())
    return lower_on_pixels(graph_, last, layer.channels_last, {&op.x, &op.ending.residual}, insert);
  Operand* out = last->out();
  insert(out);
  graph_.erase_if_unused(last);
  return out->producer;
}

}  // namespace wick::cpu
