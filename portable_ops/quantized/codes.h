// The dtypes and ranges of the codes that quantized tensors hold.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "portable_ops/support/shapes.h"
#include "runtime/context.h"
#include "runtime/value.h"

namespace wick::ops {

inline constexpr DtypeSet kCodeDtypes = ScalarType::kUInt8 | ScalarType::kInt8 | ScalarType::kUInt16 |
                                        ScalarType::kInt16 | ScalarType::kInt32 | ScalarType::kFloat8E5M2 |
                                        ScalarType::kFloat8E4M3Fn;

// An operator's quant_min and quant_max.
class CodeRange {
 public:
  CodeRange(int64_t low, int64_t high) : low_(low), high_(high) {}

  // Whether `dtype` is one for codes, and holds the whole range.
  Status check(Context& ctx, ScalarType dtype) const;

  // `code` is whole. NaN gives the lowest int64, as a cast does.
  template <class Float>
  int64_t clamp(Float code) const {
    if (wide::isnan(code)) return INT64_MIN;
    if (wide::abs(code) < 0x1p31F) return std::clamp<int64_t>(truncate_to<int32_t>(code), low_, high_);
    return code < 0 ? low_ : high_;
  }

 private:
  int64_t low_;
  int64_t high_;
};

// With one element for each token, which is a row along the last dimension.
Dims token_shape(const Tensor& x);

}  // namespace wick::ops
