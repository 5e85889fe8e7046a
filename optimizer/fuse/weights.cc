#include "optimizer/fuse/weights.h"

#include <algorithm>

namespace wick::optimizer {
namespace {

bool is_all_zero(Graph& graph, Operand* tensor) {
  const std::byte* bytes = graph.materialize(tensor);
  return bytes != nullptr &&
         std::all_of(bytes, bytes + tensor->nbytes(), [](std::byte b) { return b == std::byte{0}; });
}

std::optional<std::vector<float>> scales_of(Graph& graph, Operand* scales, Index count) {
  if (!scales->is_dense(ScalarType::kFloat64)) return graph.floats(scales, count, 0);
  const auto* wide = reinterpret_cast<const double*>(graph.materialize(scales));
  if (wide == nullptr || scales->numel() != count) return std::nullopt;
  return std::vector<float>(wide, wide + count);
}

bool only_moves(const Node& node) {
  const auto* view = node.as<Rearrange>();
  return view != nullptr && (view->reshapes() || view->step.type == ViewStep::kArrange);
}

}  // namespace

bool Filter::is_channels_last() const {
  return !inputs_first && tensor->view().move_dim(1, tensor->rank() - 1).is_row_major();
}

template <class T>
void write_channels_last(Workers workers, const Filter& filter, std::span<const T> factors, T* to) {
  View from = filter.tensor->view();
  while (from.rank() < 4) from.insert(2);
  if (filter.inputs_first) from.transpose(0, 1);
  const Index inputs = filter.group_inputs();
  const Index input_stride = from.stride(1);
  const Index count = from.size(2) * from.size(3) * inputs;
  workers.for_ranges(filter.outputs(), count, [&](Index begin, Index end, int /*worker*/) {
    T* next = to + begin * count;
    for (Index output = begin; output < end; ++output) {
      const T* weights =
          from.data<T>() + output % from.size(0) * from.stride(0) + output / from.size(0) * inputs * input_stride;
      const T factor = factors.empty() ? T{1} : factors[output];
      for (Index y = 0; y < from.size(2); ++y) {
        for (Index x = 0; x < from.size(3); ++x, next += inputs) {
          const T* tap = weights + y * from.stride(2) + x * from.stride(3);
          for (Index i = 0; i < inputs; ++i) next[i] = static_cast<T>(tap[i * input_stride] * factor);
        }
      }
    }
  });
}

template void write_channels_last(Workers, const Filter&, std::span<const float>, float*);
template void write_channels_last(Workers, const Filter&, std::span<const int8_t>, int8_t*);

std::optional<CodedFilter> codes_of(Graph& graph, const Filter& filter) {
  CodedFilter coded{filter};
  if (const auto* whole = filter.tensor->made_by<Dequantize>(); whole != nullptr && whole->encoding.zero_point == 0) {
    coded.codes.tensor = whole->codes;
    coded.scales.assign(filter.outputs(), whole->encoding.scale);
    return coded;
  }
  if (const Map* cast = map_of(filter.tensor, Function::kCast);
      cast != nullptr && cast->a->dtype == ScalarType::kInt8 && same_bounds(*cast->a, *filter.tensor)) {
    coded.codes.tensor = cast->a;
    coded.scales.assign(filter.outputs(), 1);
    return coded;
  }
  const auto* channels = filter.tensor->made_by<DequantizeChannels>();
  if (channels == nullptr || channels->dim != (filter.inputs_first ? 1 : 0) ||
      (channels->zero_points != nullptr && !is_all_zero(graph, channels->zero_points))) {
    return std::nullopt;
  }
  coded.codes.tensor = channels->codes;
  coded.scales = scales_of(graph, channels->scales, filter.outputs()).value_or(std::vector<float>());
  return !coded.scales.empty() ? std::optional(coded) : std::nullopt;
}

bool is_dequantized(const Operand& weight) {
  const Map* cast = map_of(&weight, Function::kCast);
  return weight.made_by<Dequantize>() != nullptr || weight.made_by<DequantizeChannels>() != nullptr ||
         (cast != nullptr && cast->a->dtype == ScalarType::kInt8);
}

std::optional<Encoding> encoding_before(const Operand* x) {
  for (int depth = 0; depth < kDeepestLook && x->producer != nullptr && only_moves(*x->producer); ++depth)
    x = x->producer->inputs[0];
  const auto* dequantize = x->made_by<Dequantize>();
  return dequantize != nullptr ? std::optional(dequantize->encoding) : std::nullopt;
}

std::optional<Encoding> encoding_after(const Operand* x) {
  const Node* user = x->sole_user();
  while (user != nullptr &&
         (only_moves(*user) || (user->as<Map>() != nullptr && map_of(user->out(), Function::kClamp) != nullptr)))
    user = user->out()->sole_user();
  const Quantize* quantize = user != nullptr ? user->as<Quantize>() : nullptr;
  return quantize != nullptr ? std::optional(quantize->encoding) : std::nullopt;
}

bool are_floats(std::initializer_list<const Operand*> tensors) {
  return std::all_of(tensors.begin(), tensors.end(), [](const Operand* x) { return x == nullptr || x->is_float(); });
}

bool is_fusable(const Linear& linear, const Operand& out) {
  const ScalarType dtype = linear.weight->dtype;
  return are_floats({linear.x, linear.bias, &out}) && (linear.x->rank() == 2 || linear.x->is_row_major()) &&
         out.is_row_major() && linear.weight->numel() > 0 && linear.x->bound(-1) == linear.inputs() &&
         (ScalarType::kFloat32 | ScalarType::kFloat16 | ScalarType::kBFloat16).has(dtype);
}

bool is_bias(const Operand& row, Index outputs) {
  return row.is_float() && !row.dynamic && row.rank() > 0 && row.rank() <= 2 && row.numel() == outputs &&
         row.bound(-1) == outputs;
}

}  // namespace wick::optimizer
