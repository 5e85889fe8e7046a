// Turns panels of kInt8 into kInt8InParts.
#pragma once

#include "kernels/quantized/weights.h"

namespace wick::quantized {

// These take the codes of `lanes` columns of a panel, and give the number of their steps that have an excess.
Index count_excess(const std::byte* codes, Index depth, Index lanes);
Index take_excess(std::byte* codes, Index depth, Index lanes, int32_t* rows, std::byte* excess);

}  // namespace wick::quantized
