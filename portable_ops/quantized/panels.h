// How the operators of wick_quantized take weights: as the panels of kernels/quantized/weights.h.
#pragma once

#include "kernels/quantized/weights.h"
#include "runtime/tensor.h"

namespace wick::ops {

// `codes` are int8 [panels, depth / 4, 16, 4], or uint8 [panels, depth / 8, 16, 4] for four bits. `scales` are float32
// or bfloat16 [panels, groups, 16]. A weight of `shape` has a column for each position along its first dimension.
Status read_panels(const Tensor& codes, const Tensor& scales, Shape shape, quantized::Weights& weights,
                   Diagnostic& error);

}  // namespace wick::ops
