#include "kernels/gemm/conv1d.h"

#include <algorithm>

#include "kernels/gemm/tiles.h"

namespace wick {
namespace {

// Writes one row of a block: the samples that one tap of one channel meets at successive positions.
void write_row(const TileKernels& kernels, const Conv1d& conv, const float* signal, Index tap, const Block& block,
               float* row) {
  const Index width = kernels.panel_width;
  const Index panel_size = block.rows * width;
  const Index first = block.first_column * conv.stride + tap * conv.dilation - conv.padding;
  const Index panels = divide_up(block.columns, width);
  // The panels from `begin` to `end` meet no padding.
  const Index advance = width * conv.stride;
  const Index begin = first >= 0 ? 0 : std::min(divide_up(-first, advance), panels);
  Index end = panels;
  while (end > begin && first + end * advance - conv.stride >= conv.length) --end;
  if (begin < end) {
    kernels.copy({signal + first + begin * advance, advance, conv.stride}, end - begin, width, row + begin * panel_size,
                 panel_size);
  }

  const auto write_padded = [&](Index panel) {
    for (Index i = 0, at = first + panel * advance; i < width; ++i, at += conv.stride) {
      row[panel * panel_size + i] = at >= 0 && at < conv.length ? signal[at] : 0;
    }
  };
  for (Index panel = 0; panel < begin; ++panel) write_padded(panel);
  for (Index panel = end; panel < panels; ++panel) write_padded(panel);
}

void write_windows(const Conv1d& conv, const float* signals, const Block& block, float* panels) {
  const TileKernels& kernels = tile_kernels();
  const float* signal = signals + block.first_row / conv.taps * conv.length;
  Index tap = block.first_row % conv.taps;
  for (Index row = 0; row < block.rows; ++row) {
    write_row(kernels, conv, signal, tap, block, panels + row * kernels.panel_width);
    if (++tap < conv.taps) continue;
    tap = 0;
    signal += conv.length;
    // Channels are too far apart for the hardware to foresee the next ones.
    const float* ahead = signal + 2 * conv.length + block.first_column * conv.stride;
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
