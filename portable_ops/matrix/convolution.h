// The rules for a convolution's arguments.
#pragma once

#include "portable_ops/matrix/correlate.h"
#include "portable_ops/support/shapes.h"
#include "runtime/value.h"

namespace wick::ops {

struct ConvolutionOptions {
  IntList stride;
  IntList padding;
  IntList dilation;
  bool transposed;
  IntList output_padding;
  int64_t groups;
};

// Checks the arguments, and gives the slides and the result's shape.
Status plan_convolution(Context& ctx, const Tensor& x, const Tensor& weight, const ConvolutionOptions& options,
                        Slides& slides, Dims& shape);

}  // namespace wick::ops
