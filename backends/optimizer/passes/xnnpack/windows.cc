#include "backends/optimizer/passes/xnnpack/windows.h"

#include <algorithm>
#include <utility>

namespace wick::optimizer {
namespace {

using xnnpack::Window;

bool are_small_and_not_negative(const Ints& numbers) {
  return std::all_of(numbers.begin(), numbers.end(), [](int64_t number) { return number >= 0 && number < (1 << 20); });
}

// Both pooling operators begin with the sizes, the strides and the padding.
bool read_pool(const Node& node, xnnpack::Node& pool) {
  const Operand& strides = *node.argument(node.argument(2)->items.empty() ? 1 : 2);
  const auto is_valid = [](const Window& w) { return w.size > 0 && w.stride > 0 && w.before <= w.size / 2; };
  return read_windows(*node.argument(1), 2, &Window::size, pool) && read_windows(strides, 2, &Window::stride, pool) &&
         read_windows(*node.argument(3), 2, &Window::before, pool) &&
         read_windows(*node.argument(3), 2, &Window::after, pool) && is_valid(pool.height) && is_valid(pool.width);
}

// The padding that rounding the number of windows up amounts to.
Index overhang(const Window& w, Index input, Index output) {
  return std::max<Index>((output - 1) * w.stride + w.extent() - (w.before + input + w.after), 0);
}

std::vector<xnnpack::Node> max_pooling_of(const Node& node) {
  const Operand& x = *node.argument(0);
  xnnpack::Node pool{.op = Op::kMaxPool};
  if (!node.gives_only_first_output() || !read_pool(node, pool) ||
      !read_windows(*node.argument(4), 2, &Window::dilation, pool)) {
    return {};
  }
  if (node.argument(5)->integer() == 0) return {pool};
  if (x.dynamic) return {};
  pool.height.after += overhang(pool.height, x.size(2), node.out()->size(2));
  pool.width.after += overhang(pool.width, x.size(3), node.out()->size(3));
  return {pool};
}

std::vector<xnnpack::Node> average_pooling_of(const Node& node) {
  const Operand& x = *node.argument(0);
  xnnpack::Node pool{.op = Op::kAveragePool};
  if (!read_pool(node, pool) || !node.argument(6)->is_none() || !node.argument(5)->integer()) return {};
  Window& h = pool.height;
  Window& w = pool.width;
  const bool overhangs = overhang(h, x.size(2), node.out()->size(2)) + overhang(w, x.size(3), node.out()->size(3)) > 0;
  if (node.argument(4)->integer() != 0 && (x.dynamic || overhangs)) return {};
  if (node.argument(5)->integer() == 0 || h.before + w.before == 0) return {pool};
  // The padding counts, as zeros.
  const xnnpack::Node pad{.op = Op::kPad,
                          .before = {0, std::exchange(h.before, 0), std::exchange(w.before, 0), 0},
                          .after = {0, std::exchange(h.after, 0), std::exchange(w.after, 0), 0}};
  return {pad, pool};
}

std::vector<xnnpack::Node> adaptive_pooling_of(const Node& node) {
  const Operand& x = *node.argument(0);
  const Operand& out = *node.out();
  if (x.dynamic || out.dynamic || x.size(2) % out.size(2) != 0 || x.size(3) % out.size(3) != 0) return {};
  const auto window = [&](int dim) { return Window{x.size(dim) / out.size(dim), x.size(dim) / out.size(dim)}; };
  return {{.op = Op::kAveragePool, .height = window(2), .width = window(3)}};
}

}  // namespace

bool read_windows(const Operand& list, int axes, Index Window::*field, xnnpack::Node& node) {
  const std::optional<Ints> numbers = list.integers();
  if (!numbers || (numbers->size() != 1 && std::ssize(*numbers) != axes) || !are_small_and_not_negative(*numbers))
    return false;
  if (axes == 2) node.height.*field = static_cast<Index>(numbers->front());
  node.width.*field = static_cast<Index>(numbers->back());
  return true;
}

std::optional<Ints> margins_of(const Node& pad) {
  std::optional<Ints> margins = pad.argument(1)->integers();
  const size_t most = 2 * pad.argument(0)->sizes.size();
  if (!margins || margins->size() % 2 != 0 || margins->size() > most || !are_small_and_not_negative(*margins))
    return std::nullopt;
  margins->resize(most);
  return margins;
}

std::vector<xnnpack::Node> pooling_of(const Node& node) {
  if (node.argument(0)->rank() != 4 || node.out()->rank() != 4) return {};
  if (node.is("aten::max_pool2d_with_indices.out")) return max_pooling_of(node);
  if (node.is("aten::avg_pool2d.out")) return average_pooling_of(node);
  if (node.is("aten::_adaptive_avg_pool2d.out")) return adaptive_pooling_of(node);
  return {};
}

}  // namespace wick::optimizer
