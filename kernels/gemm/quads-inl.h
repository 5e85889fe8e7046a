// Shuffles that treat a vector as groups of four floats, which is what every target does cheaply.
#if defined(WICK_GEMM_QUADS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WICK_GEMM_QUADS_INL_H
#undef WICK_GEMM_QUADS_INL_H
#else
#define WICK_GEMM_QUADS_INL_H
#endif

#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wick::HWY_NAMESPACE {

using QuadTag = hn::FixedTag<float, 4>;

// Four floats from each of several places that are `stride` apart.
template <class Tag>
HWY_INLINE hn::Vec<Tag> load_quads(Tag tag, const float* from, [[maybe_unused]] Index stride) {
  if constexpr (hn::MaxLanes(Tag()) == 4) {
    return hn::LoadU(tag, from);
  } else {
    constexpr Index kQuadsInHalf = hn::MaxLanes(Tag()) / 8;
    const hn::Half<Tag> half;
    return hn::Combine(tag, load_quads(half, from + kQuadsInHalf * stride, stride), load_quads(half, from, stride));
  }
}

template <class Tag>
HWY_INLINE hn::Vec<QuadTag> add_quads(Tag, hn::Vec<Tag> x) {
  if constexpr (hn::MaxLanes(Tag()) == 4) {
    return x;
  } else {
    const hn::Half<Tag> half;
    return add_quads(half, hn::Add(hn::LowerHalf(half, x), hn::UpperHalf(half, x)));
  }
}

// Lane i is the sum of the lanes of x[i], which is overwritten.
HWY_INLINE hn::Vec<QuadTag> sum_each(Floats (&x)[4]) {
  transpose_quads(x);
  return add_quads(FloatTag(), hn::Add(hn::Add(x[0], x[1]), hn::Add(x[2], x[3])));
}

}  // namespace wick::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
