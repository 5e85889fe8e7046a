#include "backends/optimizer/passes/xnnpack/recipes.h"

#include "backends/optimizer/passes/xnnpack/quantization.h"
#include "backends/optimizer/passes/xnnpack/windows.h"

namespace wick::optimizer {
namespace {

Recipe conversion_recipe(const Node& node) {
  const std::optional<Encoding> to = quantization_of(node);
  const std::optional<Encoding> from = dequantization_of(node);
  if (!to && !from) return nullptr;
  return [=, x = node.argument(0), out = node.out()](RegionBuilder& builder) {
    const Order order = builder.order_of(x);
    xnnpack::Node convert{.op = Op::kConvert,
                          .inputs = {builder.read(x, order, from ? from->operand(1) : xnnpack::Operand())}};
    if (!to) return builder.define(out, builder.add(convert), order);
    convert.min = to->min;
    convert.max = to->max;
    builder.define(out, builder.add(convert, to->operand(1)), order);
  };
}

// Each step takes the result of the one before as its first input, and `factor` as its second if it needs one.
Recipe image_recipe(const Node& node, std::vector<xnnpack::Node> steps, xnnpack::Operand factor = {}) {
  if (steps.empty()) return nullptr;
  return [=, x = node.argument(0), out = node.out()](RegionBuilder& builder) {
    const Order channels_last = {0, 2, 3, 1};
    Id id = builder.read(x, channels_last);
    for (xnnpack::Node step : steps) {
      step.inputs = {id};
      if (xnnpack::is_binary(step.op)) step.inputs.push_back(builder.constant(factor));
      id = builder.add(std::move(step));
    }
    builder.define(out, id, channels_last);
  };
}

// Whether the operator's scales, which it prefers to the ratio of the sizes, are absent or that ratio.
bool scales_follow_sizes(const Node& node, const Operand& scales) {
  if (scales.is_none()) return true;
  const auto given = scales.literal.items<double>();
  const auto fits = [&](int dim) {
    return given[dim - 2] * static_cast<double>(node.argument(0)->size(dim)) ==
           static_cast<double>(node.out()->size(dim));
  };
  return given.size() == 2 && fits(2) && fits(3);
}

Recipe upsampling_recipe(const Node& node) {
  const bool is_bilinear = node.is("aten::upsample_bilinear2d.vec_out");
  if (!is_bilinear && !node.is("aten::upsample_nearest2d.vec_out")) return nullptr;
  const Operand& x = *node.argument(0);
  const Operand& out = *node.out();
  if (x.rank() != 4 || out.rank() != 4 || x.dynamic || out.dynamic ||
      !scales_follow_sizes(node, *node.argument(is_bilinear ? 3 : 2)))
    return nullptr;
  if (is_bilinear) {
    const std::optional<int64_t> aligns = node.argument(2)->integer();
    if (!aligns) return nullptr;
    return image_recipe(node, {{.op = Op::kResize, .dims = {out.size(2), out.size(3)}, .align_corners = *aligns != 0}});
  }
  if (out.size(2) % x.size(2) != 0 || out.size(3) % x.size(3) != 0) return nullptr;
  // Repeating each pixel is multiplying it by a block of ones.
  const float one = 1;
  const Sizes block = {1, out.size(2) / x.size(2), 1, out.size(3) / x.size(3), 1};
  return image_recipe(node,
                      {{.op = Op::kReshape, .dims = {x.size(0) * x.size(2), 1, x.size(3), 1, x.size(1)}},
                       {.op = Op::kMultiply},
                       {.op = Op::kReshape, .dims = {x.size(0), out.size(2), out.size(3), x.size(1)}}},
                      constant_of(View(ScalarType::kFloat32, &one, {}).expand(block)));
}

}  // namespace

Recipe recipe_for(Graph& graph, const Node& node) {
  if (region_of(node) != nullptr) return [&node](RegionBuilder& builder) { builder.include(node); };
  if (node.op == nullptr || node.outputs.empty() || node.out()->is_constant) return nullptr;
  if (Recipe recipe = conversion_recipe(node)) return recipe;
  if (!is_float_tensor(node.out())) return nullptr;
  if (Recipe recipe = elementwise_recipe(graph, node)) return recipe;
  if (Recipe recipe = shape_recipe(node)) return recipe;
  if (!is_float_tensor(node.argument(0))) return nullptr;
  if (Recipe recipe = upsampling_recipe(node)) return recipe;
  return image_recipe(node, pooling_of(node));
}

}  // namespace wick::optimizer
