// The dtypes, numbered as PyTorch numbers them.
#pragma once

#include <cstdint>

#include "kernels/index.h"
#include "runtime/status.h"

// Bit N keeps dtype N in the build. Firmware clears the rest, and a file that uses one of them is refused at load.
#ifndef WICK_DTYPE_MASK
#define WICK_DTYPE_MASK 0xffffffff
#endif

namespace wick {

enum class ScalarType : int8_t {
  kUInt8 = 0,
  kInt8 = 1,
  kInt16 = 2,
  kInt32 = 3,
  kInt64 = 4,
  kFloat16 = 5,
  kFloat32 = 6,
  kFloat64 = 7,
  kComplex32 = 8,
  kComplex64 = 9,
  kComplex128 = 10,
  kBool = 11,
  kQInt8 = 12,
  kQUInt8 = 13,
  kQInt32 = 14,
  kBFloat16 = 15,
  kQUInt4x2 = 16,
  kQUInt2x4 = 17,
  kBits16 = 22,
  kFloat8E5M2 = 23,
  kFloat8E4M3Fn = 24,
  kFloat8E5M2Fnuz = 25,
  kFloat8E4M3Fnuz = 26,
  kUInt16 = 27,
  kUInt32 = 28,
  kUInt64 = 29,
};

struct DtypeSet {
  uint32_t bits;

  constexpr explicit DtypeSet(uint32_t mask) : bits(mask) {}
  constexpr DtypeSet(ScalarType dtype) : bits(1U << static_cast<int>(dtype)) {}

  constexpr bool has(ScalarType dtype) const { return ((bits >> static_cast<int>(dtype)) & 1) != 0; }
  constexpr bool empty() const { return bits == 0; }
};

constexpr DtypeSet operator|(DtypeSet a, DtypeSet b) { return DtypeSet(a.bits | b.bits); }
constexpr DtypeSet operator&(DtypeSet a, DtypeSet b) { return DtypeSet(a.bits & b.bits); }
constexpr DtypeSet operator-(DtypeSet a, DtypeSet b) { return DtypeSet(a.bits & ~b.bits); }
constexpr DtypeSet operator|(ScalarType a, ScalarType b) { return DtypeSet(a) | b; }

inline constexpr DtypeSet kBuiltDtypes{WICK_DTYPE_MASK};
inline constexpr DtypeSet kBools = ScalarType::kBool;
inline constexpr DtypeSet kIntegers = ScalarType::kUInt8 | ScalarType::kInt8 | ScalarType::kInt16 | ScalarType::kInt32 |
                                      ScalarType::kInt64 | ScalarType::kUInt16 | ScalarType::kUInt32 |
                                      ScalarType::kUInt64;
inline constexpr DtypeSet kFloat8s =
    ScalarType::kFloat8E5M2 | ScalarType::kFloat8E4M3Fn | ScalarType::kFloat8E5M2Fnuz | ScalarType::kFloat8E4M3Fnuz;
inline constexpr DtypeSet kFloats =
    ScalarType::kFloat16 | ScalarType::kBFloat16 | ScalarType::kFloat32 | ScalarType::kFloat64 | kFloat8s;
inline constexpr DtypeSet kComplexes = ScalarType::kComplex32 | ScalarType::kComplex64 | ScalarType::kComplex128;
inline constexpr DtypeSet kIntegrals = kBools | kIntegers;
inline constexpr DtypeSet kReals = kIntegrals | kFloats;
inline constexpr DtypeSet kNumbers = kReals | kComplexes;  // The other dtypes can only be moved.

// In bytes, or 0 if `number` is no dtype.
Index element_size_of(int64_t number);
inline Index element_size(ScalarType dtype) { return element_size_of(static_cast<int>(dtype)); }

// PyTorch's name, such as "float32". `dtype` must be valid.
const char* name_of(ScalarType dtype);
inline void write(Diagnostic& diagnostic, ScalarType dtype) { diagnostic.add_text(name_of(dtype)); }

}  // namespace wick
