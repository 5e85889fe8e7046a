// The dtypes and ranges of the codes that quantized tensors hold.
#pragma once

#include <algorithm>
#include <cstdint>

#include "portable_ops/support/shapes.h"
#include "runtime/context.h"
#include "runtime/value.h"

namespace wick::ops {

inline constexpr DtypeSet kCodeDtypes = ScalarType::kUInt8 | ScalarType::kInt8 | ScalarType::kUInt16 |
                                        ScalarType::kInt16 | ScalarType::kInt32 | ScalarType::kFloat8E5M2 |
                                        ScalarType::kFloat8E4M3Fn;

// An operator's quant_min and quant_max. They are kept as doubles, since a float cannot hold the largest int32.
class CodeRange {
 public:
  CodeRange(int64_t low, int64_t high) : low_(static_cast<double>(low)), high_(static_cast<double>(high)) {}

  // Whether `dtype` is one for codes, and holds the whole range.
  Status check(Context& ctx, ScalarType dtype) const;

  int64_t clamp(double code) const { return truncate_to<int64_t>(std::min(std::max(code, low_), high_)); }

 private:
  double low_;
  double high_;
};

// With one element for each token, which is a row along the last dimension.
Dims token_shape(const Tensor& x);

}  // namespace wick::ops
