// Sixteen codes at a time. The innermost loops are assembly, because GCC 12 does not write loops that predicate their
// own tail. Products take the codes as they are, so the zero point is taken off afterwards, times the sum of the
// weights.
#ifdef __ARM_FEATURE_MVE

#include "kernels/int8/for_speed.h"
// The pragma must come first.
#include <arm_mve.h>

#include <cstddef>

#include "kernels/int8/tiles.h"

namespace wick::int8::helium {
namespace {

constexpr Index kLanes = 4;  // Of sums.

// Runs `body` for each 16 of the operand `count`, with the lanes beyond it switched off.
#define WICK_EACH_VECTOR(body) "wlstp.8 lr, %[count], 2f\n1:\n" body "letp lr, 1b\n2:\n"

template <int kStep>
[[gnu::always_inline]] inline void spread(void* to, const int8_t* from, Index count) {
  __asm__ volatile(WICK_EACH_VECTOR("vldrb.8 q0, [%[from]], #16\n"
                                    "vstrb.8 q0, [%[to]], %[step]\n")
                   : [to] "+&r"(to), [from] "+&r"(from)
                   : [count] "r"(count), [step] "I"(kStep)
                   : "q0", "lr", "memory");
}

[[gnu::always_inline]] inline int32x4_t vector_of(uint32_t a, uint32_t b, uint32_t c, uint32_t d) {
  int32x4_t lanes;
  __asm__("vmov %q0[2], %q0[0], %1, %3\n vmov %q0[3], %q0[1], %2, %4" : "=w"(lanes) : "r"(a), "r"(b), "r"(c), "r"(d));
  return lanes;
}

// Lane i has the scaling number i * `step`.
[[gnu::noinline, gnu::cold]] int32x4_t scaled_one_by_one(int32x4_t sums, const Scaling* scalings, Index step) {
  int32_t lanes[kLanes];
  vstrwq_s32(lanes, sums);
  for (Index i = 0; i < kLanes; ++i) lanes[i] = scaled(lanes[i], scalings[i * step]);
  return vldrwq_s32(lanes);
}

// In bytes, of scalings that are kStep apart.
template <int kStep>
[[gnu::always_inline]] inline uint32x4_t offsets() {
  return vmulq_n_u32(vidupq_n_u32(0, kStep), sizeof(Scaling));
}

// Of the scalings number kAt after those at `addresses`.
template <int kAt, size_t kField>
[[gnu::always_inline]] inline int32x4_t field(uint32x4_t addresses) {
  int32x4_t values;
  __asm__("vldrw.u32 %q0, [%q1, %2]" : "=&w"(values) : "w"(addresses), "I"(kAt * sizeof(Scaling) + kField) : "memory");
  return values;
}

// For shifts from kUpperWordShift on.
template <int kAt>
[[gnu::always_inline]] inline int32x4_t scaled_lanes(int32x4_t sums, uint32x4_t addresses) {
  const int32x4_t biases = field<kAt, offsetof(Scaling, bias)>(addresses);
  const int32x4_t multipliers = field<kAt, offsetof(Scaling, multiplier)>(addresses);
  const int32x4_t upper = vmulhq_s32(vaddq_s32(sums, biases), multipliers);
  const int32x4_t shifts = field<kAt, offsetof(Scaling, shift)>(addresses);
  return vrshlq_s32(upper, vnegq_s32(vsubq_n_s32(shifts, 32)));
}

bool needs_only_upper_words(const Layer& layer) {
  int32_t least = kUpperWordShift;
  const uint32x4_t apart = offsets<1>();
  for_each_group<kLanes>(layer.outputs, [&](Index at) {
    least = vminvq_s32(least, vldrwq_gather_offset_s32(&layer.scalings[at].shift, apart));
  });
  return least == kUpperWordShift;
}

class Clamp {
 public:
  explicit Clamp(const Output& output) : low_(vdupq_n_s32(output.low)), high_(vdupq_n_s32(output.high)) {}
  [[gnu::always_inline]] int32x4_t operator()(int32x4_t codes) const {
    return vmaxq_s32(vminq_s32(codes, high_), low_);
  }

 private:
  int32x4_t low_;
  int32x4_t high_;
};

// The windows take turns, 16 codes each. A vector of sums is one channel of four pixels.
struct FourWindows {
  static constexpr Index kPixels = 4;

  [[gnu::always_inline]] static void copy(int8_t* to, const int8_t* from, Index count) { spread<16>(to, from, count); }

  [[gnu::always_inline]] static void fill(int8_t* to, int32_t code, Index count) {
    __asm__ volatile(WICK_EACH_VECTOR("vstrb.8 %q[codes], [%[to]], #16\n")
                     : [to] "+&r"(to)
                     : [count] "r"(count), [codes] "w"(vdupq_n_s8(static_cast<int8_t>(code)))
                     : "lr", "memory");
  }

  [[gnu::always_inline]] static void place(Index pixel, const int8_t* codes, Index length, int32_t /*zero_point*/,
                                           uint32_t* tile) {
    spread<16 * kPixels>(tile + 4 * pixel, codes, length);
  }

  [[gnu::noinline]] static void multiply(const uint32_t* tile, Index length, const Layer& layer, Index begin, Index end,
                                         Index pixels, int8_t* out) {
    const Clamp clamp(layer.output);
    const int32x4_t zero_point = vdupq_n_s32(layer.output.zero_point);
    const uint32x4_t places = vmulq_n_u32(vminq_u32(vidupq_n_u32(0, 1), vdupq_n_u32(pixels - 1)), layer.outputs);
    const uint32_t input_zero_point = layer.input_zero_point;
    const int8_t* row = layer.weights + begin * length;
    out += begin;
    for (const Scaling *scaling = layer.scalings + begin, *const last = layer.scalings + end; scaling != last;
         ++scaling, row += length) {
      uint32_t a = 0, b = 0, c = 0, d = 0, weight_sum = 0;
      const uint32_t* x = tile;
      const int8_t* weights = row;
#define WICK_WINDOW(sum) "vldrb.8 q1, [%[x]], #16\n vmladava.s8 %[" sum "], q0, q1\n"
      __asm__(WICK_EACH_VECTOR("vldrb.8 q0, [%[weights]], #16\n vaddva.s8 %[weight_sum], q0\n"  //
                               WICK_WINDOW("a") WICK_WINDOW("b") WICK_WINDOW("c") WICK_WINDOW("d"))
              : [a] "+&Te"(a), [b] "+&Te"(b), [c] "+&Te"(c), [d] "+&Te"(d), [weight_sum] "+&Te"(weight_sum),
                [x] "+&r"(x), [weights] "+&r"(weights)
              : [count] "r"(length)
              : "q0", "q1", "lr", "memory");
#undef WICK_WINDOW
      int32x4_t sums = vsubq_n_s32(vector_of(a, b, c, d), static_cast<int32_t>(weight_sum * input_zero_point));
      if (scaling->shift < kUpperWordShift) [[unlikely]] {
        sums = scaled_one_by_one(sums, scaling, 0);
      } else {
        sums = vmulhq_s32(vaddq_n_s32(sums, scaling->bias), vdupq_n_s32(scaling->multiplier));
        sums = vrshlq_n_s32(sums, 32 - scaling->shift);
      }
      vstrbq_scatter_offset_s32(out++, places, clamp(vaddq_s32(sums, zero_point)));
    }
  }
};

// The sums of two rows of weights.
[[gnu::always_inline]] inline void dots(const int8_t* x, uint32_t zero_point, const int8_t* u, const int8_t* v,
                                        Index count, uint32_t& first, uint32_t& second) {
  uint32_t a = 0, b = 0, u_sum = 0, v_sum = 0;
#define WICK_ROW(row, sum) \
  "vldrb.8 q1, [%[" row "]], #16\n vmladava.s8 %[" sum "], q0, q1\n vaddva.s8 %[" row "_sum], q1\n"
  __asm__(WICK_EACH_VECTOR("vldrb.8 q0, [%[x]], #16\n" WICK_ROW("u", "a") WICK_ROW("v", "b"))
          : [a] "+&Te"(a), [b] "+&Te"(b), [u_sum] "+&Te"(u_sum), [v_sum] "+&Te"(v_sum), [x] "+&r"(x), [u] "+&r"(u),
            [v] "+&r"(v)
          : [count] "r"(count)
          : "q0", "q1", "lr", "memory");
#undef WICK_ROW
  first = a - u_sum * zero_point;
  second = b - v_sum * zero_point;
}

#undef WICK_EACH_VECTOR

// Of eight channels, as halves. Multiplying those parts the even channels from the odd ones.
[[gnu::always_inline]] inline void add_taps(const Patch& patch, const int8_t* x, const int8_t* weights,
                                            Index weights_row, Index channels, int32_t zero_point, int32x4_t& evens,
                                            int32x4_t& odds) {
  Index rows = patch.rows;
  if (rows == 0) return;
  __asm__(
      "1: dls lr, %[columns]\n"
      "2: vldrb.s16 q0, [%[x]]\n"
      "vldrb.s16 q1, [%[weights]]\n"
      "vsub.i16 q0, q0, %[zero_point]\n"
      "add %[x], %[x_step]\n"
      "vmullb.s16 q2, q0, q1\n"
      "vadd.i32 %q[evens], %q[evens], q2\n"
      "vmullt.s16 q2, q0, q1\n"
      "add %[weights], %[weights_step]\n"
      "vadd.i32 %q[odds], %q[odds], q2\n"
      "le lr, 2b\n"
      "add %[x], %[x_rest]\n"
      "add %[weights], %[weights_rest]\n"
      "subs %[rows], #1\n"
      "bne 1b\n"
      : [evens] "+&w"(evens), [odds] "+&w"(odds), [x] "+&l"(x), [weights] "+&l"(weights), [rows] "+&r"(rows)
      : [columns] "r"(patch.columns), [zero_point] "r"(zero_point), [x_step] "r"(patch.column_step),
        [weights_step] "r"(channels), [x_rest] "r"(patch.row_step - patch.columns * patch.column_step),
        [weights_rest] "r"(weights_row - patch.columns * channels)
      : "q0", "q1", "q2", "lr", "cc", "memory");
}

}  // namespace

void convolve(const Window& window, Index groups, const Layer& layer, const int8_t* x, int8_t* out, uint32_t* scratch) {
  convolve_by_tiles<FourWindows>(window, groups, layer, x, out, scratch);
}

[[gnu::flatten]] void convolve_depthwise(const Window& window, const Layer& layer, const int8_t* x, int8_t* out) {
  const Index channels = window.channels;
  if (channels < 2 * kLanes) return plain::convolve_depthwise(window, layer, x, out);
  const int32_t zero_point = layer.input_zero_point;
  const Index weights_row = window.across.kernel * channels;
  const Output output = layer.output;
  const Scaling* const scalings = layer.scalings;
  const bool is_quick = needs_only_upper_words(layer);
  const uint32x4_t apart = offsets<2>();
  for_each_patch(window, x, [&](const Patch patch) {
    const int8_t* const weights = layer.weights + patch.first_tap * channels;
    for_each_group<2 * kLanes>(channels, [&](Index at) {
      int32x4_t evens = vdupq_n_s32(0);
      int32x4_t odds = vdupq_n_s32(0);
      add_taps(patch, patch.corner + at, weights + at, weights_row, channels, zero_point, evens, odds);
      if (is_quick) [[likely]] {
        const uint32x4_t addresses = vaddq_n_u32(apart, reinterpret_cast<uintptr_t>(scalings + at));
        evens = scaled_lanes<0>(evens, addresses);
        odds = scaled_lanes<1>(odds, addresses);
      } else {
        evens = scaled_one_by_one(evens, scalings + at, 2);
        odds = scaled_one_by_one(odds, scalings + at + 1, 2);
      }
      int16x8_t codes = vqmovntq_s32(vqmovnbq_s32(vreinterpretq_s16_s32(evens), evens), odds);
      codes = vqaddq_n_s16(codes, static_cast<int16_t>(output.zero_point));
      codes = vminq_s16(codes, vdupq_n_s16(static_cast<int16_t>(output.high)));
      vstrbq_s16(out + at, vmaxq_s16(codes, vdupq_n_s16(static_cast<int16_t>(output.low))));
    });
    out += channels;
  });
}

void linear(Index inputs, const Layer& layer, const int8_t* x, int8_t* out) {
  if (layer.outputs < kLanes) {
    for (Index at = 0; at < layer.outputs; ++at) {
      const int8_t* const row = layer.weights + at * inputs;
      uint32_t sum = 0;
      dots(x, layer.input_zero_point, row, row, inputs, sum, sum);
      out[at] = requantize(sum, layer.scalings[at], layer.output);
    }
    return;
  }
  const Clamp clamp(layer.output);
  const bool is_quick = needs_only_upper_words(layer);
  const uint32x4_t apart = offsets<1>();
  for_each_group<kLanes>(layer.outputs, [&](Index at) {
    const int8_t* const rows = layer.weights + at * inputs;
    const Scaling* const scalings = layer.scalings + at;
    uint32_t a, b, c, d;
    dots(x, layer.input_zero_point, rows, rows + inputs, inputs, a, b);
    dots(x, layer.input_zero_point, rows + 2 * inputs, rows + 3 * inputs, inputs, c, d);
    int32x4_t sums = vector_of(a, b, c, d);
    sums = is_quick ? scaled_lanes<0>(sums, vaddq_n_u32(apart, reinterpret_cast<uintptr_t>(scalings)))
                    : scaled_one_by_one(sums, scalings, 1);
    vstrbq_s32(out + at, clamp(vaddq_n_s32(sums, layer.output.zero_point)));
  });
}

void add(Index count, const Sum& sum, const int8_t* a, const int8_t* b, int8_t* out) {
  const Sum s = sum;  // A copy, which writes to `out` cannot change.
  const Clamp clamp(s.output);
  const int32x4_t start = vdupq_n_s32(start_of(s));
  for (const int8_t* const end = a + count / kLanes * kLanes; a != end; a += kLanes, b += kLanes, out += kLanes) {
    const int32x4_t total =
        vmlaq_n_s32(vmlaq_n_s32(start, vldrbq_s32(a), s.a_multiplier), vldrbq_s32(b), s.b_multiplier);
    vstrbq_s32(out, clamp(vshlq_r_s32(total, -s.shift)));
  }
  plain::add(count % kLanes, sum, a, b, out);
}

}  // namespace wick::int8::helium

#endif
