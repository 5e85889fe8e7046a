// A matrix of weights in fewer bits than float32, as the tiles read it. Files hold kInt8 and kInt4 in just this way.
//
// A panel has 16 columns, and is a sequence of steps along the depth. In a step, each column has four bytes:
//
//   kInt8               four codes
//   kInt4               eight codes plus 8: the first four in the low nibbles, and the next four in the high ones
//   kBFloat16, kInt16   two numbers
//
// kInt8InParts is kInt8 with an Excess. The other formats give a column eight bytes (kInt8ByEights) or two (kFloat16).
// Missing rows and columns are zeros.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/index.h"

namespace wick::quantized {

inline constexpr Index kPanelColumns = 16;
// Tiles go this deep at a time.
inline constexpr Index kChunkDepth = 16;
// Groups of weights that share a scale are multiples of this, and so many activations share one if they go by blocks.
inline constexpr Index kBlockDepth = 32;

enum class Format : uint8_t { kInt8, kInt4, kInt8ByEights, kInt8InParts, kBFloat16, kFloat16, kInt16 };

constexpr Index bits_of(Format format) { return format == Format::kInt4 ? 4 : format >= Format::kBFloat16 ? 16 : 8; }

// [panels, groups, kPanelColumns]
struct Scales {
  float at(Index column, Index group) const;
  Scales from_panel(Index panel) const {
    return {data + panel * groups * kPanelColumns * (is_bfloat ? 2 : 4), is_bfloat, groups};
  }

  const std::byte* data = nullptr;
  bool is_bfloat = false;  // Otherwise they are float32.
  Index groups = 1;
};

// Without VNNI, x86 multiplies bytes fastest by an instruction that adds two products in 16 bits, and saturates unless
// the two weights add up to at most 128 either way. Few trained ones exceed that. Where they do, a step of
// `lanes` neighbouring columns is halved, and its other half becomes a further step.
struct Excess {
  const int32_t* starts = nullptr;  // For each `lanes` columns, the first of their steps, and then the end.
  const int32_t* rows = nullptr;    // For each step, where along the depth it lies.
  const std::byte* codes = nullptr;
  Index lanes = kPanelColumns;
};

struct Weights {
  Index panel_bytes() const { return depth * (kPanelColumns * bits_of(format) / 8); }
  const std::byte* panel(Index number) const { return data + number * panel_bytes(); }
  Weights from_panel(Index number) const {
    Weights rest{format, depth, panel(number), scales.data != nullptr ? scales.from_panel(number) : scales, excess};
    if (excess.starts != nullptr) rest.excess.starts += number * (kPanelColumns / excess.lanes);
    return rest;
  }
  Index group_depth() const { return depth / scales.groups; }

  // Of kInt8 or kInt4.
  int code(Index column, Index row) const;
  // Rows [first, first + count) of one column, times their scales.
  void decode(Index column, Index first, Index count, float* to) const;

  Format format;
  Index depth;  // With the padding.
  const std::byte* data;
  Scales scales;
  Excess excess;
};

// Writes one column of a panel, from `depth` codes or 16-bit numbers. The depth is a multiple of 8.
void pack_column(Format format, const void* elements, Index depth, Index column, std::byte* panel);

}  // namespace wick::quantized
