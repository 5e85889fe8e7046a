#include "portable_ops/elementwise/operands.h"

#include <cmath>

#include "portable_ops/support/convert.h"

namespace wick::ops {

Constant::Constant(Scalar number, ScalarType dtype) {
  alignas(8) std::byte rounded[sizeof(bytes_)] = {};
  convert({dtype, rounded, 0}, lane_of(Number(number)), 1);
  convert({compute_type(dtype), bytes_, 0}, {dtype, rounded, 0}, 1);
}

Status check_fits(Context& ctx, const char* role, Scalar number, ScalarType dtype) {
  bool fits = true;
  if (kIntegers.has(dtype)) {
    const auto whole = number.to<int64_t>();
    const bool is_unsigned = Constant(-1, dtype).as<int64_t>() > 0;
    const int64_t magnitude = is_unsigned && whole < 0 && whole != INT64_MIN ? -whole : whole;
    fits = Constant(magnitude, dtype).as<int64_t>() == magnitude && !(number.is_double() && whole == INT64_MIN);
  } else if (computed_as<float>().has(dtype) && (!number.is_double() || is_finite(number.to<double>()))) {
    fits = std::isfinite(Constant(number, dtype).as<float>());
  }
  WICK_CHECK(ctx, fits, "{} is {}, which does not fit in {}", role, number, dtype);
  return Status::kOk;
}

ScalarType scaling_type(ScalarType common, const Tensor& self, const Tensor& factor) {
  return is_small_float(common) && self.dtype() == common && factor.numel() == 1 ? compute_type(common) : common;
}

}  // namespace wick::ops
