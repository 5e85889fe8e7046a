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

void pool(Pooling pooling, const Taps& taps, bool continues, float* results) {
  (pooling == Pooling::kSum ? pool_as<Pooling::kSum> : pool_as<Pooling::kMax>)(taps, continues, results);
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
