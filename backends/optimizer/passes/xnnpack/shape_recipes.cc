// Recipes for operators that name dimensions, which have other numbers in the order that a region keeps.
#include <algorithm>

#include "backends/optimizer/passes/general/copies.h"
#include "backends/optimizer/passes/xnnpack/recipes.h"
#include "backends/optimizer/passes/xnnpack/windows.h"

namespace wick::optimizer {
namespace {

std::optional<int> dim_of(std::optional<int64_t> dim, int rank) {
  if (!dim || *dim < -rank || *dim >= rank) return std::nullopt;
  return static_cast<int>(*dim < 0 ? *dim + rank : *dim);
}

// Moves nothing: the same value is the result in another order.
Recipe permutation_recipe(const Node& node) {
  std::optional<Ints> sources = permutation_of(node);
  const bool changes_dim_order = node.is("dim_order_ops::_to_dim_order_copy.out") || node.is("aten::clone.out") ||
                                 node.is("dim_order_ops::_clone_dim_order.out");
  if (changes_dim_order && node.argument(0)->sizes == node.out()->sizes) sources = ascending(node.out()->rank());
  if (!sources) return nullptr;
  return [places = inverse_of(*sources), x = node.argument(0), out = node.out()](RegionBuilder& builder) {
    const Order order = builder.order_of(x);
    builder.define(out, builder.read(x, order), arranged(places, order));
  };
}

Recipe reshape_recipe(const Node& node) {
  if (!node.is_reshape() && !node.is("aten::view_copy.out")) return nullptr;
  Sizes sizes = node.out()->sizes;
  const std::vector<Operand*>& given = node.argument(1)->items;
  if (given.size() != sizes.size() || node.argument(0)->numel() != node.out()->numel()) return nullptr;
  for (size_t dim = 0; dim < sizes.size() && node.out()->dynamic; ++dim) {
    if (given[dim]->integer() != sizes[dim]) sizes[dim] = 0;
  }
  if (std::count(sizes.begin(), sizes.end(), 0) > 1) return nullptr;
  return [sizes, x = node.argument(0), out = node.out()](RegionBuilder& builder) {
    const Id id = builder.add({.op = Op::kReshape, .inputs = {builder.read(x, ascending(x->rank()))}, .dims = sizes});
    builder.define(out, id, ascending(out->rank()));
  };
}

Recipe mean_recipe(const Node& node) {
  if (!node.is("aten::mean.out")) return nullptr;
  const int rank = node.argument(0)->rank();
  const Ints dims = node.argument(1)->integers().value_or(Ints());
  std::vector<bool> is_reduced(rank);
  for (const int64_t given : dims) {
    const std::optional<int> dim = dim_of(given, rank);
    if (!dim || is_reduced[*dim]) return nullptr;
    is_reduced[*dim] = true;
  }
  const bool keeps = node.argument(2)->integer() == 1;
  if (dims.empty() || node.out()->rank() != (keeps ? rank : rank - std::ssize(dims))) return nullptr;
  return [=, x = node.argument(0), out = node.out()](RegionBuilder& builder) {
    const Order order = builder.order_of(x);
    xnnpack::Node mean{.op = Op::kMean, .inputs = {builder.read(x, order)}, .keep_dims = keeps};
    Order rest;
    for (int place = 0; place < rank; ++place) {
      const int64_t dim = order[place];
      if (is_reduced[dim]) {
        mean.dims.push_back(place);
      } else {
        rest.push_back(std::count(is_reduced.begin(), is_reduced.begin() + dim, false));
      }
    }
    builder.define(out, builder.add(std::move(mean)), keeps ? order : rest);
  };
}

Recipe pad_recipe(const Node& node) {
  if (!node.is("aten::constant_pad_nd.out")) return nullptr;
  const std::optional<Ints> margins = margins_of(node);
  const std::optional<Scalar> value = node.argument(2)->number();
  if (!margins || !value) return nullptr;
  return [margins = *margins, value = static_cast<float>(value->to<double>()), x = node.argument(0),
          out = node.out()](RegionBuilder& builder) {
    const Order order = builder.order_of(x);
    xnnpack::Node pad{.op = Op::kPad, .inputs = {builder.read(x, order)}, .parameter = value};
    for (const int64_t dim : order) {
      pad.before.push_back(static_cast<Index>(margins.end()[-2 * dim - 2]));
      pad.after.push_back(static_cast<Index>(margins.end()[-2 * dim - 1]));
    }
    builder.define(out, builder.add(std::move(pad)), order);
  };
}

// The node's results lie side by side in its input, from `start` on along `dim`.
Recipe parts_recipe(const Node& node, std::optional<int> dim, std::optional<int64_t> start) {
  Operand* x = node.argument(0);
  const auto is_part = [&](const Operand* out) {
    return is_float_tensor(out) && !out->dynamic && out->rank() == x->rank();
  };
  if (!dim || !start || x->dynamic || !std::all_of(node.outputs.begin(), node.outputs.end(), is_part)) return nullptr;
  Sizes first(x->rank(), 0);
  first[*dim] = std::clamp<int64_t>(*start < 0 ? *start + x->size(*dim) : *start, 0, x->size(*dim));
  return [=, dim = *dim, outputs = node.outputs](RegionBuilder& builder) {
    const Order order = builder.order_of(x);
    Sizes before = first;
    for (const Operand* out : outputs) {
      const Id id = builder.add({.op = Op::kSlice,
                                 .inputs = {builder.read(x, order)},
                                 .dims = arranged(out->sizes, order),
                                 .before = arranged(before, order)});
      builder.define(out, id, order);
      before[dim] += out->size(dim);
    }
  };
}

Recipe slice_recipe(const Node& node) {
  const int rank = node.argument(0)->rank();
  if (node.is("aten::split_with_sizes_copy.out") && node.argument(1)->integers())
    return parts_recipe(node, dim_of(node.argument(2)->integer(), rank), 0);
  if (!node.is("aten::slice_copy.Tensor_out") || node.argument(4)->integer() != 1) return nullptr;
  return parts_recipe(node, dim_of(node.argument(1)->integer(), rank),
                      node.argument(2)->is_none() ? 0 : node.argument(2)->integer());
}

Recipe concatenation_recipe(const Node& node) {
  const std::vector<Operand*>& parts = node.argument(0)->items;
  const int rank = node.out()->rank();
  const std::optional<int> dim = dim_of(node.argument(1)->integer(), rank);
  const auto fits = [&](const Operand* part) { return is_float_tensor(part) && part->rank() == rank; };
  if (!dim || parts.empty() || !std::all_of(parts.begin(), parts.end(), fits)) return nullptr;
  return [parts, dim = *dim, out = node.out()](RegionBuilder& builder) {
    const auto made =
        std::find_if(parts.begin(), parts.end(), [&](const Operand* part) { return builder.is_made_here(part); });
    const Order order = builder.order_of(made != parts.end() ? *made : parts.front());
    xnnpack::Node join{.op = Op::kConcatenate, .dims = {static_cast<Index>(inverse_of(order)[dim])}};
    for (Operand* part : parts) join.inputs.push_back(builder.read(part, order));
    builder.define(out, builder.add(std::move(join)), order);
  };
}

}  // namespace

Recipe shape_recipe(const Node& node) {
  if (node.is("aten::cat.out")) return concatenation_recipe(node);
  if (!is_float_tensor(node.argument(0)) || node.argument(0)->is_constant) return nullptr;
  for (const auto recipe_of : {permutation_recipe, reshape_recipe, mean_recipe, pad_recipe, slice_recipe}) {
    if (Recipe recipe = recipe_of(node)) return recipe;
  }
  return nullptr;
}

}  // namespace wick::optimizer
