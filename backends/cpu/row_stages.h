// Elementwise programs and copies as stages. Each sees its tensors as matrices that share their rows.
#pragma once

#include "backends/cpu/chain_writer.h"
#include "backends/cpu/stage.h"

namespace wick::cpu {

// `node` runs the chain, and reads each of its inputs through views of the tensor at the same place in `bases`. The
// nodes of those views must still exist.
std::optional<Stage> stage_of_chain(const Node& node, const WrittenChain& chain, std::span<Operand* const> bases);

}  // namespace wick::cpu
