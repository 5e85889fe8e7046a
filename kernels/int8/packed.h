// The instructions of Arm's DSP extension, which work on four bytes or two halves of a word, and what each does in C++.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>

// Firmware is optimized for size, where a call to one of these would cost more than its body.
#define WICK_PACKED [[gnu::always_inline]] inline

namespace wick::int8 {

using Word = uint32_t;

// The processors that have the extension also take any alignment.
WICK_PACKED Word load(const int8_t* codes) {
  Word word;
  std::memcpy(&word, codes, sizeof(word));
  return word;
}
WICK_PACKED void store(int8_t* codes, Word word) { std::memcpy(codes, &word, sizeof(word)); }

WICK_PACKED Word halves(int32_t low, int32_t high) {
  return (static_cast<Word>(low) & 0xffff) | static_cast<Word>(high) << 16;
}
WICK_PACKED int32_t low_half(Word word) { return static_cast<int16_t>(word); }
WICK_PACKED int32_t high_half(Word word) { return static_cast<int32_t>(word) >> 16; }
WICK_PACKED Word four_times(int32_t code) { return (static_cast<Word>(code) & 0xff) * 0x01010101; }

#ifdef __ARM_FEATURE_SIMD32

// Inline assembly, because GCC's intrinsics do not fold the rotation into the instruction.
#define WICK_INSTRUCTION(text, ...)           \
  Word result;                                \
  __asm__(text : "=r"(result) : __VA_ARGS__); \
  return result

WICK_PACKED Word even(Word bytes) { WICK_INSTRUCTION("sxtb16 %0, %1", "r"(bytes)); }
WICK_PACKED Word odd(Word bytes) { WICK_INSTRUCTION("sxtb16 %0, %1, ror #8", "r"(bytes)); }
WICK_PACKED Word add_even(Word to, Word bytes) { WICK_INSTRUCTION("sxtab16 %0, %1, %2", "r"(to), "r"(bytes)); }
WICK_PACKED Word add_odd(Word to, Word bytes) { WICK_INSTRUCTION("sxtab16 %0, %1, %2, ror #8", "r"(to), "r"(bytes)); }
WICK_PACKED Word add_products(Word sum, Word a, Word b) {
  WICK_INSTRUCTION("smlad %0, %1, %2, %3", "r"(a), "r"(b), "r"(sum));
}
WICK_PACKED Word add_low_product(Word sum, Word a, Word b) {
  WICK_INSTRUCTION("smlabb %0, %1, %2, %3", "r"(a), "r"(b), "r"(sum));
}
WICK_PACKED Word add_high_product(Word sum, Word a, Word b) {
  WICK_INSTRUCTION("smlatt %0, %1, %2, %3", "r"(a), "r"(b), "r"(sum));
}
WICK_PACKED Word low_halves(Word a, Word b) { WICK_INSTRUCTION("pkhbt %0, %1, %2, lsl #16", "r"(a), "r"(b)); }
WICK_PACKED Word high_halves(Word a, Word b) { WICK_INSTRUCTION("pkhtb %0, %2, %1, asr #16", "r"(a), "r"(b)); }
WICK_PACKED Word saturated(int32_t value) { WICK_INSTRUCTION("ssat %0, #8, %1", "r"(value)); }

#undef WICK_INSTRUCTION

template <int kByte>
WICK_PACKED Word with_byte(Word word, Word byte) {
  __asm__("bfi %0, %1, %2, #8" : "+r"(word) : "r"(byte), "I"(8 * kByte));
  return word;
}

WICK_PACKED Word pick_where_at_least(Word a, Word b, Word then, Word otherwise) {
  Word result;
  __asm__("ssub8 %0, %1, %2\n sel %0, %3, %4" : "=&r"(result) : "r"(a), "r"(b), "r"(then), "r"(otherwise) : "cc");
  return result;
}

#else

// Bytes 0 and 2, or 1 and 3, as signed halves.
WICK_PACKED Word even(Word bytes) { return halves(static_cast<int8_t>(bytes), static_cast<int8_t>(bytes >> 16)); }
WICK_PACKED Word odd(Word bytes) { return even(bytes >> 8); }

// Adds those to the halves of `to`.
WICK_PACKED Word add_even(Word to, Word bytes) {
  return halves(low_half(to) + low_half(even(bytes)), high_half(to) + high_half(even(bytes)));
}
WICK_PACKED Word add_odd(Word to, Word bytes) { return add_even(to, bytes >> 8); }

WICK_PACKED Word add_low_product(Word sum, Word a, Word b) { return sum + low_half(a) * low_half(b); }
WICK_PACKED Word add_high_product(Word sum, Word a, Word b) { return sum + high_half(a) * high_half(b); }
WICK_PACKED Word add_products(Word sum, Word a, Word b) { return add_high_product(add_low_product(sum, a, b), a, b); }

WICK_PACKED Word low_halves(Word a, Word b) { return halves(low_half(a), low_half(b)); }
WICK_PACKED Word high_halves(Word a, Word b) { return halves(high_half(a), high_half(b)); }

// To the range of a code.
WICK_PACKED Word saturated(int32_t value) { return static_cast<Word>(std::clamp<int32_t>(value, INT8_MIN, INT8_MAX)); }

template <int kByte>
WICK_PACKED Word with_byte(Word word, Word byte) {
  return (word & ~(Word{0xff} << 8 * kByte)) | (byte & 0xff) << 8 * kByte;
}

// Byte by byte: a >= b ? then : otherwise.
WICK_PACKED Word pick_where_at_least(Word a, Word b, Word then, Word otherwise) {
  Word mask = 0;
  for (int shift = 0; shift < 32; shift += 8) {
    if (static_cast<int8_t>(a >> shift) >= static_cast<int8_t>(b >> shift)) mask |= Word{0xff} << shift;
  }
  return (then & mask) | (otherwise & ~mask);
}

#endif

WICK_PACKED Word larger_bytes(Word a, Word b) { return pick_where_at_least(a, b, a, b); }
WICK_PACKED Word smaller_bytes(Word a, Word b) { return pick_where_at_least(a, b, b, a); }

}  // namespace wick::int8
