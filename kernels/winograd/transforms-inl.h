// Winograd's transforms along one axis, in place, for the points 0, 1, -1 and infinity, or those and 2 and -2.
#if defined(WICK_WINOGRAD_TRANSFORMS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WICK_WINOGRAD_TRANSFORMS_INL_H
#undef WICK_WINOGRAD_TRANSFORMS_INL_H
#else
#define WICK_WINOGRAD_TRANSFORMS_INL_H
#endif

#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wick::HWY_NAMESPACE {

// factor * x + y
HWY_INLINE Floats scale_and_add(float factor, Floats x, Floats y) { return hn::MulAdd(splat(factor), x, y); }

// These read three weights.
HWY_INLINE void transform_filter(Floats (&v)[4]) {
  const Floats ends = (v[0] + v[2]) * splat(0.5F);
  v[3] = v[2];
  v[2] = scale_and_add(-0.5F, v[1], ends);
  v[1] = scale_and_add(0.5F, v[1], ends);
}

HWY_INLINE void transform_filter(Floats (&v)[6]) {
  const Floats at_one = v[0] + v[2];
  const Floats at_two = scale_and_add(4, v[2], v[0]);
  v[5] = v[2];
  v[4] = scale_and_add(-2, v[1], at_two) * splat(1.0F / 24);
  v[3] = scale_and_add(2, v[1], at_two) * splat(1.0F / 24);
  v[2] = (at_one - v[1]) * splat(-1.0F / 6);
  v[1] = (at_one + v[1]) * splat(-1.0F / 6);
  v[0] = v[0] * splat(0.25F);
}

HWY_INLINE void transform_input(Floats (&v)[4]) {
  const Floats second = v[1];
  v[0] = v[0] - v[2];
  v[1] = second + v[2];
  v[2] = v[2] - second;
  v[3] = second - v[3];
}

HWY_INLINE void transform_input(Floats (&v)[6]) {
  const Floats even_at_one = scale_and_add(-4, v[2], v[4]);
  const Floats odd_at_one = scale_and_add(-4, v[1], v[3]);
  const Floats even_at_two = v[4] - v[2];
  const Floats odd_at_two = v[3] - v[1];
  v[0] = scale_and_add(4, v[0] - v[2], even_at_two);
  v[5] = scale_and_add(-4, odd_at_two, v[5] - v[3]);
  v[1] = even_at_one + odd_at_one;
  v[2] = even_at_one - odd_at_one;
  v[3] = scale_and_add(2, odd_at_two, even_at_two);
  v[4] = scale_and_add(-2, odd_at_two, even_at_two);
}

// These leave two values fewer.
HWY_INLINE void transform_output(Floats (&v)[4]) {
  v[0] = v[0] + v[1] + v[2];
  v[1] = v[1] - v[2] - v[3];
}

HWY_INLINE void transform_output(Floats (&v)[6]) {
  const Floats even_at_one = v[1] + v[2];
  const Floats odd_at_one = v[1] - v[2];
  const Floats even_at_two = v[3] + v[4];
  const Floats odd_at_two = v[3] - v[4];
  v[0] = v[0] + even_at_one + even_at_two;
  v[1] = scale_and_add(2, odd_at_two, odd_at_one);
  v[2] = scale_and_add(4, even_at_two, even_at_one);
  v[3] = scale_and_add(8, odd_at_two, odd_at_one + v[5]);
}

}  // namespace wick::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
