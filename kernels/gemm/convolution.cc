#include "kernels/gemm/convolution.h"

#include <algorithm>

#include "kernels/gemm/convolution_methods.h"
#include "kernels/gemm/tiles.h"

namespace wick {
namespace {

// From this many filters on, writing the windows of a single channel pays.
constexpr Index kFiltersWorthAProduct = 6;

// The scratch of overlap_add() grows with the taps.
constexpr Index kMostTapsToOverlap = 4096;

bool suits_overlap_add(const Convolution& conv) {
  const Convolution::Axis& width = conv.axes[2];
  return conv.is_along_width() && width.stride <= width.taps && width.taps <= kMostTapsToOverlap &&
         width.taps <= kMostOverlap * width.stride && (conv.channels > 1 || width.stride > 2);
}

}  // namespace

void convolve(Workers workers, const Convolution& conv, float* scratch) {
  if (conv.channels == 1 && conv.filters < kFiltersWorthAProduct) return convolve_depthwise(workers, conv);
  const Index positions = conv.positions();
  const Gemm sizes{
      .rows = conv.filters, .columns = positions, .depth = conv.channels * conv.taps(), .c_stride = positions};
  const bool is_pointwise = std::all_of(conv.axes.begin(), conv.axes.end(), [](const Convolution::Axis& axis) {
    return axis.taps == 1 && axis.stride == 1 && axis.padding == 0 && axis.positions == axis.pixels;
  });
  const Index each = gemm_scratch_floats(sizes.depth, sizes.columns);
  split_products(workers, conv.batches * conv.groups, sizes, [&](Index number, const Block& block, int worker) {
    const Index first_filter = number % conv.groups * conv.filters;
    const float* planes = conv.x + number * conv.channels * conv.pixels();
    const auto write = [&](const Block& part, float* panels) {
      tile_kernels().write_windows(conv, planes, part, panels);
    };
    const PanelWriter writer = write;
    Gemm product = sizes;
    product.a = {conv.weight + first_filter * sizes.depth, sizes.depth};
    product.b = {planes, positions};
    product.generated_b = is_pointwise ? nullptr : &writer;
    product.c = conv.out + number * conv.filters * positions;
    product.epilogue.activation = conv.activation;
    if (conv.bias != nullptr) product.epilogue.bias = {conv.bias + first_filter, 1, 0};
    gemm(product, block, scratch + worker * each);
  });
}

void convolve_transposed(Workers workers, const Convolution& conv, float* scratch) {
  if (conv.channels == 1 && conv.is_along_width() && conv.axes[2].stride == 2 && conv.axes[2].taps <= kMostTapsToDouble)
    return double_rate(workers, conv);
  (suits_overlap_add(conv) ? overlap_add : spread)(workers, conv, scratch);
}

Index transposed_scratch_floats(Index channels, Index taps) {
  return std::max(spread_scratch_floats(channels),
                  overlap_add_scratch_floats(channels, std::min(taps, kMostTapsToOverlap)));
}

}  // namespace wick
