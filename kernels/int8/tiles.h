// A convolution as products of the weights with a few windows at a time, for any instruction set. A Tile says how:
//
//   kPixels                   how many windows it takes
//   copy(to, from, count)     and fill(to, code, count), which may write up to the end of the last word
//   place(pixel, codes, length, zero_point, tile)                lays a window out in the scratch words `tile`
//   multiply(tile, length, layer, begin, end, pixels, out)       writes the channels from `begin` to `end`
#pragma once

#include "kernels/int8/steps.h"

namespace wick::int8 {

// The window's codes in the order of the weights. They are in `spare`, unless the image has them in that order.
template <class Tile>
const int8_t* gather(const Window& window, const Patch& patch, Index depth, int32_t zero_point, int8_t* spare) {
  const Index taps = window.down.kernel * window.across.kernel;
  const bool is_whole = patch.rows * patch.columns == taps;
  const bool has_whole_rows = patch.column_step == depth;
  if (is_whole && patch.rows == 1 && (has_whole_rows || taps == 1)) return patch.corner;
  if (!is_whole) Tile::fill(spare, zero_point, taps * depth);
  const Index columns_at_once = has_whole_rows ? patch.columns : 1;
  for (Index column = 0; column < patch.columns; column += columns_at_once) {
    for (Index row = 0; row < patch.rows; ++row) {
      Tile::copy(spare + (patch.first_tap + row * window.across.kernel + column) * depth,
                 patch.corner + row * patch.row_step + column * patch.column_step, columns_at_once * depth);
    }
  }
  return spare;
}

template <class Tile>
void convolve_by_tiles(const Window& window, Index groups, const Layer& layer, const int8_t* x, int8_t* out,
                       uint32_t* scratch) {
  static_assert(Tile::kPixels <= kMostPixelsUnderWay);
  const auto is_pointwise = [](const Axis& axis) {
    return axis.kernel == 1 && axis.stride == 1 && axis.output == axis.input;
  };
  const bool windows_are_pixels = is_pointwise(window.down) && is_pointwise(window.across);
  const Index depth = window.channels / groups;
  const Index length = window.down.kernel * window.across.kernel * depth;
  const Index pixels = window.down.output * window.across.output;
  const Index width = layer.outputs / groups;
  auto* const spare = reinterpret_cast<int8_t*>(scratch + (length + 15) / 16 * 16);
  const auto codes_at = [&](Index at, const int8_t* first) {
    if (windows_are_pixels) return first + at * window.channels;
    const Patch patch = patch_at(window, first, window.down.taps(at / window.across.output),
                                 window.across.taps(at % window.across.output));
    return gather<Tile>(window, patch, depth, layer.input_zero_point, spare);
  };
  for (Index pixel = 0; pixel < pixels; pixel += Tile::kPixels) {
    const Index count = std::min(Tile::kPixels, pixels - pixel);
    for (Index group = 0; group < groups; ++group) {
      // The last tile repeats its last window.
      for (Index i = 0; i < Tile::kPixels; ++i) {
        Tile::place(i, codes_at(pixel + std::min(i, count - 1), x + group * depth), length, layer.input_zero_point,
                    scratch);
      }
      Tile::multiply(scratch, length, layer, group * width, (group + 1) * width, count, out + pixel * layer.outputs);
    }
  }
}

}  // namespace wick::int8
