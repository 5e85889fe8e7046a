// A linear layer or a channels-last convolution on the kernels for narrow weights, with all that follows it element by
// element.
#pragma once

#include "backends/cpu/narrow_weights.h"
#include "backends/cpu/stage.h"
#include "optimizer/fuse/tail.h"

namespace wick::cpu {

// Codes that an earlier instruction has made of floats.
struct Rounded {
  Input encodings;  // For each row, or each image.
  Input blocks;
  WICK_INPUTS(encodings, blocks)
};

struct NarrowLayer {
  void reserve(Needs& needs, const Frame& frame) const;
  Status run(Context& ctx, const Frame& frame) const;
  // Only from codes to codes. A line is a pixel, or a row of them if there are windows in two dimensions.
  void run_lines(const Lines& lines) const;

  const quantized::Kernel* kernel = nullptr;  // Null if it is depthwise, or goes by Winograd's method.
  bool is_winograd = false;
  std::vector<Window> windows;
  Index groups, channels, filters;
  Inputs shape;  // That a linear layer's result is given.

  Input x;
  Index width;  // Of its last dimension, which rounding may have padded.
  Rounded rounded;
  quantized::Encoding encoding{};  // Of codes that were not rounded here.

  PackedWeights weights;
  Input table;  // The results are codes if there is one.
  quantized::Requantization requantization;
  Input function;
  int8::Sum sum{};  // With `ending.residual`, which is then codes too.
  Input scales, column_sums, bias;
  Ending ending;
  WICK_OPERATOR("wick::narrow_layer", shape, x, rounded, weights, table, function, scales, column_sums, bias, ending)
};

}  // namespace wick::cpu
