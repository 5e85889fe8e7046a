#include "optimizer/fuse/ramp.h"

#include <algorithm>
#include <limits>

#include "optimizer/fuse/frames.h"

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
  const auto varies = [](const Extent& extent) { return extent.bound() != 1; };
  const auto outer_unit_tail = std::find_if(outer.shape.rbegin(), outer.shape.rend(), varies) - outer.shape.rbegin();
  const auto inner_tail = inner.shape.end() - std::find_if(inner.shape.begin(), inner.shape.end(), varies);
  return outer.numel() == 1 || outer_unit_tail >= inner_tail;
}

std::optional<Ramp> describe(Graph& graph, Operand* operand, int depth);

std::optional<Ramp> unfolded(Graph& graph, const Unfold& unfold, int depth) {
  const auto [x, length, hop] = unfold;
  const std::optional<Ramp> source = describe(graph, x, depth);
  if (!source || source->axes.size() != 1 || x->rank() != 1) return std::nullopt;
  const Ramp::Axis whole = source->axes[0];
  if (length < 2 || length > whole.size || hop < 1 || hop > whole.size - length) return std::nullopt;
  const auto count = static_cast<Index>((whole.size - length) / hop + 1);
  return Ramp{source->offset,
              {{count, whole.step * hop, whole.end}, {static_cast<Index>(length), whole.step, nullptr}}};
}

std::optional<Ramp> combined(Graph& graph, const Map& map, int depth) {
  std::optional<Ramp> outer = describe(graph, map.a, depth);
  std::optional<Ramp> inner = outer ? describe(graph, map.b, depth) : std::nullopt;
  if (!inner) return std::nullopt;
  if (map.function == Function::kMultiply) {
    if (outer->axes.empty()) std::swap(outer, inner);
    if (!inner->axes.empty()) return std::nullopt;
    outer->offset *= inner->offset;
    for (Ramp::Axis& axis : outer->axes) axis.step *= inner->offset;
    return outer;
  }
  if (!varies_further_out(*map.a, *map.b)) {
    if (!varies_further_out(*map.b, *map.a)) return std::nullopt;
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
  if (tensor->numel() == 0) return std::nullopt;
  tensor = before_index_casts(tensor);
  if (const auto* range = tensor->made_by<Arange>()) {
    return Ramp{range->start,
                {{tensor->numel(), 1, tensor->dynamic ? range->end : nullptr, tensor->dynamic && range->start == 0}}};
  }
  if (const auto* view = tensor->made_by<Rearrange>()) {
    const bool keeps_order = view->reshapes() || (view->step.type == ViewStep::kArrange && view->x->rank() == 1);
    return keeps_order ? describe(graph, view->x, depth) : std::nullopt;
  }
  if (const auto* unfold = tensor->made_by<Unfold>()) return unfolded(graph, *unfold, depth);
  const Map* map = tensor->made_by<Map>();
  const bool combines = map != nullptr && (map->function == Function::kMultiply || map->function == Function::kAdd);
  return combines ? combined(graph, *map, depth) : std::nullopt;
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
