#include "kernels/pixels/mix.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/pixels/mix.cc"
#include <hwy/foreach_target.h>

#include "kernels/gemm/tiles.h"
#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wick::pixels::HWY_NAMESPACE {
namespace {

using namespace ::wick::HWY_NAMESPACE;

template <int kVectors>
HWY_INLINE void mix_vectors(const float* from, Index step, std::span<const float> weights, Index lanes, float* out) {
  Floats sums[kVectors];
  WICK_UNROLLED for (int v = 0; v < kVectors; ++v) sums[v] = splat(0);
  for (const float weight : weights) {
    WICK_UNROLLED for (int v = 0; v < kVectors; ++v) sums[v] =
        hn::MulAdd(load(from + v * kLanes, lanes), splat(weight), sums[v]);
    from += step;
  }
  WICK_UNROLLED for (int v = 0; v < kVectors; ++v) store(sums[v], out + v * kLanes, lanes);
}

void mix(const float* first, Index step, std::span<const float> weights, Index count, float* out) {
  Index i = 0;
  for (; i + 4 * kLanes <= count; i += 4 * kLanes) mix_vectors<4>(first + i, step, weights, kLanes, out + i);
  for (; i < count; i += kLanes) mix_vectors<1>(first + i, step, weights, count - i, out + i);
}

}  // namespace
}  // namespace wick::pixels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wick::pixels {

void mix(const float* first, Index step, std::span<const float> weights, Index count, float* out) {
  WICK_DISPATCH(mix)(first, step, weights, count, out);
}

}  // namespace wick::pixels
#endif
