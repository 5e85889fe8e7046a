// The instructions for narrow products that a processor may have, beside those of its SIMD level.
#pragma once

#include <cstdint>

namespace wick::quantized {

using Features = uint32_t;

inline constexpr Features kAvxVnni = 1 << 0;
inline constexpr Features kAvx512Vnni = 1 << 1;
inline constexpr Features kAvx512Bf16 = 1 << 2;
inline constexpr Features kArmDot = 1 << 3;
inline constexpr Features kArmI8mm = 1 << 4;
inline constexpr Features kArmBf16 = 1 << 5;
inline constexpr Features kArmFp16 = 1 << 6;

Features processor_features();

}  // namespace wick::quantized
