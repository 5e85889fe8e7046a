// The ways to multiply with AVX2 and AVX-512. Extensions are written in assembly, which needs no compiler flags.
#if defined(WICK_QUANTIZED_X86_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WICK_QUANTIZED_X86_INL_H
#undef WICK_QUANTIZED_X86_INL_H
#else
#define WICK_QUANTIZED_X86_INL_H
#endif

#include <array>

#include "kernels/quantized/dots-inl.h"

#if WICK_WIDE_X86
HWY_BEFORE_NAMESPACE();
namespace wick::quantized::HWY_NAMESPACE {

inline constexpr Features kVnni = HWY_TARGET == HWY_AVX3 ? kAvx512Vnni : kAvxVnni;

// Of the products of unsigned bytes and signed ones. It saturates, so each caller must rule that out.
HWY_INLINE Shorts sum_pairs(Bytes magnitudes, Bytes codes) {
  return hn::SatWidenMulPairwiseAdd(ShortTag(), hn::BitCast(hn::ScalableTag<uint8_t>(), magnitudes), codes);
}

HWY_INLINE Ints widen_pairs(Shorts sums) { return hn::WidenMulPairwiseAdd(IntTag(), sums, shorts(1)); }

// This way a tile fits the 16 registers of AVX2 exactly, and no sum follows its own product at once.
#define WICK_ADD_TWO(multiply, add, sums, word, right)                                                 \
  Ints product;                                                                                        \
  Ints repeated = repeat_word(word);                                                                   \
  asm volatile(multiply " %3, %4, %2\n" multiply " %3, %5, %3\n" add " %2, %0, %0\n" add " %3, %1, %1" \
               : "+v"((sums)[0].raw), "+v"((sums)[1].raw), "=&v"(product.raw), "+&v"(repeated.raw)     \
               : "v"((right)[0].raw), "v"((right)[1].raw))

struct WidenedTightly : Widened {
  template <int kStep>
  HWY_INLINE static void add_two(Ints* sums, const std::byte* left, const Shorts* right) {
    WICK_ADD_TWO("vpmaddwd", "vpaddd", sums, left + kStep % 2 * kDepth + kStep / 2 * 4, right);
  }
};

// A block puts 16 products of at most 15 * 128 in each lane, so its sums fit 16 bits.
struct ShortSums : Words<Activations::kBlocks, Format::kInt4> {
  using Sum = Shorts;

  template <int kStep>
  HWY_INLINE static Bytes right(const std::byte* panel) {
    if constexpr (HWY_TARGET == HWY_AVX3) return Words::right<kStep>(panel);
    // No register is left for the mask, or for the other nibbles.
    HWY_ALIGN static constexpr auto kMask = [] {
      std::array<int8_t, sizeof(Bytes)> mask{};
      mask.fill(15);
      return mask;
    }();
    forget_origin(panel);
    Shorts pairs = hn::ShiftRight<kStep % 2 * 4>(load_as(ShortTag(), panel + kStep / 2 * kStepBytes));
    if constexpr (HWY_TARGET == HWY_AVX2) asm volatile("vpand %1, %0, %0" : "+x"(pairs.raw) : "m"(kMask));
    return hn::BitCast(ByteTag(), pairs);
  }

  HWY_INLINE static Shorts start(const RoundedBlock& /*block*/) { return shorts(0); }
  HWY_INLINE static Ints total(Shorts sum, const RoundedBlock& block) {
    return hn::Add(widen_pairs(sum), ints(block.offset));
  }

  template <int kStep>
  HWY_INLINE static void add(Shorts& sum, const std::byte* left, Bytes right) {
    sum = hn::Add(sum, sum_pairs(right, hn::BitCast(ByteTag(), repeat_word(left + 4 * kStep))));
    pin(sum);
  }

  template <int kStep>
  HWY_INLINE static void add_two(Shorts* sums, const std::byte* left, const Bytes* right) {
    WICK_ADD_TWO("vpmaddubsw", "vpaddw", sums, left + 4 * kStep, right);
  }
};

// The weights' signs move to the activations. Two products are then at most 2 * 128 * 127.
struct MovedSigns : Words<Activations::kBlocks, Format::kInt8> {
  static constexpr int kRows = 4;

  template <int kStep>
  HWY_INLINE static void add(Ints& sum, const std::byte* left, Bytes right) {
    const Bytes codes = hn::BitCast(ByteTag(), repeat_word(left + 4 * kStep));
    sum = hn::Add(sum, widen_pairs(sum_pairs(hn::Abs(right), hn::IfNegativeThenNegOrUndefIfZero(right, codes))));
    pin(sum);
  }
};

template <class Unsigned, class Signed>
HWY_INLINE void add_quads(Ints& sum, Unsigned magnitudes, Signed codes) {
#if HWY_TARGET == HWY_AVX3
  asm volatile("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(magnitudes.raw), "v"(codes.raw));
#else
  asm volatile("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum.raw) : "x"(magnitudes.raw), "x"(codes.raw));
#endif
}

template <Format kBy>
struct UnsignedCodes : Words<Activations::kCodes, kBy> {
  static constexpr int32_t kCodeOffset = 128;

  static void arrange(Rows from, Index count, Index depth, std::byte* to, Index to_stride) {
    const auto flip = [](auto tag, const std::byte* codes, std::byte* flipped)
                          HWY_ATTR { store_lanes(hn::Xor(load_as(tag, codes), hn::Set(tag, INT8_MIN)), flipped); };
    for (Index row = 0; row < count; ++row, to += to_stride) {
      Index i = 0;
      for (; i + 4 * kLanes <= depth; i += 4 * kLanes) flip(ByteTag(), from.at(row) + i, to + i);
      for (; i < depth; i += kChunkDepth) flip(hn::Full128<int8_t>(), from.at(row) + i, to + i);
    }
  }
};

struct PairsInParts : UnsignedCodes<Format::kInt8InParts> {
  // The weights stay in memory, which leaves AVX2 a register for the ones.
  template <int kStep>
  HWY_INLINE static const Bytes* right(const std::byte* panel) {
    return reinterpret_cast<const Bytes*>(panel + kStep * kStepBytes);
  }

  template <int kStep>
  HWY_INLINE static void add(Ints& sum, const std::byte* left, const Bytes* right) {
    Ints product;
    asm volatile("vpmaddubsw %3, %2, %1\nvpmaddwd %4, %1, %1\nvpaddd %1, %0, %0"
                 : "+v"(sum.raw), "=&v"(product.raw)
                 : "v"(repeat_word(left + 4 * kStep).raw), "m"(right->raw), "v"(shorts(1).raw));
  }
};

struct VnniCodes : UnsignedCodes<Format::kInt8> {
  template <int kStep>
  HWY_INLINE static void add(Ints& sum, const std::byte* left, Bytes right) {
    add_quads(sum, repeat_word(left + 4 * kStep), right);
  }
};

// The weights are the unsigned side: nibbles with their 8, and bytes with 128.
template <Format kBy>
struct VnniBlocks : Words<Activations::kBlocks, kBy> {
  template <int kStep>
  HWY_INLINE static Bytes right(const std::byte* panel) {
    if constexpr (kBy == Format::kInt4) return ShortSums::right<kStep>(panel);
    return hn::Xor(load_as(ByteTag(), panel + kStep * kStepBytes), hn::Set(ByteTag(), INT8_MIN));
  }

  HWY_INLINE static Ints start(const RoundedBlock& block) {
    return hn::ShiftLeft < kBy == Format::kInt4 ? 0 : 4 > (ints(block.offset));
  }

  template <int kStep>
  HWY_INLINE static void add(Ints& sum, const std::byte* left, Bytes right) {
    add_quads(sum, right, repeat_word(left + 4 * kStep));
  }
};

#if HWY_TARGET == HWY_AVX3
struct BFloatPairs : Words<Activations::kFloats, Format::kBFloat16> {
  static constexpr Index kDepth = 8;
  static constexpr Index kRowBytes = 2 * kDepth;
  static constexpr Index kBytes = kSteps * kStepBytes;
  static constexpr auto arrange = copy_padded<hwy::bfloat16_t, kChunkDepth>;

  template <int kStep>
  HWY_INLINE static void add(Ints& sum, const std::byte* left, Bytes right) {
    asm volatile("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(repeat_word(left + 4 * kStep).raw), "v"(right.raw));
  }
};
#endif

}  // namespace wick::quantized::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
