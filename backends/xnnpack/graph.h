// A computation for XNNPACK as plain data. Payloads are read into one, and the optimizer builds its own.
#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "backends/xnnpack/blob.h"
#include "runtime/scalar_type.h"
#include "runtime/status.h"

namespace wick::xnnpack {

using Id = uint32_t;  // An index into Graph::operands.
using Dims = std::vector<Index>;

inline constexpr size_t kMaxDims = 6;
inline constexpr Index kMaxElements = std::numeric_limits<int32_t>::max();
inline constexpr float kInfinity = std::numeric_limits<float>::infinity();

enum class Type : uint8_t {
  kFloat32,
  kFloat16,
  kBFloat16,
  kInt8,         // With one scale and zero point.
  kDynamicInt8,  // With a scale for each row, chosen at each call.
  // The rest are only for constants.
  kInt32,        // A bias, in units of the input's scale times the filter's.
  kChannelInt8,  // With a float32 scale for each output channel.
  kChannelInt4,  // Likewise. Nibbles are biased by 8, the low one is first, and rows are whole bytes.
  kGroupInt4,    // With a bfloat16 scale for each group of a row.
};

constexpr bool is_float(Type type) { return type <= Type::kBFloat16; }

struct Operand {
  Type type = Type::kFloat32;
  // At least one. They are exact for a constant and bound the rows of a kDynamicInt8; otherwise only the rank counts.
  Dims dims;
  bool is_constant = false;
  Blob data;

  float scale = 1;
  int32_t zero_point = 0;
  Blob scales;
  Index channel_dim = 0;
  Index group_size = 0;
  Index row_dims = 1;  // How many trailing dimensions of a kDynamicInt8 share a scale.
};

// Of two operands that are not constants: whether the same bytes mean the same numbers.
bool has_same_encoding(const Operand& a, const Operand& b);
// The dtype of an argument that holds such an operand.
ScalarType argument_dtype(Type type);

// Images are NHWC. The comments name the inputs, and the fields of Node that matter.
enum class Op : uint8_t {
  // One input.
  kAbs,
  kCeil,
  kClamp,
  kConvert,
  kCos,
  kElu,  // `parameter` is alpha.
  kExp,
  kFloor,
  kGelu,
  kHardswish,
  kLeakyRelu,  // `parameter` is the slope.
  kLog,
  kNegate,
  kRsqrt,
  kSigmoid,
  kSin,
  kSqrt,
  kSquare,
  kTanh,
  kTanhGelu,
  // Two inputs, which are broadcast.
  kAdd,
  kDivide,
  kMaximum,
  kMinimum,
  kMultiply,
  kPrelu,
  kSubtract,
  // An input, a filter and perhaps a bias.
  kLinear,         // The filter is [O, I], or [I, O] if `transposed`.
  kConvolution,    // The filter is [O, H, W, I / groups].
  kDeconvolution,  // Likewise.
  kDepthwise,      // The filter is [1, H, W, O], and `groups` is the number of input channels.

  kProduct,      // Of two batches of matrices, the second perhaps `transposed`.
  kAveragePool,  // Padding is left out of the count.
  kMaxPool,
  kResize,   // Bilinear, to the height and width in `dims`.
  kSoftmax,  // Over the last dimension.
  kMean,     // Over `dims`, which ascend.
  kCopy,
  kReshape,      // To `dims`, of which one may be 0 and is then inferred.
  kTranspose,    // `dims` is the permutation.
  kSlice,        // Takes `dims` elements from `before`.
  kPad,          // Adds `before` and `after` elements of the value `parameter`.
  kConcatenate,  // Any number of inputs, along dims[0].
};

constexpr bool is_unary(Op op) { return op <= Op::kTanhGelu; }
constexpr bool is_binary(Op op) { return op >= Op::kAdd && op <= Op::kSubtract; }
constexpr bool has_filter(Op op) { return op >= Op::kLinear && op <= Op::kDepthwise; }
constexpr bool is_convolution(Op op) { return op >= Op::kConvolution && op <= Op::kDepthwise; }
constexpr bool is_pool(Op op) { return op == Op::kAveragePool || op == Op::kMaxPool; }
constexpr bool only_moves(Op op) { return op >= Op::kCopy; }

// One axis of a convolution or a pool.
struct Window {
  Index size = 1;
  Index stride = 1;
  Index dilation = 1;
  Index before = 0;
  Index after = 0;
  Index adjustment = 0;  // A deconvolution's extra outputs.

  Index extent() const { return (size - 1) * dilation + 1; }
};

struct Node {
  Op op = Op::kCopy;
  std::vector<Id> inputs;
  Id output = 0;
  // Any node's result may be clamped. These and a pad's value are real numbers, also when it is quantized.
  float min = -kInfinity;
  float max = kInfinity;

  float parameter = 0;
  Dims dims;
  Dims before;
  Dims after;
  Window height;
  Window width;
  Index groups = 1;
  bool transposed = false;
  bool keep_dims = false;
  bool align_corners = false;

  bool is_clamped() const { return min != -kInfinity || max != kInfinity; }
};

// Ties an operand to an argument of the call, whose sizes are taken in its dim order unless it is row-major.
struct Port {
  uint32_t position;
  Id operand;
  ScalarType dtype;
};

// XNNPACK replaces a max pool's padding with the nearest pixel, which the window must contain.
inline bool takes_its_padding(const Node& pool) {
  const Window& h = pool.height;
  const Window& w = pool.width;
  if (h.dilation + w.dilation > 2) return h.before + h.after + w.before + w.after == 0;
  return std::max(h.before, h.after) < h.size && std::max(w.before, w.after) < w.size;
}

struct Graph {
  std::vector<Operand> operands;
  std::vector<Node> nodes;  // In the order in which they run.
  std::vector<Port> inputs;
  std::vector<Port> outputs;

  // This invalidates references to operands.
  Id add(Operand operand) {
    operands.push_back(std::move(operand));
    return static_cast<Id>(operands.size() - 1);
  }
  const Operand& input(const Node& node, size_t i) const { return operands[node.inputs[i]]; }
};

// Negative if a size is, or if there are more than kMaxElements.
Index element_count(const Dims& dims);
// The bytes of a constant, whose dims must be within that limit.
int64_t byte_count(const Operand& operand);
// Of a node with a filter.
Index output_channels(const Graph& graph, const Node& node);
// Whether XNNPACK copies input `i` into a layout of its own when it loads, and never looks at it again.
bool is_packed(const Graph& graph, const Node& node, size_t i);
// Removes the nodes and the inputs that no output depends on.
void remove_unused(Graph& graph);

void write(Diagnostic& diagnostic, Type type);
void write(Diagnostic& diagnostic, Op op);

}  // namespace wick::xnnpack
