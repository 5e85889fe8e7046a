#include "kernels/quantized/features.h"

#include <cpuinfo.h>

namespace wick::quantized {

Features processor_features() {
  if (!cpuinfo_initialize()) return 0;
  const auto given = [](bool is_there, Features feature) { return is_there ? feature : 0; };
  return given(cpuinfo_has_x86_avxvnni(), kAvxVnni) | given(cpuinfo_has_x86_avx512vnni(), kAvx512Vnni) |
         given(cpuinfo_has_x86_avx512bf16(), kAvx512Bf16) | given(cpuinfo_has_arm_neon_dot(), kArmDot) |
         given(cpuinfo_has_arm_i8mm(), kArmI8mm) | given(cpuinfo_has_arm_neon_bf16(), kArmBf16) |
         given(cpuinfo_has_arm_neon_fp16_arith(), kArmFp16);
}

}  // namespace wick::quantized
