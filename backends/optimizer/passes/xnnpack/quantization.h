// Recognises the quantize and dequantize operators whose int8 codes XNNPACK can work on.
#pragma once

#include "backends/optimizer/passes/xnnpack/regions.h"

namespace wick::optimizer {

struct Encoding {
  xnnpack::Operand operand(int rank) const {
    return {.type = Type::kInt8, .dims = Sizes(rank, 1), .scale = scale, .zero_point = zero_point};
  }

  float scale;
  int32_t zero_point;
  // The numbers that a quantization stops at, if it does not use every code.
  float min = -xnnpack::kInfinity;
  float max = xnnpack::kInfinity;
};

bool is_codes(const Operand* operand);

// Of a node from float32 to int8, or from int8 to float32, with one constant scale and zero point.
std::optional<Encoding> quantization_of(const Node& node);
std::optional<Encoding> dequantization_of(const Node& node);

// The encoding that `x` was dequantized from, if nothing but views and permutations came after.
std::optional<Encoding> encoding_before(const Operand* x);
// The encoding that `x` is quantized to, if nothing but those and clamps come first, and nothing else uses it.
std::optional<Encoding> encoding_after(const Operand* x);

// The tensor that `x` is a rounded copy of, by int8 codes with a scale and a zero point chosen for each row. Or null.
Operand* before_rounding_by_row(const Operand* x);

}  // namespace wick::optimizer
