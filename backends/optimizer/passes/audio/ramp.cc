#include "backends/optimizer/passes/audio/ramp.h"

#include <algorithm>
#include <limits>

#include "backends/optimizer/passes/audio/frames.h"

namespace wick::optimizer {
namespace {

constexpr int64_t kLargest = std::numeric_limits<int32_t>::max();

// Real chains have half a dozen steps. The limit keeps a hostile one from taking the stack or exponential time.
constexpr int kDeepest = 10;

bool in_range(int64_t number) { return number >= 0 && number <= kLargest; }

bool in_range(const Ramp& ramp) {
  int64_t largest = ramp.offset;
  for (const Ramp::Axis& axis : ramp.axes) {
    if (!in_range(largest) || !in_range(axis.step)) return false;
    largest += (axis.size - 1) * axis.step;
  }
  return in_range(largest);
}

// Whether, broadcast together, all the dimensions that vary in `outer` come before those that vary in `inner`.
bool varies_further_out(const Operand& outer, const Operand& inner) {
  const auto varies = [](Index size) { return size != 1; };
  const auto outer_unit_tail = std::find_if(outer.sizes.rbegin(), outer.sizes.rend(), varies) - outer.sizes.rbegin();
  const auto inner_tail = inner.sizes.end() - std::find_if(inner.sizes.begin(), inner.sizes.end(), varies);
  return outer.numel() == 1 || outer_unit_tail >= inner_tail;
}

std::optional<Ramp> describe(Graph& graph, Operand* operand, int depth);

std::optional<Ramp> unfolded(Graph& graph, const Node& node, int depth) {
  const std::optional<Ramp> source = describe(graph, node.argument(0), depth);
  const int64_t length = node.argument(2)->integer().value_or(0);
  const int64_t hop = node.argument(3)->integer().value_or(0);
  if (!source || source->axes.size() != 1 || node.argument(0)->rank() != 1) return std::nullopt;
  const Ramp::Axis whole = source->axes[0];
  if (length < 2 || length > whole.size || hop < 1 || hop > whole.size - length) return std::nullopt;
  const auto count = static_cast<Index>((whole.size - length) / hop + 1);
  return Ramp{source->offset,
              {{count, whole.step * hop, whole.end}, {static_cast<Index>(length), whole.step, nullptr}}};
}

std::optional<Ramp> combined(Graph& graph, const Node& node, bool multiplies, int depth) {
  std::optional<Ramp> outer = describe(graph, node.argument(0), depth);
  std::optional<Ramp> inner = outer ? describe(graph, node.argument(1), depth) : std::nullopt;
  if (!inner) return std::nullopt;
  if (multiplies) {
    if (outer->axes.empty()) std::swap(outer, inner);
    if (!inner->axes.empty()) return std::nullopt;
    outer->offset *= inner->offset;
    for (Ramp::Axis& axis : outer->axes) axis.step *= inner->offset;
    return outer;
  }
  if (!varies_further_out(*node.argument(0), *node.argument(1))) {
    if (!varies_further_out(*node.argument(1), *node.argument(0))) return std::nullopt;
    std::swap(outer, inner);
  }
  outer->offset += inner->offset;
  outer->axes.insert(outer->axes.end(), inner->axes.begin(), inner->axes.end());
  return outer;
}

std::optional<Ramp> describe_tensor(Graph& graph, Operand* tensor, int depth) {
  if (!tensor->is_dense(ScalarType::kInt32) && !tensor->is_dense(ScalarType::kInt64)) return std::nullopt;
  if (tensor->numel() == 1) {
    const std::optional<Scalar> value = graph.uniform_value(tensor);
    return value ? std::optional(Ramp{value->to<int64_t>()}) : std::nullopt;
  }
  const Node* node = tensor->producer;
  if (node == nullptr || tensor->numel() == 0) return std::nullopt;
  if (const std::optional<Arange> range = arange_of(*tensor)) {
    return Ramp{range->start,
                {{tensor->numel(), 1, tensor->dynamic ? range->end : nullptr, tensor->dynamic && range->start == 0}}};
  }
  if (node->is_reshape() || node->is("aten::unsqueeze_copy.out") || is_index_cast(node)) {
    return describe(graph, node->argument(0), depth);
  }
  if (node->is("aten::unfold_copy.out")) return unfolded(graph, *node, depth);
  const bool multiplies = node->is("aten::mul.out") || node->is("aten::mul.Scalar_out");
  const bool adds =
      (node->is("aten::add.out") || node->is("aten::add.Scalar_out")) && node->argument(2)->integer() == 1;
  return multiplies || adds ? combined(graph, *node, multiplies, depth) : std::nullopt;
}

std::optional<Ramp> describe(Graph& graph, Operand* operand, int depth) {
  if (depth == kDeepest) return std::nullopt;
  const std::optional<Ramp> ramp =
      operand->integer() ? Ramp{*operand->integer()} : describe_tensor(graph, operand, depth + 1);
  return ramp && in_range(*ramp) ? ramp : std::nullopt;
}

}  // namespace

std::optional<Ramp> ramp_of(Graph& graph, Operand* tensor) { return describe(graph, tensor, 0); }

}  // namespace wick::optimizer
