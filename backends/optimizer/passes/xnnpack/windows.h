// Reads the arguments that describe windows and margins.
#pragma once

#include "backends/optimizer/passes/xnnpack/regions.h"

namespace wick::optimizer {

// Sets a field of the node's width, and with two axes of its height too, from a list of one or `axes` numbers.
bool read_windows(const Operand& list, int axes, Index xnnpack::Window::*field, xnnpack::Node& node);

// Of a constant_pad_nd that crops nothing: before and after each dimension, from the last one to the first.
std::optional<Ints> margins_of(const Node& pad);

// The one or two nodes, without operands, that do what a valid pooling operator does. Empty if XNNPACK cannot.
std::vector<xnnpack::Node> pooling_of(const Node& node);

}  // namespace wick::optimizer
