// Many rows of floats share the decoding of their weights, and then go through the float tiles.
#include "kernels/quantized/layer.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/quantized/decode_panels.cc"
#include <hwy/foreach_target.h>

#include "kernels/quantized/dots-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wick::quantized::HWY_NAMESPACE {
namespace {

using ::wick::HWY_NAMESPACE::kPanelWidth;

// Those rows of a chunk that are from `first` up to `end`.
template <class Dots, int kStep = 0>
HWY_INLINE void decode_chunk(const std::byte* codes, Floats scale, Index first, Index end, float* to) {
  if (kStep >= first && kStep < end)
    store(hn::Mul(Dots::template right<kStep>(codes), scale), to + (kStep - first) * kPanelWidth);
  if constexpr (kStep + 1 < Dots::kSteps) decode_chunk<Dots, kStep + 1>(codes, scale, first, end, to);
}

template <class Dots>
void decode_vectors(const Weights& weights, const Block& block, float* panels) {
  const Index group_depth = weights.group_depth();
  const Index end = block.first_row + block.rows;
  for (Index i = 0; i < block.columns; i += kLanes) {
    const Index column = block.first_column + i;
    const Index lane = column % kPanelColumns;
    const Scales scales = weights.scales.from_panel(column / kPanelColumns);
    const std::byte* codes = weights.panel(column / kPanelColumns) + 4 * lane;
    float* to = panels + i / kPanelWidth * kPanelWidth * block.rows + i % kPanelWidth;
    for (Index row = block.first_row, group = row / group_depth; row < end; ++group) {
      const Index place = group * kPanelColumns + lane;
      const Floats scale = scales.is_bfloat ? load(reinterpret_cast<const BFloat16*>(scales.data) + place)
                                            : load(reinterpret_cast<const float*>(scales.data) + place);
      for (const Index stop = std::min(end, (group + 1) * group_depth); row < stop;) {
        const Index first = row % Dots::kDepth;
        const Index count = std::min(Dots::kDepth - first, stop - row);
        decode_chunk<Dots>(codes + row / Dots::kDepth * Dots::kBytes, scale, first, first + count, to);
        row += count;
        to += count * kPanelWidth;
      }
    }
  }
}

void decode_panels(const Weights& weights, const Block& block, float* panels) {
  weights.format == Format::kInt4 ? decode_vectors<Decoding<Format::kInt4>>(weights, block, panels)
                                  : decode_vectors<Decoding<Format::kInt8>>(weights, block, panels);
}

}  // namespace
}  // namespace wick::quantized::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wick::quantized {

void decode_panels(const Weights& weights, const Block& block, float* panels) {
  WICK_DISPATCH(decode_panels)(weights, block, panels);
}

}  // namespace wick::quantized
#endif
