// 3 by 3 depthwise windows by Arm's dot products. The three codes of a column are brought side by side once, and then
// serve each window that meets them.
#if defined(WICK_QUANTIZED_DEPTHWISE_DOTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WICK_QUANTIZED_DEPTHWISE_DOTS_INL_H
#undef WICK_QUANTIZED_DEPTHWISE_DOTS_INL_H
#else
#define WICK_QUANTIZED_DEPTHWISE_DOTS_INL_H
#endif

#include "kernels/quantized/ints-inl.h"
#include "kernels/quantized/layer.h"

#if WICK_NEON
HWY_BEFORE_NAMESPACE();
namespace wick::quantized::HWY_NAMESPACE {

// Some positions of one line of results.
struct ColumnRun {
  const int8_t* rows[3];  // The first pixel of each. One in the padding has a step of 0.
  Index steps[3];
  Index pixels, first_pixel, positions;
  int8_t padding;
  std::byte* sums;
  Index sums_stride;
};

inline bool suits_columns(const Layer& layer) {
  const auto& [depth, height, width] = layer.axes;
  return (processor_features() & kArmDot) != 0 && depth.taps == 1 && depth.padding == 0 && height.taps == 3 &&
         width.taps == 3 && width.dilation == 1 && width.stride <= 2;
}

// Four bytes for each of 16 channels.
struct Quads {
  HWY_INLINE static Quads side_by_side(int8x16_t a, int8x16_t b, int8x16_t c, int8x16_t d) {
    const auto shorts = [](int8x16_t bytes) { return vreinterpretq_s16_s8(bytes); };
    const int16x8_t ab[] = {shorts(vzip1q_s8(a, b)), shorts(vzip2q_s8(a, b))};
    const int16x8_t cd[] = {shorts(vzip1q_s8(c, d)), shorts(vzip2q_s8(c, d))};
    return {vreinterpretq_s32_s16(vzip1q_s16(ab[0], cd[0])), vreinterpretq_s32_s16(vzip2q_s16(ab[0], cd[0])),
            vreinterpretq_s32_s16(vzip1q_s16(ab[1], cd[1])), vreinterpretq_s32_s16(vzip2q_s16(ab[1], cd[1]))};
  }

  HWY_INLINE static Quads zeros() { return {vdupq_n_s32(0), vdupq_n_s32(0), vdupq_n_s32(0), vdupq_n_s32(0)}; }

  HWY_INLINE Quads plus_dots(const Quads& x, const Quads& y) const {
    const auto dot = [](int32x4_t sum, int32x4_t left, int32x4_t right) {
      asm(WICK_EXTENDED("sdot %0.4s, %1.16b, %2.16b") : "+w"(sum) : "w"(left), "w"(right));
      return sum;
    };
    return {dot(a, x.a, y.a), dot(b, x.b, y.b), dot(c, x.c, y.c), dot(d, x.d, y.d)};
  }

  int32x4_t a, b, c, d;
};

// The three rows of 16 channels, from left to right.
struct Columns {
  HWY_INLINE Quads next() {
    if (HWY_UNLIKELY(static_cast<size_t>(x++) >= static_cast<size_t>(pixels))) {
      const int32x4_t all = vreinterpretq_s32_s8(vdupq_n_s8(padding));
      return {all, all, all, all};
    }
    const auto take = [](const int8_t*& row, int64_t step) {
      int8x16_t codes;
      asm volatile("ld1 {%0.16b}, [%1], %2" : "=w"(codes), "+r"(row) : "r"(step));
      return codes;
    };
    const int8x16_t last = take(bottom, bottom_step);
    return Quads::side_by_side(take(top, top_step), take(middle, middle_step), last, last);
  }

  const int8_t *top, *middle, *bottom;
  Index top_step, middle_step, bottom_step;
  Index x, pixels;
  int8_t padding;
};

template <int kStride>
HWY_NOINLINE void sum_by_columns(const ColumnRun& run, const int16_t* weights, Index channels) {
  const Index first = std::clamp<Index>(run.first_pixel, 0, run.pixels);
  const Index sums_stride = run.sums_stride;
  for (Index channel = 0; channel < channels; channel += 16) {
    const auto tap = [&](int number) {
      const int16_t* wide = weights + number * channels + channel;
      return vuzp1q_s8(vreinterpretq_s8_s16(vld1q_s16(wide)), vreinterpretq_s8_s16(vld1q_s16(wide + 8)));
    };
    const auto weights_at = [&](int i) { return Quads::side_by_side(tap(i), tap(3 + i), tap(6 + i), vdupq_n_s8(0)); };
    const auto row = [&](int i) { return run.rows[i] + first * run.steps[i] + channel; };
    const Quads left = weights_at(0), centre = weights_at(1), right = weights_at(2);
    Columns columns{row(0),       row(1),          row(2),     run.steps[0], run.steps[1],
                    run.steps[2], run.first_pixel, run.pixels, run.padding};
    std::byte* out = run.sums + 4 * channel;
    Index positions = run.positions;
    // The next column ends one window and starts another, in the same registers. It may be the centre of a third.
    const auto finish = [&](Quads & sums, Quads & third) __attribute__((always_inline)) {
      const Quads column = columns.next();
      sums = sums.plus_dots(column, right);
      asm volatile("stp %q0, %q1, [%4]\nstp %q2, %q3, [%4, 32]"
                   :
                   : "w"(sums.a), "w"(sums.b), "w"(sums.c), "w"(sums.d), "r"(out)
                   : "memory");
      out += sums_stride;
      sums = Quads::zeros().plus_dots(column, left);
      third = third.plus_dots(kStride == 1 ? column : columns.next(), centre);
      return --positions > 0;
    };
    Quads even = Quads::zeros().plus_dots(columns.next(), left);
    const Quads second = columns.next();
    even = even.plus_dots(second, centre);
    if constexpr (kStride == 1) {
      Quads odd = Quads::zeros().plus_dots(second, left);
      while (finish(even, odd) && finish(odd, even)) continue;
    } else {
      while (finish(even, even)) continue;
    }
  }
}

}  // namespace wick::quantized::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
