// Brings the masks of attention to the cheapest form that the kernel takes.
#pragma once

#include "optimizer/ir/operators.h"

namespace wick::optimizer {

// Each is empty unless `step`, which gives scores from `scores`, is a mask. Later steps multiply those by `factor`.
std::optional<Attention::Mask> filling_mask(Graph& graph, const Map& step, const Operand* scores, double factor);
std::optional<Attention::Mask> added_mask(Graph& graph, const Map& step, const Operand* scores, double factor);

// Reads the mask from before its views, or not at all if it only marks the keys after each query.
void cheapen(Graph& graph, Attention::Mask& mask, const Operand& scores);

// Reads `x` from before the views that strides can express. With `scale`, before scalings too, which it gathers.
Viewed through_strides(Graph& graph, Operand* x, double* scale = nullptr);

}  // namespace wick::optimizer
