// The two innermost loops of dsp.cc. They take every register, so they are whole functions of assembly, which no
// compiler flag can get in the way of. Beside each is what it does in C++.
#pragma once

#include "kernels/int8/packed.h"
#include "kernels/int8/steps.h"

namespace wick::int8::dsp {

inline constexpr Index kLanes = 4;

// Adds to sums[] the products of `u` with the first and the second window, and then those of `v`. For each four codes,
// `x` has the even and the odd ones of each window.
#ifdef __ARM_FEATURE_SIMD32
#define WICK_FOUR_CODES(weights, first, second) \
  "ldr r12, [" weights                          \
  "], #4\n"                                     \
  "sxtb16 lr, r12\n"                            \
  "sxtb16 r12, r12, ror #8\n"                   \
  "smlad " first ", r8, lr, " first             \
  "\n"                                          \
  "smlad " first ", r9, r12, " first            \
  "\n"                                          \
  "smlad " second ", r10, lr, " second          \
  "\n"                                          \
  "smlad " second ", r11, r12, " second "\n"
#define WICK_STEP "ldm r0!, {r8-r11}\n" WICK_FOUR_CODES("r1", "r4", "r5") WICK_FOUR_CODES("r2", "r6", "r7")

// clang-format off
[[gnu::naked, gnu::noinline]] static void multiply_words(const Word* /*x*/, const int8_t* /*u*/, const int8_t* /*v*/,
                                                  Word* /*sums*/, Index /*words*/) {
  __asm__(
      "push {r3-r11, lr}\n"
      "ldm r3, {r4-r7}\n"
      "ldr r3, [sp, #40]\n"
      "adds r3, #1\n"
      "lsrs r3, #1\n"
      "beq 3f\n"
      "bcc 2f\n"  // An odd count starts in the middle.
      "1:\n" WICK_STEP
      "2:\n" WICK_STEP
      "subs r3, #1\n"
      "bne 1b\n"
      "3: pop {r3}\n"
      "stm r3, {r4-r7}\n"
      "pop {r4-r11, pc}\n");
}
// clang-format on

#undef WICK_STEP
#undef WICK_FOUR_CODES
#else
inline void multiply_words(const Word* x, const int8_t* u, const int8_t* v, Word* sums, Index words) {
  for (; words > 0; --words, x += 4, u += kLanes, v += kLanes) {
    for (int i = 0; i < 4; ++i) {
      const Word weights = load(i < 2 ? u : v);
      sums[i] = add_products(add_products(sums[i], x[i % 2 * 2], even(weights)), x[i % 2 * 2 + 1], odd(weights));
    }
  }
}
#endif

// Four rows of weights, of which the first `words` words are multiplied with one row of codes.
struct Rows {
  Index step;
  Word offset;  // The negated zero point, in both halves.
  Index words;
};

#ifdef __ARM_FEATURE_SIMD32
#define WICK_ROW(address, sum)   \
  "ldr r11, " address            \
  "\n"                           \
  "sxtb16 r12, r11\n"            \
  "sxtb16 r11, r11, ror #8\n"    \
  "smlad " sum ", r9, r12, " sum \
  "\n"                           \
  "smlad " sum ", r10, r11, " sum "\n"

// clang-format off
[[gnu::naked, gnu::noinline]] static void multiply_rows(const int8_t* /*x*/, const int8_t* /*weights*/, Word* /*sums*/,
                                                 const Rows* /*rows*/) {
  __asm__(
      "push {r2, r4-r11, lr}\n"
      "ldm r3, {r3, r8, lr}\n"
      "add r2, r1, r3, lsl #1\n"
      "movs r4, #0\n movs r5, #0\n movs r6, #0\n movs r7, #0\n"
      "cmp lr, #0\n"
      "beq 2f\n"
      "1: ldr r10, [r0], #4\n"
      "sxtab16 r9, r8, r10\n"
      "sxtab16 r10, r8, r10, ror #8\n"
      WICK_ROW("[r1, r3]", "r5") WICK_ROW("[r1], #4", "r4")
      WICK_ROW("[r2, r3]", "r7") WICK_ROW("[r2], #4", "r6")
      "subs lr, #1\n"
      "bne 1b\n"
      "2: pop {r2}\n"
      "stm r2, {r4-r7}\n"
      "pop {r4-r11, pc}\n");
}
// clang-format on

#undef WICK_ROW
#else
inline void multiply_rows(const int8_t* x, const int8_t* weights, Word* sums, const Rows* rows) {
  for (Index i = 0; i < kLanes; ++i)
    sums[i] = dot(x, -low_half(rows->offset), weights + i * rows->step, rows->words * kLanes);
}
#endif

}  // namespace wick::int8::dsp
