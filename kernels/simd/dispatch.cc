#include "kernels/simd/dispatch.h"

#include <hwy/targets.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <string_view>

namespace wick {
namespace {

SimdLevel highest_allowed_level() {
  const char* wanted = std::getenv("WICK_SIMD");
  for (const SimdLevel level : {SimdLevel::kBaseline, SimdLevel::kAvx2}) {
    if (wanted != nullptr && std::string_view(wanted) == name_of(level)) return level;
  }
  return SimdLevel::kAvx512;
}

std::atomic<SimdLevel>& level_in_use() {
  static std::atomic<SimdLevel> level = std::min(supported_simd_level(), highest_allowed_level());
  return level;
}

}  // namespace

SimdLevel supported_simd_level() {
  const int64_t targets = hwy::SupportedTargets();
  if ((targets & HWY_AVX3) != 0) return SimdLevel::kAvx512;
  return (targets & HWY_AVX2) != 0 ? SimdLevel::kAvx2 : SimdLevel::kBaseline;
}

SimdLevel simd_level() { return level_in_use().load(std::memory_order_relaxed); }

void set_simd_level(SimdLevel level) { level_in_use().store(level, std::memory_order_relaxed); }

const char* name_of(SimdLevel level) {
  constexpr const char* kNames[] = {"baseline", "avx2", "avx512"};
  return kNames[static_cast<int>(level)];
}

}  // namespace wick
