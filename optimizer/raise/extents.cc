// Works out which axes of a dynamic result are fixed, and which have the size of an operand's.
#include <algorithm>

#include "optimizer/ir/codes.h"
#include "optimizer/raise/spelling.h"

namespace wick::optimizer {
namespace {

using Known = std::vector<std::optional<Extent>>;

Known all_of(const Operand& tensor) { return {tensor.shape.begin(), tensor.shape.end()}; }

std::optional<Extent> fixed(std::optional<int64_t> size) {
  return size >= 0 && size <= INT32_MAX ? std::optional(Extent::fixed(static_cast<Index>(*size))) : std::nullopt;
}

std::optional<Extent> extent_of(const Operand& size) { return size.integer() ? fixed(size.integer()) : size.as_extent; }

// Of an axis on which both operands must agree.
Extent better(const Extent& a, const Extent& b) { return b.size() ? b : a; }

Known broadcast(const Node& node) {
  Known known(node.out()->rank(), Extent::fixed(1));
  for (const Operand* input : node.inputs) {
    if (input->rank() > node.out()->rank()) return {};
    for (int back = 1; back <= input->rank(); ++back) {
      const Extent& given = input->extent(-back);
      std::optional<Extent>& extent = known.end()[-back];
      if (given.is(1) || extent == given || (extent && extent->size() && !extent->is(1))) continue;
      // Of two that vary, either may be 1 in some call.
      extent = given.size() || (extent && extent->is(1)) ? std::optional(given) : std::nullopt;
    }
  }
  return known;
}

// The size that a reshape infers, if what varies on its two sides cancels, or all but one extent does.
std::optional<Extent> inferred(const Operand& x, const Known& known) {
  Extents left;
  double share = 1;
  for (const Extent& extent : x.shape) {
    extent.size() ? void(share *= static_cast<double>(extent.bound())) : left.push_back(extent);
  }
  for (const std::optional<Extent>& extent : known) {
    const auto same = std::find(left.begin(), left.end(), extent);
    if (extent && !extent->size() && same == left.end()) return std::nullopt;
    if (extent) extent->size() ? void(share /= static_cast<double>(extent->bound())) : void(left.erase(same));
  }
  if (left.empty() && share <= INT32_MAX && share == std::floor(share)) return fixed(static_cast<int64_t>(share));
  return left.size() == 1 && share == 1 ? std::optional(left[0]) : std::nullopt;
}

std::optional<Extent> sliced(const Extent& whole, const ViewStep& step) {
  const std::optional<int64_t> start = step.start != nullptr ? step.start->integer() : 0;
  const std::optional<int64_t> end = step.end != nullptr ? step.end->integer() : INT64_MAX;
  if (start == 0 && end >= whole.bound() && step.step == 1) return whole;
  if (!start || !end || !whole.size()) return std::nullopt;
  const auto place = [size = whole.bound()](int64_t at) {
    return std::clamp<int64_t>(at < 0 ? at + size : at, 0, size);
  };
  return fixed(place(*end) > place(*start) ? (place(*end) - place(*start) - 1) / step.step + 1 : 0);
}

Known rearranged(const Operand& x, const ViewStep& step) {
  Known known = step.type == ViewStep::kSlice || step.type == ViewStep::kSelect ? all_of(x) : Known();
  for (const int64_t source : step.sources) known.emplace_back(source < 0 ? Extent::fixed(1) : x.shape[source]);
  for (const Operand* size : step.sizes) known.push_back(extent_of(*size));
  if (step.type == ViewStep::kSlice) known[step.dim] = sliced(x.extent(step.dim), step);
  if (step.type == ViewStep::kSelect) known.erase(known.begin() + step.dim);
  for (int back = 1; step.type == ViewStep::kExpand && back <= x.rank(); ++back) {
    if (step.sizes.end()[-back]->integer() == -1) known.end()[-back] = x.extent(-back);
  }
  if (step.type == ViewStep::kReshape && std::count(known.begin(), known.end(), std::nullopt) == 1)
    *std::find(known.begin(), known.end(), std::nullopt) = inferred(x, known);
  return known;
}

Known slid(const Operand& x, int first, const std::vector<Window>& windows, bool transposed, bool rounds_up) {
  Known known = all_of(x);
  for (const Window& window : windows) {
    const Extent pixels = x.extent(first);
    const bool keeps_size = window.stride == 1 && window.before + window.after == window.reach() - 1 + window.extra;
    known[first++] = !pixels.size() ? keeps_size ? std::optional(pixels) : std::nullopt
                     : transposed   ? fixed(window.spread(pixels.bound()))
                                    : fixed(window.count(pixels.bound(), rounds_up));
  }
  return known;
}

Known joined(const Concatenate& join) {
  Known known = all_of(*join.parts[0]);
  int64_t total = 0;
  for (const Operand* part : join.parts) {
    for (int d = 0; d < part->rank(); ++d) known[d] = better(known[d].value_or(part->extent(d)), part->extent(d));
    total = total >= 0 && part->extent(join.dim).size() ? total + part->bound(join.dim) : -1;
  }
  known[join.dim] = fixed(total);
  return known;
}

Known extents_of(const Node& node) {
  if (node.as<Map>() != nullptr) return broadcast(node);
  if (const auto* op = node.as<Rearrange>()) return rearranged(*op->x, op->step);
  if (const auto* op = node.as<Concatenate>()) return joined(*op);
  if (const auto* op = node.as<Pool>())
    return slid(*op->x, op->x->rank() - static_cast<int>(op->windows.size()), op->windows, false, op->rounds_up);
  if (node.as<Softmax>() != nullptr || node.as<Quantize>() != nullptr || node.as<Dequantize>() != nullptr ||
      node.as<Round>() != nullptr || node.as<AddCodes>() != nullptr || node.as<LookUpCodes>() != nullptr)
    return all_of(*node.inputs[0]);
  if (const auto* op = node.as<MultiplyCodes>()) return all_of(*op->a);
  if (const auto* op = node.as<PoolCodes>()) return slid(*op->x, 1, op->windows, false, false);

  Known known;
  const auto* coded = node.as<CodedLayer>();
  if (const auto* conv = coded != nullptr ? &coded->layer : node.as<Convolution>()) {
    known = slid(*conv->x, conv->channels_last ? 1 : 2, conv->windows, conv->transposed, false);
    (conv->channels_last ? known.back() : known[1]) = fixed(conv->outputs());
  } else if (const auto* product = node.as<Product>()) {
    (known = all_of(*product->a)).back() = product->b->extent(-1);
  } else if (const auto* linear = node.as<Linear>()) {
    (known = all_of(*linear->x)).back() = fixed(linear->outputs());
  } else if (const auto* resize = node.as<Resize>()) {
    known = {resize->x->extent(0), resize->x->extent(1), fixed(node.out()->bound(2)), fixed(node.out()->bound(3))};
  } else if (const auto* reduce = node.as<Reduce>()) {
    known = all_of(*reduce->x);
    for (auto dim = reduce->dims.rbegin(); dim != reduce->dims.rend(); ++dim)
      reduce->keeps_dims ? void(known[*dim] = fixed(1)) : void(known.erase(known.begin() + *dim));
  } else if (const auto* pad = node.as<Pad>()) {
    known = all_of(*pad->x);
    for (int d = 0; d < pad->x->rank(); ++d) {
      const bool is_known = pad->before[d]->integer() && pad->after[d]->integer() && pad->x->extent(d).size();
      if (pad->before[d]->integer() != 0 || pad->after[d]->integer() != 0)
        known[d] = is_known ? fixed(node.out()->bound(d)) : std::nullopt;
    }
  } else if (const auto* fill = node.as<Fill>()) {
    if (fill->like != nullptr) return all_of(*fill->like);
    for (const Operand* size : fill->sizes) known.push_back(extent_of(*size));
  }
  return known;
}

}  // namespace

void learn_extents(Operand& tensor, const Known& known) {
  if (!tensor.dynamic || known.size() != tensor.shape.size()) return;
  for (size_t d = 0; d < known.size(); ++d) {
    const std::optional<Extent>& extent = known[d];
    const Index bound = tensor.shape[d].bound();
    if (extent && extent->size().value_or(bound) == bound) tensor.shape[d] = extent->with_bound(bound);
  }
}

void infer_extents(const Node& node) { learn_extents(*node.out(), extents_of(node)); }

}  // namespace wick::optimizer
