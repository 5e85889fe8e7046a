// The first half of a group norm, for the optimizer to build on.
#pragma once

#include "runtime/context.h"

namespace wick::tuned {

// The mean and the reciprocal of the standard deviation of each channel's group, shaped to broadcast to `x`, which is
// float32, with its channels first or last.
Status group_statistics(Context& ctx, const Tensor& x, int64_t groups, double eps, Tensor& means, Tensor& scales);
void reserve_group_statistics(Needs& needs, const Tensor& x);

}  // namespace wick::tuned
