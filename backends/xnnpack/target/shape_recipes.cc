// Recipes for operators that name dimensions, which have other numbers in the order that a region keeps.
#include <algorithm>

#include "backends/xnnpack/target/recipes.h"

namespace wick::optimizer {
namespace {

bool is_fixed(const Operand& tensor) {
  return std::all_of(tensor.shape.begin(), tensor.shape.end(), [](const Extent& extent) { return extent.size(); });
}

// Moves nothing: the same value is the result in another order.
Recipe permutation_recipe(const Rearrange& view, const Operand* out) {
  return [places = inverse_of(view.step.sources), x = view.x, out](RegionBuilder& builder) {
    const Order order = builder.order_of(x);
    builder.define(out, builder.read(x, order), arranged(places, order));
  };
}

Recipe reshape_recipe(Operand* x, const Operand* out) {
  const Sizes sizes = reshape_sizes(*out);
  if (sizes.empty() || x->numel() != out->numel()) return nullptr;
  return [=](RegionBuilder& builder) {
    const Id id = builder.add({.op = Op::kReshape, .inputs = {builder.read(x, ascending(x->rank()))}, .dims = sizes});
    builder.define(out, id, ascending(out->rank()));
  };
}

Recipe slice_recipe(const Rearrange& view, const Operand* out) {
  const ViewStep& step = view.step;
  const std::optional<int64_t> start = step.start != nullptr ? step.start->integer() : 0;
  if (!start || step.step != 1 || !is_fixed(*view.x) || !is_fixed(*out)) return nullptr;
  const Index size = view.x->bound(step.dim);
  Sizes before(out->rank(), 0);
  before[step.dim] = std::clamp<int64_t>(*start < 0 ? *start + size : *start, 0, size);
  return [before, x = view.x, out](RegionBuilder& builder) {
    const Order order = builder.order_of(x);
    const Id id = builder.add({.op = Op::kSlice,
                               .inputs = {builder.read(x, order)},
                               .dims = arranged(out->bounds(), order),
                               .before = arranged(before, order)});
    builder.define(out, id, order);
  };
}

Recipe view_recipe(const Rearrange& view, const Operand* out) {
  if (view.permutes()) return permutation_recipe(view, out);
  if (view.step.type == ViewStep::kSlice) return slice_recipe(view, out);
  Ints kept = view.step.sources;
  std::erase(kept, -1);
  const bool only_regroups = view.step.type == ViewStep::kArrange && std::is_sorted(kept.begin(), kept.end());
  return view.reshapes() || only_regroups ? reshape_recipe(view.x, out) : nullptr;
}

Recipe mean_recipe(const Reduce& reduce, const Operand* out) {
  return [dims = reduce.dims, keeps = reduce.keeps_dims, x = reduce.x, out](RegionBuilder& builder) {
    const Order order = builder.order_of(x);
    xnnpack::Node mean{.op = Op::kMean, .inputs = {builder.read(x, order)}, .keep_dims = keeps};
    Order rest;
    for (int place = 0; place < x->rank(); ++place) {
      const auto reduced = std::lower_bound(dims.begin(), dims.end(), order[place]);
      if (reduced != dims.end() && *reduced == order[place]) {
        mean.dims.push_back(place);
      } else {
        rest.push_back(order[place] - (reduced - dims.begin()));
      }
    }
    builder.define(out, builder.add(std::move(mean)), keeps ? order : rest);
  };
}

Recipe pad_recipe(const Pad& pad, const Operand* out) {
  const auto margins = pad.margins();
  if (!margins) return nullptr;
  return [margins = *margins, value = static_cast<float>(pad.value), x = pad.x, out](RegionBuilder& builder) {
    const Order order = builder.order_of(x);
    const Id id = builder.add({.op = Op::kPad,
                               .inputs = {builder.read(x, order)},
                               .parameter = value,
                               .before = arranged(margins.first, order),
                               .after = arranged(margins.second, order)});
    builder.define(out, id, order);
  };
}

Recipe concatenation_recipe(const Concatenate& join, const Operand* out) {
  if (!std::all_of(join.parts.begin(), join.parts.end(), is_float_tensor)) return nullptr;
  return [parts = join.parts, dim = join.dim, out](RegionBuilder& builder) {
    const auto made = std::find_if(parts.begin(), parts.end(), [&](const Operand* part) {
      return builder.order_of(part) != part->order() || builder.is_made_here(part);
    });
    const Order order = builder.order_of(made != parts.end() ? *made : parts.front());
    xnnpack::Node joined{.op = Op::kConcatenate, .dims = {static_cast<Index>(inverse_of(order)[dim])}};
    for (Operand* part : parts) joined.inputs.push_back(builder.read(part, order));
    builder.define(out, builder.add(std::move(joined)), order);
  };
}

}  // namespace

Sizes reshape_sizes(const Operand& out) {
  Sizes sizes = out.bounds();
  for (int d = 0; d < out.rank(); ++d) {
    if (!out.extent(d).size()) sizes[d] = 0;
  }
  return std::count(sizes.begin(), sizes.end(), 0) <= 1 ? sizes : Sizes();
}

Recipe shape_recipe(const Node& node) {
  const Operand* out = node.out();
  if (!is_float_tensor(out)) return nullptr;
  if (const auto* join = node.as<Concatenate>()) return concatenation_recipe(*join, out);
  if (node.inputs.empty() || !is_float_tensor(node.inputs[0]) || node.inputs[0]->is_constant) return nullptr;
  if (const auto* view = node.as<Rearrange>()) return view_recipe(*view, out);
  if (const auto* pad = node.as<Pad>()) return pad_recipe(*pad, out);
  const auto* reduce = node.as<Reduce>();
  return reduce != nullptr && reduce->type == Reduce::kMean ? mean_recipe(*reduce, out) : nullptr;
}

}  // namespace wick::optimizer
