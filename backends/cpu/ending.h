// What follows a layer, from the graph to the kernel.
#pragma once

#include "backends/cpu/channels_last.h"
#include "backends/cpu/stage.h"
#include "optimizer/fuse/tail.h"

namespace wick::cpu {

// All of it but the residual. `slopes` are the elements of the ending's, if it has any.
inline Epilogue epilogue_of(const Ending& ending, const float* slopes, Index count) {
  return {.activation = ending.activation,
          .slopes = {slopes != nullptr ? slopes : &ending.slope, 0, count > 1 ? 1 : 0},
          .low = ending.low,
          .high = ending.high};
}

inline Epilogue epilogue_of(const Ending& ending, const Frame& frame) {
  const Tensor* slopes = frame.optional(ending.slopes);
  return epilogue_of(ending, frame.floats(ending.slopes), slopes != nullptr ? slopes->numel() : 0);
}

// With the residual.
inline Epilogue epilogue_of(const Ending& ending, const Lines& lines, Index channels) {
  const float* slopes = lines.floats(ending.slopes);
  Epilogue epilogue =
      epilogue_of(ending, slopes, slopes != nullptr ? lines.stage.sources[ending.slopes.slot].floats : 0);
  epilogue.residual = {lines.floats(ending.residual), channels};
  return epilogue;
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
