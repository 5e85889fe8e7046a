// Makes the codes that a narrow layer multiplies, with scales that are chosen on each call.
#pragma once

#include "backends/cpu/narrow_layer.h"

namespace wick::cpu {

// Of a row-major tensor. Gives the codes, whose rows are padded to whole blocks if those are needed.
Operand* insert_rounding(Graph& graph, Node* next, const Round& round, bool needs_blocks, Rounded& rounded);

}  // namespace wick::cpu
