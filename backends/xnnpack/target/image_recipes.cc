// Recipes for pooling and resizing, which XNNPACK does channels-last.
#include <algorithm>
#include <utility>

#include "backends/xnnpack/target/recipes.h"

namespace wick::optimizer {
namespace {

// Each step takes the result of the one before as its first input, and `factor` as its second if it needs one.
Recipe steps_recipe(Operand* x, const Operand* out, std::vector<xnnpack::Node> steps, xnnpack::Operand factor = {}) {
  return [=](RegionBuilder& builder) {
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

Recipe pool_recipe(const Pool& pool, const Operand* out) {
  xnnpack::Node node{.op = pool.takes_maxima ? Op::kMaxPool : Op::kAveragePool};
  xnnpack::Node pad{.op = Op::kPad, .before = Sizes(4), .after = Sizes(4)};
  for (const int axis : {0, 1}) {
    const Window& given = pool.windows[axis];
    xnnpack::Window& window = axis == 0 ? node.height : node.width;
    window = {given.size, given.stride, given.dilation, given.before, given.after};
    if (pool.rounds_up) {
      // That amounts to more padding, which a mean must not count.
      const std::optional<Index> pixels = pool.x->extent(2 + axis).size();
      const int64_t overhang = pixels ? given.spread(out->bound(2 + axis)) - *pixels : 0;
      if (!pixels || (overhang > 0 && !pool.takes_maxima)) return nullptr;
      window.after += static_cast<Index>(std::max<int64_t>(overhang, 0));
    }
    if (!pool.counts_padding) continue;
    pad.before[1 + axis] = std::exchange(window.before, 0);
    pad.after[1 + axis] = std::exchange(window.after, 0);
  }
  return steps_recipe(pool.x, out, pad.before == Sizes(4) ? std::vector{node} : std::vector{pad, node});
}

Recipe resize_recipe(const Resize& resize, const Operand* out) {
  const Index height = out->bound(2);
  const Index width = out->bound(3);
  if (resize.is_bilinear)
    return steps_recipe(resize.x, out,
                        {{.op = Op::kResize, .dims = {height, width}, .align_corners = resize.aligns_corners}});
  const std::optional<Index> channels = resize.x->extent(1).size();
  const std::optional<Index> rows = resize.x->extent(2).size();
  const std::optional<Index> columns = resize.x->extent(3).size();
  if (!channels || !rows || !columns || height % *rows != 0 || width % *columns != 0) return nullptr;
  // Repeating each pixel is multiplying it by a block of ones.
  const float one = 1;
  const Sizes block = {1, height / *rows, 1, width / *columns, 1};
  return steps_recipe(resize.x, out,
                      {{.op = Op::kReshape, .dims = {0, 1, *columns, 1, *channels}},
                       {.op = Op::kMultiply},
                       {.op = Op::kReshape, .dims = {0, height, width, *channels}}},
                      constant_of(View(ScalarType::kFloat32, &one, {}).expand(block)));
}

}  // namespace

Recipe image_recipe(const Node& node) {
  const Operand* out = node.out();
  if (!is_float_tensor(out) || out->rank() != 4 || node.inputs.empty() || !is_float_tensor(node.inputs[0]))
    return nullptr;
  if (const auto* pool = node.as<Pool>(); pool != nullptr && pool->windows.size() == 2) return pool_recipe(*pool, out);
  return node.as<Resize>() != nullptr ? resize_recipe(*node.as<Resize>(), out) : nullptr;
}

}  // namespace wick::optimizer
