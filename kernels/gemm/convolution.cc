#include "kernels/gemm/convolution.h"

#include <algorithm>

#include "kernels/gemm/tiles.h"

namespace wick {

void convolve(Workers workers, const Convolution& conv, float* scratch) {
  const Index positions = conv.positions();
  const Gemm sizes{
      .rows = conv.filters, .columns = positions, .depth = conv.channels * conv.taps(), .c_stride = positions};
  const bool is_pointwise = std::all_of(conv.axes.begin(), conv.axes.end(), [](const Convolution::Axis& axis) {
    return axis.taps == 1 && axis.stride == 1 && axis.padding == 0;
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

}  // namespace wick
