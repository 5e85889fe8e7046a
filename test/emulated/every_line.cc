// Tries every line of the table of narrow products, in an emulator that has all their instructions.
#include <cstdio>

#include "kernels/quantized/random_layers.h"
#include "kernels/simd/dispatch.h"

namespace {

using wick::quantized::Method;

bool agrees(const char* name, Method method, const wick::quantized::Kernel* kernel = nullptr) {
  uint32_t seed = 0;
  constexpr uint32_t kSeeds = 24;
  while (seed < kSeeds && wick::quantized::agrees_on_random_layer(method, kernel, seed)) ++seed;
  std::puts(name);
  std::puts(seed == kSeeds ? "  agrees" : "  DIFFERS");
  return seed == kSeeds;
}

}  // namespace

int main() {
  using wick::SimdLevel;
#ifdef __x86_64__
  constexpr SimdLevel kLevels[] = {SimdLevel::kAvx2, SimdLevel::kAvx512};
#else
  constexpr SimdLevel kLevels[] = {SimdLevel::kBaseline};
#endif
  bool all_agree = true;
  for (const SimdLevel level : kLevels) {
    wick::set_simd_level(level);
    std::puts(wick::name_of(level));
    for (const wick::quantized::Kernel& kernel : wick::quantized::all_kernels())
      all_agree &= agrees(kernel.name, Method::kTiles, &kernel);
    all_agree &= agrees("depthwise", Method::kDepthwise);
    all_agree &= agrees("winograd", Method::kWinograd);
  }
  std::puts(all_agree ? "all agree" : "some differ");
  return all_agree ? 0 : 1;
}
