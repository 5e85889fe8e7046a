#include "kernels/quantized/weights.h"

#include <algorithm>
#include <cstring>

#include "kernels/small_float.h"

namespace wick::quantized {
namespace {

constexpr Index kStepBytes = 4 * kPanelColumns;

template <Index kRun>
void spread(const std::byte* from, Index bytes, Index column, std::byte* panel) {
  for (Index i = 0; i < bytes; i += kRun) std::memcpy(panel + i * kPanelColumns + column * kRun, from + i, kRun);
}

}  // namespace

float Scales::at(Index column, Index group) const {
  const Index place = (column / kPanelColumns * groups + group) * kPanelColumns + column % kPanelColumns;
  return is_bfloat ? static_cast<float>(reinterpret_cast<const BFloat16*>(data)[place])
                   : reinterpret_cast<const float*>(data)[place];
}

int Weights::code(Index column, Index row) const {
  const std::byte* bytes = panel(column / kPanelColumns) + column % kPanelColumns * 4 + (row & 3);
  if (format == Format::kInt8) return static_cast<int8_t>(bytes[(row >> 2) * kStepBytes]);
  return (static_cast<int>(bytes[(row >> 3) * kStepBytes]) >> (row & 4) & 15) - 8;
}

void Weights::decode(Index column, Index first, Index count, float* to) const {
  for (Index row = first; row < first + count;) {
    const Index group = row / group_depth();
    const float scale = scales.at(column, group);
    for (const Index end = std::min(first + count, (group + 1) * group_depth()); row < end; ++row)
      *to++ = static_cast<float>(code(column, row)) * scale;
  }
}

void pack_column(Format format, const void* elements, Index depth, Index column, std::byte* panel) {
  const auto* from = static_cast<const std::byte*>(elements);
  switch (format) {
    case Format::kInt8:
    case Format::kInt8InParts:
      return spread<4>(from, depth, column, panel);
    case Format::kInt8ByEights:
      return spread<8>(from, depth, column, panel);
    case Format::kBFloat16:
    case Format::kInt16:
      return spread<4>(from, 2 * depth, column, panel);
    case Format::kFloat16:
      return spread<2>(from, 2 * depth, column, panel);
    case Format::kInt4:
      for (Index row = 0; row < depth; row += 8, panel += kStepBytes) {
        uint32_t codes[2];
        std::memcpy(codes, from + row, sizeof(codes));
        const uint32_t nibbles = ((codes[0] & 0x0f0f0f0f) | (codes[1] & 0x0f0f0f0f) << 4) ^ 0x88888888;
        std::memcpy(panel + column * 4, &nibbles, 4);
      }
  }
}

}  // namespace wick::quantized
