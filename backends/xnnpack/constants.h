// Makes constants, and converts them to the types that XNNPACK's kernels take.
#pragma once

#include "backends/xnnpack/graph.h"

namespace wick::xnnpack {

// A float32 constant of one element.
Status make_number(float value, Operand& operand, Diagnostic& error);

// From a float or kInt8 to kFloat32 or kFloat16, or from kInt8 or kChannelInt4 to kChannelInt8.
Status convert_constant(Operand& operand, Type type, Diagnostic& error);

}  // namespace wick::xnnpack
