// Reads boolean masks as the additive ones that they stand for.
#if defined(WICK_ATTENTION_MASK_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WICK_ATTENTION_MASK_INL_H
#undef WICK_ATTENTION_MASK_INL_H
#else
#define WICK_ATTENTION_MASK_INL_H
#endif

#include <cstring>

#include "kernels/attention/blocks.h"
#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wick::HWY_NAMESPACE {

// Masks of padding are stored with a row for each query, and most blocks of a causal one are all alike.
inline bool repeats_first_row(const uint8_t* allowed, Index row_stride, Index step, Index rows, Index count) {
  for (Index row = 1; row < rows && row_stride != 0; ++row) {
    if (step != 1 || std::memcmp(allowed, allowed + row * row_stride, static_cast<size_t>(count)) != 0) return false;
  }
  return true;
}

inline void convert_mask(const uint8_t* allowed, Index step, Index count, float* added) {
  using attention_internal::kHidden;
  const hn::RebindToUnsigned<FloatTag> words;
  const hn::Rebind<uint8_t, FloatTag> bytes;
  Index i = 0;
  for (; step == 1 && i + kLanes <= count; i += kLanes) {
    const auto hidden = hn::Eq(hn::PromoteTo(words, hn::LoadU(bytes, allowed + i)), hn::Zero(words));
    store(hn::IfThenElseZero(hn::RebindMask(FloatTag(), hidden), splat(kHidden)), added + i);
  }
  for (; i < count; ++i) added[i] = allowed[i * step] != 0 ? 0 : kHidden;
}

}  // namespace wick::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
