// Makes constants, and converts them to the types that XNNPACK's kernels take.
#pragma once

#include "backends/xnnpack/graph.h"

namespace wick::xnnpack {

// A float32 constant of one element.
Status make_number(float value, Operand& operand, Diagnostic& error);

// To kFloat32 or kFloat16 from a float, kInt8, kChannelInt8, or a kInt32 that has been given its input's `scale` and
// its filter's `scales`. Or to kChannelInt8 from kInt8 or kChannelInt4.
Status convert_constant(Operand& operand, Type type, Diagnostic& error);

}  // namespace wick::xnnpack
