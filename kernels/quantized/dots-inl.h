// The ways to multiply that every target has. tile-inl.h says what they supply.
#if defined(WICK_QUANTIZED_DOTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WICK_QUANTIZED_DOTS_INL_H
#undef WICK_QUANTIZED_DOTS_INL_H
#else
#define WICK_QUANTIZED_DOTS_INL_H
#endif

#include "kernels/quantized/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wick::quantized::HWY_NAMESPACE {

// Keeps a sum in its register, in the order of the source. Compilers would regroup the terms until they spill.
template <class Vector>
HWY_INLINE void pin([[maybe_unused]] Vector& sum) {
#if HWY_ARCH_X86 && HWY_TARGET != HWY_EMU128 && HWY_TARGET != HWY_SCALAR
  asm volatile("" : "+v"(sum.raw));
#endif
}

// What most have in common: four bytes of a row meet four of each column in a step.
template <Activations kOf, Format kBy>
struct Words {
  static constexpr Activations kActivations = kOf;
  static constexpr Format kFormat = kBy;
  static constexpr int kRows = kLanes >= 8 ? 6 : 2;
  static constexpr int kPanels = kLanes == 16 ? 4 : 1;
  static constexpr int kSinglePanels = 4;
  static constexpr Index kDepth = kChunkDepth;
  static constexpr int kSteps = 4;
  static constexpr Index kRowBytes = kDepth;
  static constexpr Index kBytes = kDepth * kPanelColumns * bits_of(kBy) / 8;
  using Left = const std::byte*;
  using Sum = Ints;

  HWY_INLINE static Left load_left(const std::byte* row) { return row; }

  // Nibbles keep their 8.
  template <int kStep>
  HWY_INLINE static Bytes right(const std::byte* panel) {
    if constexpr (kBy != Format::kInt4) return load_as(ByteTag(), panel + kStep * kStepBytes);
    const hn::ScalableTag<std::conditional_t<WICK_NEON, uint8_t, uint16_t>> tag;
    const auto pairs = load_as(tag, panel + kStep / 2 * kStepBytes);
    const Bytes shifted = hn::BitCast(ByteTag(), kStep % 2 == 0 ? pairs : hn::ShiftRight<4>(pairs));
    return WICK_NEON && kStep % 2 == 1 ? shifted : hn::And(shifted, hn::Set(ByteTag(), 15));
  }

  HWY_INLINE static Ints zero() { return ints(0); }
  HWY_INLINE static Ints start(const RoundedBlock& block) { return ints(kBy == Format::kInt4 ? block.offset : 0); }
  HWY_INLINE static Ints total(Ints sum) { return sum; }
  HWY_INLINE static Ints total(Ints sum, const RoundedBlock& /*block*/) { return sum; }
};

template <Format kBy>
struct PlainBlocks : Words<Activations::kBlocks, kBy> {
  template <int kStep>
  HWY_INLINE static void add(Ints& sum, const std::byte* left, Bytes right) {
    sum = hn::SumOfMulQuadAccumulate(IntTag(), hn::BitCast(ByteTag(), repeat_word(left + 4 * kStep)), right, sum);
    pin(sum);
  }
};

// In 16 bits, where no product saturates. Even and odd codes take a step each, since shifts part them most cheaply.
struct Widened : Words<Activations::kCodes, Format::kInt8> {
  static constexpr int kSteps = 8;
  static constexpr Index kRowBytes = 2 * kDepth;

  template <class Vector>
  HWY_INLINE static Vector every_other(Vector pairs, bool odd) {
    return hn::ShiftRight<8>(odd ? pairs : hn::ShiftLeft<8>(pairs));
  }

  static void arrange(Rows from, Index count, Index depth, std::byte* to, Index to_stride) {
    for (Index row = 0; row < count; ++row, to += to_stride) {
      for (Index i = 0; i < depth; i += kDepth) {
        const auto pairs = load_as(hn::Full128<int16_t>(), from.at(row) + i);
        store_lanes(every_other(pairs, false), to + 2 * i);
        store_lanes(every_other(pairs, true), to + 2 * i + kDepth);
      }
    }
  }

  template <int kStep>
  HWY_INLINE static Shorts right(const std::byte* panel) {
    if constexpr (kStep % 2 == 1) forget_origin(panel);  // Loading again spares a register.
    return every_other(load_as(ShortTag(), panel + kStep / 2 * kStepBytes), kStep % 2 == 1);
  }

  template <int kStep>
  HWY_INLINE static void add(Ints& sum, const std::byte* left, Shorts right) {
    const Shorts pair = hn::BitCast(ShortTag(), repeat_word(left + kStep % 2 * kDepth + kStep / 2 * 4));
    sum = hn::Add(sum, hn::WidenMulPairwiseAdd(IntTag(), pair, right));
    pin(sum);
  }
};

// Padding must be finite, so floats are always copied.
template <class T, Index kUnit>
void copy_padded(Rows from, Index count, Index depth, std::byte* to, Index to_stride) {
  for (Index row = 0; row < count; ++row, to += to_stride) {
    for (Index i = 0; i < round_up(depth, kUnit); i += kLanes) {
      const Floats values = load(reinterpret_cast<const float*>(from.at(row)) + i, std::max<Index>(depth - i, 0));
      if constexpr (std::is_same_v<T, float>) {
        store_lanes(values, to + i * sizeof(T));
      } else {
        store_lanes(hn::DemoteTo(hn::Rebind<T, FloatTag>(), values), to + i * sizeof(T));
      }
    }
  }
}

// Codes become floats in the registers, one row of the panel in each step. It serves a few rows.
template <Format kBy>
struct Decoding : Words<Activations::kFloats, kBy> {
  static constexpr int kRows = 2;
  static constexpr int kPanels = kLanes >= 8 ? 2 : 1;
  static constexpr Index kDepth = 8;
  static constexpr int kSteps = 8;
  static constexpr Index kRowBytes = 4 * kDepth;
  static constexpr Index kBytes = kPanelColumns * bits_of(kBy);
  static constexpr auto arrange = copy_padded<float, kBlockDepth>;
  using Sum = Floats;

  template <int kStep>
  HWY_INLINE static Floats right(const std::byte* panel) {
    constexpr bool kNibbles = kBy == Format::kInt4;
    constexpr int kBits = bits_of(kBy);
    constexpr int kAbove = 32 - kBits - kStep % 4 * 8 - (kNibbles ? kStep / 4 * 4 : 0);
    Ints words = load_as(IntTag(), panel + (kNibbles ? 0 : kStep / 4 * kStepBytes));
    if constexpr (kNibbles) words = hn::Xor(words, ints(static_cast<int32_t>(0x88888888)));
    return hn::ConvertTo(FloatTag(), hn::ShiftRight<32 - kBits>(hn::ShiftLeft<kAbove>(words)));
  }

  HWY_INLINE static Floats zero() { return splat(0); }

  template <int kStep>
  HWY_INLINE static void add(Floats& sum, const std::byte* left, Floats right) {
    sum = hn::MulAdd(splat(reinterpret_cast<const float*>(left)[kStep]), right, sum);
    pin(sum);
  }
};

}  // namespace wick::quantized::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
