// Convolutions in float32, float16 and bfloat16, in any dim order, with an activation. They are computed in float32.
#pragma once

#include "kernels/gemm/gemm.h"
#include "portable_ops/matrix/convolution.h"
#include "runtime/context.h"

namespace wick::tuned {

void reserve_convolution(Needs& needs, const Tensor& x, const Tensor& weight, const Tensor* bias, bool transposed,
                         const Tensor& out);

// Checks the arguments and resizes `out`. It returns kDeclined, with a message, for other dtypes, for a bias that does
// not fit, and for a plane or a padded line of 2^30 elements or more.
Status convolution(Context& ctx, const Tensor& x, const Tensor& weight, const Tensor* bias,
                   const ops::ConvolutionOptions& options, Activation activation, Tensor& out);

struct Geometry {
  ops::Slides slides;
  bool transposed;
  Index groups;
};

// The same for a caller that has checked the arguments and sized `out`, so the padding after each axis may be any.
Status convolve(Context& ctx, const Tensor& x, const Tensor& weight, const Tensor* bias, const Geometry& geometry,
                Activation activation, Tensor& out);

}  // namespace wick::tuned
