// The integer vectors of the target being compiled.
#if defined(WICK_QUANTIZED_INTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WICK_QUANTIZED_INTS_INL_H
#undef WICK_QUANTIZED_INTS_INL_H
#else
#define WICK_QUANTIZED_INTS_INL_H
#endif

#include <cstring>

#include "kernels/gemm/multiply-inl.h"

#undef WICK_WIDE_X86
#undef WICK_NEON
#define WICK_WIDE_X86 (HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3)
#define WICK_NEON (HWY_ARCH_ARM_A64 && (HWY_TARGET & HWY_ALL_NEON) != 0)
// Lets the assembler take an instruction of Arm's extensions.
#define WICK_EXTENDED(instruction) ".arch armv8.2-a+dotprod+i8mm+bf16+fp16\n" instruction

HWY_BEFORE_NAMESPACE();
namespace wick::quantized::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using ::wick::HWY_NAMESPACE::Floats;
using ::wick::HWY_NAMESPACE::FloatTag;
using ::wick::HWY_NAMESPACE::forget_origin;
using ::wick::HWY_NAMESPACE::kLanes;
using ::wick::HWY_NAMESPACE::load;
using ::wick::HWY_NAMESPACE::splat;
using ::wick::HWY_NAMESPACE::store;

using IntTag = hn::ScalableTag<int32_t>;
using ShortTag = hn::ScalableTag<int16_t>;
using ByteTag = hn::ScalableTag<int8_t>;
using NarrowTag = hn::Rebind<int8_t, ShortTag>;  // As many codes as a vector has shorts.
using Ints = hn::Vec<IntTag>;
using Shorts = hn::Vec<ShortTag>;
using Bytes = hn::Vec<ByteTag>;
inline constexpr Index kShortLanes = 2 * kLanes;

HWY_INLINE Ints ints(int32_t value) { return hn::Set(IntTag(), value); }
HWY_INLINE Shorts shorts(int32_t value) { return hn::Set(ShortTag(), static_cast<int16_t>(value)); }

// From any address.
template <class Tag>
HWY_INLINE hn::Vec<Tag> load_as(Tag tag, const void* from) {
  return hn::BitCast(tag, hn::LoadU(hn::Repartition<uint8_t, Tag>(), static_cast<const uint8_t*>(from)));
}
template <class Vector>
HWY_INLINE void store_lanes(Vector values, void* to) {
  const hn::Repartition<uint8_t, hn::DFromV<Vector>> bytes;
  hn::StoreU(hn::BitCast(bytes, values), bytes, static_cast<uint8_t*>(to));
}

// Four bytes, in every lane.
HWY_INLINE Ints repeat_word(const std::byte* from) {
  int32_t word = 0;
  std::memcpy(&word, from, sizeof(word));
  return ints(word);
}

// Tensors of codes can be read up to 16 bytes beyond their end.
HWY_INLINE Shorts load_codes(const int8_t* from, [[maybe_unused]] Index count) {
  if constexpr (kShortLanes <= 16) return hn::PromoteTo(ShortTag(), hn::LoadU(NarrowTag(), from));
  return hn::PromoteTo(ShortTag(), hn::LoadN(NarrowTag(), from, static_cast<size_t>(count)));
}

// Saturates, and writes only the first `count`.
HWY_INLINE void store_codes(Shorts codes, int8_t* to, Index count) {
  const auto narrow = hn::DemoteTo(NarrowTag(), codes);
  count >= kShortLanes ? hn::StoreU(narrow, NarrowTag(), to)
                       : hn::StoreN(narrow, NarrowTag(), to, static_cast<size_t>(count));
}

// The sums of products a * a_factors + b * b_factors, for as many lanes as a vector has shorts.
class PairSums {
 public:
  struct Factors {
    Shorts first, second;
  };

  HWY_INLINE PairSums() : first_(ints(0)), second_(ints(0)) {}

#if WICK_NEON
  HWY_INLINE static Factors factors(Shorts of_a, Shorts of_b) { return {of_a, of_b}; }

  HWY_INLINE void add(Shorts a, Shorts b, const Factors& by) {
    first_ = hn::ReorderWidenMulAccumulate(IntTag(), a, by.first, first_, second_);
    first_ = hn::ReorderWidenMulAccumulate(IntTag(), b, by.second, first_, second_);
  }
#else
  HWY_INLINE static Factors factors(Shorts of_a, Shorts of_b) {
    return {hn::InterleaveLower(ShortTag(), of_a, of_b), hn::InterleaveUpper(ShortTag(), of_a, of_b)};
  }

  HWY_INLINE void add(Shorts a, Shorts b, const Factors& by) {
    const Factors pairs = factors(a, b);
    first_ = hn::Add(first_, hn::WidenMulPairwiseAdd(IntTag(), pairs.first, by.first));
    second_ = hn::Add(second_, hn::WidenMulPairwiseAdd(IntTag(), pairs.second, by.second));
  }
#endif

  // Interleaving works within 16 bytes, which leaves the lanes in runs of four.
  template <int kHalf>
  HWY_INLINE Ints half() const {
#if HWY_TARGET == HWY_AVX3
    HWY_ALIGN static constexpr int32_t kOrder[] = {0, 1, 2, 3, 16, 17, 18, 19, 4, 5, 6, 7, 20, 21, 22, 23};
    const Ints order = hn::Add(hn::Load(IntTag(), kOrder), ints(8 * kHalf));
    return hn::TwoTablesLookupLanes(first_, second_, hn::IndicesFromVec(IntTag(), order));
#elif HWY_TARGET == HWY_AVX2
    return kHalf == 0 ? hn::ConcatLowerLower(IntTag(), second_, first_)
                      : hn::ConcatUpperUpper(IntTag(), second_, first_);
#else
    return kHalf == 0 ? first_ : second_;
#endif
  }

 private:
  Ints first_, second_;
};

}  // namespace wick::quantized::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
