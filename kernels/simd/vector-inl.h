// The float32 vector of the target being compiled, and the helpers that every tuned kernel needs.
#if defined(WICK_SIMD_VECTOR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WICK_SIMD_VECTOR_INL_H
#undef WICK_SIMD_VECTOR_INL_H
#else
#define WICK_SIMD_VECTOR_INL_H
#endif

#include <hwy/highway.h>

#include "kernels/index.h"
#include "kernels/simd/dispatch.h"

HWY_BEFORE_NAMESPACE();
namespace wick::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Scalable targets (SVE, RVV) are not compiled, so vectors have a known size and may be kept in arrays.
using FloatTag = hn::ScalableTag<float>;
using Floats = hn::Vec<FloatTag>;
inline constexpr Index kLanes = static_cast<Index>(hn::MaxLanes(FloatTag()));

HWY_INLINE Floats splat(float value) { return hn::Set(FloatTag(), value); }
HWY_INLINE Floats load(const float* from) { return hn::LoadU(FloatTag(), from); }
HWY_INLINE void store(Floats values, float* to) { hn::StoreU(values, FloatTag(), to); }

// These touch only the first `count` floats, or a whole vector if that is less. Missing lanes are zeros.
HWY_INLINE Floats load(const float* from, Index count) {
  return count >= kLanes ? load(from) : hn::LoadN(FloatTag(), from, static_cast<size_t>(count));
}
HWY_INLINE void store(Floats values, float* to, Index count) {
  count >= kLanes ? store(values, to) : hn::StoreN(values, FloatTag(), to, static_cast<size_t>(count));
}

// Unlike hn::Min and hn::Max, these keep a NaN in `x` on every target.
HWY_INLINE Floats at_most(Floats x, Floats limit) { return hn::IfThenElse(hn::Gt(x, limit), limit, x); }
HWY_INLINE Floats at_least(Floats x, Floats limit) { return hn::IfThenElse(hn::Lt(x, limit), limit, x); }

}  // namespace wick::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
