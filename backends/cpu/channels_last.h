// Convolutions work on pixels that hold their channels side by side. This keeps that layout between them.
#pragma once

#include "backends/cpu/fused.h"

namespace wick::cpu {

// The permutations from [batch, channels, pixels...] to [batch, pixels..., channels], and back.
Ints channels_to_back(int rank);
Ints channels_to_front(int rank);

// By its dim order.
bool is_channels_last(const Operand& tensor);
// To fill a good part of a vector.
bool has_enough_channels(const Operand& tensor);

// Gives the result of `last` to a call that `insert` adds before it, which takes and gives row-major pixels. `inputs`
// are turned first. Where neighbours' permutations cancel, they are dropped later.
Node* lower_on_pixels(Graph& graph, Node* last, bool are_pixels, std::initializer_list<Input*> inputs,
                      FunctionRef<void(Operand* result)> insert);

// Lets the operators that take any dim order read and write channels last, where that saves permutations.
void keep_channels_last(Graph& graph);

}  // namespace wick::cpu
