#include "kernels/reduce/pool.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/reduce/pool.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wick::reduce::HWY_NAMESPACE {
namespace {

using namespace ::wick::HWY_NAMESPACE;

HWY_INLINE Floats load_apart(const float* from, Index step, Index count) {
  if (step == 1) return load(from, count);
  if (step == 2 && count >= kLanes) return load_every_other(from);
  const hn::RebindToSigned<FloatTag> ints;
  const auto lanes = hn::Min(hn::Iota(ints, 0), hn::Set(ints, static_cast<int32_t>(HWY_MIN(count, kLanes) - 1)));
  return hn::GatherIndex(FloatTag(), from, hn::Mul(lanes, hn::Set(ints, static_cast<int32_t>(step))));
}

template <Pooling kPooling>
void pool_as(const Taps taps, bool continues, float* results) {
  for (Index i = 0; i < taps.count; i += kLanes) {
    const Index left = taps.count - i;
    const float* from = taps.first + i * taps.step;
    Floats result = continues ? load(results + i, left) : load_apart(from, taps.step, left);
    for (Index t = continues ? 0 : 1; t < taps.taps; ++t) {
      const Floats x = load_apart(from + t * taps.tap_step, taps.step, left);
      result = kPooling == Pooling::kSum ? hn::Add(result, x) : hn::IfThenElse(hn::IsNaN(x), x, at_least(result, x));
    }
    store(result, results + i, left);
  }
}

// Sums the two halves of long windows apart, so that the error grows with the logarithm of their length.
void sum_pairwise(const Taps taps, bool continues, float* results) {
  constexpr Index kLongestRun = 64;
  constexpr Index kBlock = 64;
  if (taps.taps <= kLongestRun) return pool_as<Pooling::kSum>(taps, continues, results);
  const Index half = taps.taps / 2;
  for (Index i = 0; i < taps.count; i += kBlock) {
    const Index count = HWY_MIN(kBlock, taps.count - i);
    const float* first = taps.first + i * taps.step;
    float later[kBlock];
    sum_pairwise({first, half, taps.tap_step, count, taps.step}, continues, results + i);
    sum_pairwise({first + half * taps.tap_step, taps.taps - half, taps.tap_step, count, taps.step}, false, later);
    pool_as<Pooling::kSum>({later, 1, 0, count, 1}, true, results + i);
  }
}

void pool(Pooling pooling, const Taps& taps, bool continues, float* results) {
  (pooling == Pooling::kSum ? sum_pairwise : pool_as<Pooling::kMax>)(taps, continues, results);
}

}  // namespace
}  // namespace wick::reduce::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wick::reduce {

void pool(Pooling pooling, const Taps& taps, bool continues, float* results) {
  WICK_DISPATCH(pool)(pooling, taps, continues, results);
}

}  // namespace wick::reduce
#endif
