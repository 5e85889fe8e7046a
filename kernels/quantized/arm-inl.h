// The ways to multiply on 64-bit Arm. Extensions are written in assembly, which needs no compiler flags.
#if defined(WICK_QUANTIZED_ARM_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WICK_QUANTIZED_ARM_INL_H
#undef WICK_QUANTIZED_ARM_INL_H
#else
#define WICK_QUANTIZED_ARM_INL_H
#endif

#include "kernels/quantized/dots-inl.h"

#if WICK_NEON
HWY_BEFORE_NAMESPACE();
namespace wick::quantized::HWY_NAMESPACE {

// A register holds a row's chunk, and each step names a lane of it.
template <Activations kOf, Format kBy>
struct ByLanes : Words<kOf, kBy> {
  static constexpr int kRows = 4;
  using Left = Bytes;

  HWY_INLINE static Bytes load_left(const std::byte* row) { return load_as(ByteTag(), row); }
};

// Each column has two sums, which meet at the end.
template <Activations kOf, Format kBy>
struct LongProducts : ByLanes<kOf, kBy> {
  static constexpr int kRows = 2;
  struct Sum {
    int32x4_t low, high;
  };

  HWY_INLINE static Sum zero() { return {vdupq_n_s32(0), vdupq_n_s32(0)}; }
  HWY_INLINE static Sum start(const RoundedBlock& /*block*/) { return zero(); }
  HWY_INLINE static Ints total(Sum sum) { return Ints(vpaddq_s32(sum.low, sum.high)); }
  HWY_INLINE static Ints total(Sum sum, const RoundedBlock& block) {
    return hn::Add(total(sum), ByLanes<kOf, kBy>::start(block));
  }

  template <int kStep>
  HWY_INLINE static void add(Sum& sum, Bytes left, Bytes right) {
    const int8x16_t codes = vreinterpretq_s8_s32(vdupq_laneq_s32(vreinterpretq_s32_s8(left.raw), kStep));
    sum.low = vpadalq_s16(sum.low, vmull_s8(vget_low_s8(codes), vget_low_s8(right.raw)));
    sum.high = vpadalq_s16(sum.high, vmull_high_s8(codes, right.raw));
    asm volatile("" : "+w"(sum.low), "+w"(sum.high));
  }
};

template <Activations kOf, Format kBy>
struct Dot : ByLanes<kOf, kBy> {
  static constexpr int kRows = kOf == Activations::kCodes ? 5 : 4;

  template <int kStep>
  HWY_INLINE static void add(Ints& sum, Bytes left, Bytes right) {
    asm volatile(WICK_EXTENDED("sdot %0.4s, %1.16b, %2.4b[%3]")
                 : "+w"(sum.raw)
                 : "w"(right.raw), "w"(left.raw), "n"(kStep));
  }
};

struct BFloatPairs : ByLanes<Activations::kFloats, Format::kBFloat16> {
  static constexpr Index kDepth = 8;
  static constexpr Index kRowBytes = 2 * kDepth;
  static constexpr Index kBytes = kSteps * kStepBytes;
  static constexpr auto arrange = copy_padded<hwy::bfloat16_t, kChunkDepth>;

  template <int kStep>
  HWY_INLINE static void add(Ints& sum, Bytes left, Bytes right) {
    asm volatile(WICK_EXTENDED("bfdot %0.4s, %1.8h, %2.2h[%3]")
                 : "+w"(sum.raw)
                 : "w"(right.raw), "w"(left.raw), "n"(kStep));
  }
};

// An instruction multiplies two rows by two columns, eight deep.
struct Matrices {
  static constexpr int kPairs = 3;
  static constexpr int kColumnPairs = kPanelColumns / 2;

  // In each chunk, the first row of a pair gets the first halves of both, and the second row the second halves.
  static void arrange(Rows from, Index count, Index depth, std::byte* to, Index to_stride) {
    const hn::Full128<int64_t> tag;
    for (Index row = 0; row < count; row += 2, to += 2 * to_stride) {
      const std::byte* first = from.at(row);
      const std::byte* second = from.at(std::min(row + 1, count - 1));
      for (Index i = 0; i < depth; i += kChunkDepth) {
        const auto a = load_as(tag, first + i);
        const auto b = load_as(tag, second + i);
        store_lanes(hn::InterleaveLower(tag, a, b), to + 2 * i);
        store_lanes(hn::InterleaveUpper(tag, a, b), to + 2 * i + kChunkDepth);
      }
    }
  }

  template <int kCount>
  HWY_INLINE static void multiply_tile(const std::byte* first_row, Index stride, const std::byte* panel, Index depth,
                                       std::byte* out, Index out_stride) {
    const std::byte* rows[kCount];
    Ints sums[kCount][kColumnPairs];
    WICK_UNROLLED for (int r = 0; r < kCount; ++r) {
      rows[r] = first_row + 2 * r * stride;
      WICK_UNROLLED for (int v = 0; v < kColumnPairs; ++v) sums[r][v] = ints(0);
    }
    for (const std::byte* end = panel + depth * kPanelColumns; panel != end;) {
      Bytes left[kCount];
      WICK_UNROLLED for (int r = 0; r < kCount; ++r) {
        asm volatile("ldr %q0, [%1], 16" : "=w"(left[r].raw), "+r"(rows[r]) : : "memory");
      }
      WICK_UNROLLED for (int v = 0; v < kColumnPairs; v += 2) {
        Bytes right[2];
        asm volatile("ldp %q0, %q1, [%2], 32" : "=w"(right[0].raw), "=w"(right[1].raw), "+r"(panel) : : "memory");
        WICK_UNROLLED for (int i = 0; i < 2 * kCount; ++i) {
          asm volatile(WICK_EXTENDED("smmla %0.4s, %1.16b, %2.16b")
                       : "+w"(sums[i / 2][v + i % 2].raw)
                       : "w"(left[i / 2].raw), "w"(right[i % 2].raw));
        }
      }
    }
    const hn::Full128<int64_t> tag;
    WICK_UNROLLED for (int r = 0; r < kCount; ++r, out += 2 * out_stride) {
      WICK_UNROLLED for (int v = 0; v < kColumnPairs; v += 2) {
        const auto a = hn::BitCast(tag, sums[r][v]);
        const auto b = hn::BitCast(tag, sums[r][v + 1]);
        store_lanes(hn::InterleaveLower(tag, a, b), out + 8 * v);
        store_lanes(hn::InterleaveUpper(tag, a, b), out + out_stride + 8 * v);
      }
    }
  }

  template <int kCount>
  HWY_NOINLINE static void multiply_rows(const Strip& strip, Index row) {
    const Strip own = strip;
    for (Index panel = 0; panel < own.panels; ++panel) {
      multiply_tile<kCount>(own.rows.at(row), own.rows.stride, own.weights.panel(panel), own.depth,
                            own.sums + row * own.sums_stride + panel * kStepBytes, own.sums_stride);
    }
  }

  static void multiply(const Strip& strip) {
    Index row = 0;
    for (; row + 2 * kPairs - 1 <= strip.row_count; row += 2 * kPairs) multiply_rows<kPairs>(strip, row);
    for (; row < strip.row_count; row += 2) multiply_rows<1>(strip, row);
  }
};

// Sums in float16 lose too much after a few dozen terms, so they are then added to ones in float32.
struct Halves {
  static constexpr Index kLongestSum = 64;
  using HalfTag = hn::Full128<uint16_t>;

  template <int kStep, int kRows>
  HWY_INLINE static void take_steps(const hn::Vec<HalfTag> (&left)[kRows], const std::byte* panel,
                                    hn::Vec<HalfTag> (&sums)[kRows][2]) {
    WICK_UNROLLED for (int v = 0; v < 2; ++v) {
      const auto right = load_as(HalfTag(), panel + (2 * kStep + v) * sizeof(Ints));
      WICK_UNROLLED for (int r = 0; r < kRows; ++r) {
        asm volatile(WICK_EXTENDED("fmla %0.8h, %1.8h, %2.h[%3]")
                     : "+w"(sums[r][v].raw)
                     : "w"(right.raw), "x"(left[r].raw), "n"(kStep));
      }
    }
    if constexpr (kStep < 7) take_steps<kStep + 1>(left, panel, sums);
  }

  template <int kRows>
  HWY_NOINLINE static void multiply_tile(const Strip& strip, Index row, Index panel) {
    const std::byte* weights = strip.weights.panel(panel);
    for (Index done = 0; done < strip.depth;) {
      const bool is_first = done == 0;
      hn::Vec<HalfTag> sums[kRows][2];
      WICK_UNROLLED for (int r = 0; r < kRows; ++r) sums[r][0] = sums[r][1] = hn::Zero(HalfTag());
      for (const Index end = std::min(done + kLongestSum, strip.depth); done < end; done += 8) {
        hn::Vec<HalfTag> left[kRows];
        WICK_UNROLLED for (int r = 0; r < kRows; ++r) left[r] = load_as(HalfTag(), strip.rows.at(row + r) + 2 * done);
        take_steps<0>(left, weights + 2 * done * kPanelColumns, sums);
      }
      WICK_UNROLLED for (int i = 0; i < 2 * kRows; ++i) {
        auto* out = reinterpret_cast<float*>(strip.sums + (row + i / 2) * strip.sums_stride) + panel * 16 + i % 2 * 8;
        Floats low;
        Floats high;
        asm("fcvtl %0.4s, %2.4h\nfcvtl2 %1.4s, %2.8h" : "=&w"(low.raw), "=w"(high.raw) : "w"(sums[i / 2][i % 2].raw));
        store(is_first ? low : hn::Add(load(out), low), out);
        store(is_first ? high : hn::Add(load(out + 4), high), out + 4);
      }
    }
  }

  static void multiply(const Strip& strip) {
    for (Index row = 0, rows = 0; row < strip.row_count; row += rows) {
      rows = row + kTileRows <= strip.row_count ? kTileRows : 1;
      for (Index panel = 0; panel < strip.panels; ++panel)
        (rows == 1 ? multiply_tile<1> : multiply_tile<kTileRows>)(strip, row, panel);
    }
  }
};

}  // namespace wick::quantized::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
