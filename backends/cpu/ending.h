// What follows a layer, from the graph to the kernel.
#pragma once

#include "backends/cpu/channels_last.h"
#include "optimizer/fuse/tail.h"

namespace wick::cpu {

// All of it but the residual.
inline Epilogue epilogue_of(const Ending& ending, const Frame& frame) {
  const Tensor* slopes = frame.optional(ending.slopes);
  return {.activation = ending.activation,
          .slopes = slopes != nullptr ? Matrix{slopes->data<float>(), 0, slopes->numel() > 1 ? 1 : 0}
                                      : Matrix{&ending.slope, 0, 0},
          .low = ending.low,
          .high = ending.high};
}

// With a residual that has the shape of the result, which has been sized.
inline Status read_ending(Context& ctx, const Ending& ending, const Frame& frame, Epilogue& epilogue) {
  const Shape shape = frame.out().sizes();
  const Tensor* addend = frame.optional(ending.residual);
  WICK_CHECK(ctx, addend == nullptr || ops::same_shape(addend->sizes(), shape), "{} cannot be added to {}",
             addend->sizes(), shape);
  epilogue = epilogue_of(ending, frame);
  epilogue.residual = {frame.floats(ending.residual), shape.back()};
  return Status::kOk;
}

// Replaces a convolution and what follows it by `op`, which works on pixels and has the fields `x` and `ending`.
template <class Op>
Node* lower_with_ending(Graph& graph, Node* node, Op op) {
  const bool are_pixels = node->as<optimizer::Convolution>()->channels_last;
  Tail tail(node);
  op.ending =
      tail.take_ending(are_pixels ? -1 : 1 - node->out()->rank(),
                       [](const Operand& addend, const Operand& result) { return addend.shape == result.shape; });
  return lower_on_pixels(graph, tail.last(), are_pixels, {&op.x, &op.ending.residual},
                         [&](Operand* result) { insert_fused(graph, tail.last(), op, {result}); });
}

}  // namespace wick::cpu
