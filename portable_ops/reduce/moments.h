// Variances and means, which the normalisations need too.
#pragma once

#include "portable_ops/reduce/reduction.h"

namespace wick::ops {

// The squared deviations are divided by their number less `correction`. `mean` may be null.
Status find_moments(Context& ctx, const Tensor& x, Reduction reduction, Wide correction, Tensor& variance,
                    Tensor* mean);

}  // namespace wick::ops
