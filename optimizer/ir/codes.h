// The canonical operators that go from int8 codes to int8 codes, in the arithmetic of kernels/int8.
#pragma once

#include "kernels/int8/maps.h"
#include "optimizer/ir/operators.h"

namespace wick::optimizer {

// Without windows it is a linear layer. It is never transposed, and its weight is int8 with known elements.
struct CodedLayer {
  Convolution layer;
  int32_t input_zero_point;
  std::vector<int8::Scaling> scalings;  // For each output.
  int8::Output output;
  WICK_OPERATOR("int8 layer", layer)
};

// Of two tensors that must have the same shape.
struct AddCodes {
  Input a, b;
  int8::Sum sum;
  WICK_OPERATOR("int8 sum", a, b)
};

// Entry 0 of the table is for code -128.
struct LookUpCodes {
  Input x, table;
  WICK_OPERATOR("int8 function", x, table)
};

// `b` has the shape of `a`, or one row of its last dimension for each position along its first.
struct MultiplyCodes {
  Input a, b;
  int8::Product product;
  WICK_OPERATOR("int8 product", a, b)
};

// Of [batch, height, width, channels]: the maxima, or else the scaled sums.
struct PoolCodes {
  Input x;
  std::vector<Window> windows;
  std::optional<int8::Scaling> scaling;
  int32_t input_zero_point = 0;
  int8::Output output{};
  WICK_OPERATOR("int8 pool", x)
};

inline int32_t nearest_code(double value, const Encoding& encoding) {
  return static_cast<int32_t>(std::clamp(std::nearbyint(value / encoding.scale) + encoding.zero_point, -128., 127.));
}

// The codes that it can give.
inline int8::Output codes_of(const Quantize& quantize) {
  const Encoding& encoding = quantize.encoding;
  return {encoding.zero_point, nearest_code(encoding.low, encoding), nearest_code(encoding.high, encoding)};
}

// A stored constant under other dimensions: dimension d is the constant's `sources[d]`, or with -1 a new one.
inline Operand* rearranged_constant(Graph& graph, const Operand& constant, const Ints& sources) {
  Sizes sizes;
  for (const int64_t source : sources) sizes.push_back(source < 0 ? 1 : constant.bound(static_cast<int>(source)));
  Operand* alias = graph.tensor(constant.dtype, sizes);
  alias->dim_order.clear();
  Ints order = constant.order();
  order.push_back(-1);
  for (const int64_t source : order) {
    for (size_t d = 0; d < sources.size(); ++d) {
      if (sources[d] == source) alias->dim_order.push_back(static_cast<uint8_t>(d));
    }
  }
  alias->is_constant = true;
  alias->data = constant.data;
  alias->owner = constant.owner;
  return alias;
}

}  // namespace wick::optimizer
