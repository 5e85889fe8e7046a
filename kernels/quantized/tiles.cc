#include "kernels/quantized/tiles.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/quantized/tiles.cc"
#include <hwy/foreach_target.h>

#include "kernels/quantized/arm-inl.h"
#include "kernels/quantized/x86-inl.h"

namespace wick::quantized::HWY_NAMESPACE {

#if WICK_WIDE_X86
inline constexpr Kernel kKernels[] = {
    line<VnniCodes>("vnni", kVnni),
    line<VnniBlocks<Format::kInt4>>("vnni", kVnni),
    line<VnniBlocks<Format::kInt8>>("vnni", kVnni),
    line<WidenedTightly>("widened"),
    line<PairsInParts>("in_parts"),
    line<ShortSums>("short_sums"),
    line<MovedSigns>("moved_signs"),
    line<Decoding<Format::kInt4>>("decoding"),
    line<Decoding<Format::kInt8>>("decoding"),
#if HWY_TARGET == HWY_AVX3
    line<BFloatPairs>("bf16", kAvx512Bf16),
#endif
};
#elif WICK_NEON
inline constexpr Kernel kKernels[] = {
    {"i8mm", Activations::kCodes, Format::kInt8ByEights, kArmI8mm, 6, Matrices::multiply, Matrices::arrange, 1},
    line<Dot<Activations::kCodes, Format::kInt8>>("dot", kArmDot),
    line<Dot<Activations::kBlocks, Format::kInt4>>("dot", kArmDot),
    line<Dot<Activations::kBlocks, Format::kInt8>>("dot", kArmDot),
    line<LongProducts<Activations::kCodes, Format::kInt8>>("neon"),
    line<LongProducts<Activations::kBlocks, Format::kInt4>>("neon"),
    line<LongProducts<Activations::kBlocks, Format::kInt8>>("neon"),
    line<Decoding<Format::kInt4>>("decoding"),
    line<Decoding<Format::kInt8>>("decoding"),
    line<BFloatPairs>("bf16", kArmBf16),
    {"fp16", Activations::kFloats, Format::kFloat16, kArmFp16, kTileRows, Halves::multiply,
     copy_padded<hwy::float16_t, kChunkDepth>, 2},
};
#else
inline constexpr Kernel kKernels[] = {
    line<Widened>("widened"),
    line<PlainBlocks<Format::kInt4>>("plain"),
    line<PlainBlocks<Format::kInt8>>("plain"),
    line<Decoding<Format::kInt4>>("decoding"),
    line<Decoding<Format::kInt8>>("decoding"),
};
#endif

std::span<const Kernel> kernel_table() { return kKernels; }

}  // namespace wick::quantized::HWY_NAMESPACE

#if HWY_ONCE
namespace wick::quantized {

std::span<const Kernel> all_kernels() { return WICK_DISPATCH(kernel_table)(); }

const Kernel* find_kernel(Activations activations, Format format, Features features) {
  for (const Kernel& kernel : all_kernels()) {
    const bool reads_it =
        kernel.format == format || (format == Format::kInt8ByEights && kernel.format == Format::kInt8);
    if (kernel.activations == activations && reads_it && (kernel.needs & ~features) == 0) return &kernel;
  }
  return nullptr;
}

bool has_fast_codes() {
  return simd_level() >= SimdLevel::kAvx2 ||
         find_kernel(Activations::kCodes, Format::kInt8, processor_features())->needs != 0;
}

}  // namespace wick::quantized
#endif
