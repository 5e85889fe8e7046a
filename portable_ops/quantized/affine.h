// The conversions that other namespaces have under names of their own.
#pragma once

#include <optional>

#include "runtime/operator.h"

namespace wick::ops {

Status quantize_per_tensor(Context& ctx, const Tensor& x, double scale, int64_t zero_point, int64_t low, int64_t high,
                           ScalarType dtype, Tensor& out);
Status dequantize_per_tensor(Context& ctx, const Tensor& x, double scale, int64_t zero_point, int64_t low, int64_t high,
                             ScalarType dtype, std::optional<ScalarType> out_dtype, Tensor& out);

}  // namespace wick::ops
