// Where the windows of a pooling lie. Pooling in two dimensions is pooling in three with a depth of 1.
#pragma once

#include <cstdint>

#include "portable_ops/support/shapes.h"
#include "runtime/context.h"
#include "runtime/tensor.h"
#include "runtime/value.h"

namespace wick::ops {

// The input positions that one window covers along one axis.
struct Extent {
  Index first;
  Index count;
  Index step;
  Index padded_count;  // With the positions that fall on padding.
};

struct WindowAxis {
  Extent extent(Index position) const;

  Index input = 1;
  Index output = 1;
  Index kernel = 1;  // 0 for adaptive windows, which divide the input evenly.
  Index stride = 1;
  Index padding = 0;
  Index dilation = 1;
};

// As the schemas give them: one number for each axis or one for all, and no stride for that of the kernel's size.
struct WindowArguments {
  IntList kernel;
  IntList stride;
  IntList padding;
  const IntList* dilation;  // Null for operators that have none.
  bool ceil_mode;
};

struct Windows {
  // Both take the input, and the number of its last dimensions that are pooled.
  Status slide(Context& ctx, const Tensor& x, int pooled, const WindowArguments& arguments);
  Status adapt(Context& ctx, const Tensor& x, int pooled, IntList output_size);

  Dims output_shape(const Tensor& x) const;

  int rank = 0;
  WindowAxis axes[3];  // Depth, height and width.
};

}  // namespace wick::ops
