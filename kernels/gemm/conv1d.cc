#include "kernels/gemm/conv1d.h"

#include "kernels/gemm/tiles.h"

namespace wick {
namespace {

// Each row of the block has the samples that one tap of one channel meets at successive positions.
void write_windows(const Conv1d& conv, const float* signals, const Block& block, float* panels) {
  const TileKernels& kernels = tile_kernels();
  const float* signal = signals + block.first_row / conv.taps * conv.length;
  Index tap = block.first_row % conv.taps;
  const Index first = block.first_column * conv.stride - conv.padding;
  const Index width = kernels.panel_width;
  const Index count = divide_up(block.columns, width);
  for (Index row = 0; row < block.rows; ++row) {
    kernels.copy_samples({signal, static_cast<size_t>(conv.length)}, first + tap * conv.dilation, conv.stride, count,
                         panels + row * width, block.rows * width);
    if (++tap < conv.taps) continue;
    tap = 0;
    signal += conv.length;
    // Channels are too far apart for the hardware to foresee the next ones.
    const float* ahead = signal + 2 * conv.length + first;
    for (Index i = 0; i <= block.columns * conv.stride; i += kLineFloats) __builtin_prefetch(ahead + i);
  }
}

}  // namespace

void convolve(Workers workers, const Conv1d& conv, float* scratch) {
  const Gemm sizes{
      .rows = conv.filters, .columns = conv.out_length, .depth = conv.depth(), .c_stride = conv.out_length};
  const Index each = gemm_scratch_floats(sizes.depth, sizes.columns);
  split_products(workers, conv.batches * conv.groups, sizes, [&](Index number, const Block& block, int worker) {
    const Index first_filter = number % conv.groups * conv.filters;
    const float* signals = conv.x + number * conv.channels * conv.length;
    const auto write = [&](const Block& part, float* panels) { write_windows(conv, signals, part, panels); };
    const PanelWriter writer = write;
    Gemm product = sizes;
    product.a = {conv.weight + first_filter * sizes.depth, sizes.depth};
    product.generated_b = &writer;
    product.c = conv.out + number * conv.filters * conv.out_length;
    product.epilogue.activation = conv.activation;
    if (conv.bias != nullptr) product.epilogue.bias = {conv.bias + first_filter, 1, 0};
    gemm(product, block, scratch + worker * each);
  });
}

}  // namespace wick
