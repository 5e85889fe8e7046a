// Chooses, at run time, among the versions of a kernel that Highway compiled. A tuned source file looks like this:
//
//   #include "kernels/family/scale.h"
//
//   #undef HWY_TARGET_INCLUDE
//   #define HWY_TARGET_INCLUDE "kernels/family/scale.cc"
//   #include <hwy/foreach_target.h>  // Includes this file again for each target.
//
//   #include "kernels/simd/vector-inl.h"
//
//   HWY_BEFORE_NAMESPACE();
//   namespace wick::HWY_NAMESPACE {
//   void scale(float* x, Index count) { ... }
//   }
//   HWY_AFTER_NAMESPACE();
//
//   #if HWY_ONCE
//   namespace wick {
//   void scale(float* x, Index count) { WICK_DISPATCH(scale)(x, count); }
//   }
//   #endif
//
// Highway's own HWY_EXPORT is not used: it knows nothing of WICK_SIMD, and for templates it runs static constructors.
#pragma once

#include <cstdint>

namespace wick {

// The baseline is what the compiler may assume: SSE2 on x86-64, NEON on 64-bit Arm.
enum class SimdLevel : uint8_t { kBaseline, kAvx2, kAvx512 };

// The best level that this processor runs.
SimdLevel supported_simd_level();

// The level in use: the supported one, unless the environment variable WICK_SIMD (baseline, avx2 or avx512) names a
// lower one. Packed weights and scratch sizes depend on it, so it never changes while a method is loaded.
SimdLevel simd_level();

// For tests and benchmarks. `level` must be supported.
void set_simd_level(SimdLevel level);

const char* name_of(SimdLevel level);

// A version is null if it was not compiled.
template <class Function>
Function* choose_version(Function* baseline, decltype(baseline) avx2, decltype(baseline) avx512) {
  const SimdLevel level = simd_level();
  if (level >= SimdLevel::kAvx512 && avx512 != nullptr) return avx512;
  return level >= SimdLevel::kAvx2 && avx2 != nullptr ? avx2 : baseline;
}

}  // namespace wick

// For a loop over several independent vectors. The steps of one wait for each other, longer than a processor looks
// ahead, and for x86 GCC does not mix those of several unless it is asked to.
#if defined(__x86_64__) && !defined(__clang__)
#define WICK_INTERLEAVED __attribute__((optimize("schedule-insns", "sched-pressure", "fp-contract=off")))
#else
#define WICK_INTERLEAVED
#endif

// A pointer to the best version of a function in wick::HWY_NAMESPACE. Use it in namespace wick, under HWY_ONCE.
#define WICK_DISPATCH(function) \
  ::wick::choose_version(&HWY_STATIC_DISPATCH(function), HWY_CHOOSE_AVX2(function), HWY_CHOOSE_AVX3(function))
