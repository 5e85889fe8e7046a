#include "kernels/quantized/excess.h"

namespace wick::quantized {
namespace {

bool is_too_large(const int8_t* pair) { return static_cast<uint16_t>(pair[0] + pair[1] + 128) > 256; }

bool has_excess(const int8_t* step, Index lanes) {
  uint16_t found = 0;
  for (const int8_t* end = step + 4 * lanes; step != end; step += 32) {
    for (Index i = 0; i < 16; ++i) found |= static_cast<uint16_t>(is_too_large(step + 2 * i));
  }
  return found != 0;
}

}  // namespace

Index count_excess(const std::byte* codes, Index depth, Index lanes) {
  Index count = 0;
  for (Index row = 0; row < depth; row += 4)
    count += has_excess(reinterpret_cast<const int8_t*>(codes) + row * kPanelColumns, lanes) ? 1 : 0;
  return count;
}

Index take_excess(std::byte* codes, Index depth, Index lanes, int32_t* rows, std::byte* excess) {
  Index count = 0;
  for (Index row = 0; row < depth; row += 4) {
    int8_t* step = reinterpret_cast<int8_t*>(codes) + row * kPanelColumns;
    if (!has_excess(step, lanes)) continue;
    int8_t* halves = reinterpret_cast<int8_t*>(excess) + count * 4 * lanes;
    for (Index i = 0; i < 4 * lanes; ++i) {
      halves[i] = static_cast<int8_t>(step[i] / 2);
      step[i] = static_cast<int8_t>(step[i] - halves[i]);
    }
    rows[count++] = static_cast<int32_t>(row);
  }
  return count;
}

}  // namespace wick::quantized
