#include "backends/xnnpack/payload_nodes.h"

#include <algorithm>

namespace wick::xnnpack {
namespace {

using payload::NodeKind;

constexpr uint32_t kNoValue = 0xffffffff;
constexpr uint32_t kTransposedFlag = 0x1;
constexpr uint32_t kAlignCornersFlag = 0x8;
constexpr uint32_t kKeepDimsFlag = 0x40;

Status check_flags(uint32_t flags, uint32_t known, Diagnostic& error) {
  WICK_REQUIRE(error, (flags & ~known) == 0, kUnsupported, "its flags, {}, are not supported", flags);
  return Status::kOk;
}

// The decoders are overloads, chosen by the table's type.
Status decode(const payload::OneInput& table, Node& node, Diagnostic&) {
  node.inputs = {table.input()};
  node.keep_dims = (table.flags() & kKeepDimsFlag) != 0;
  return Status::kOk;
}

Status decode(const payload::TwoInputs& table, Node& node, Diagnostic&) {
  node.inputs = {table.first(), table.second()};
  return Status::kOk;
}

Status decode(const payload::WithParameter& table, Node& node, Diagnostic&) {
  node.inputs = {table.input()};
  node.parameter = table.parameter();
  return Status::kOk;
}

Status decode(const payload::Product& table, Node& node, Diagnostic& error) {
  node.inputs = {table.first(), table.second()};
  node.transposed = (table.flags() & kTransposedFlag) != 0;
  return check_flags(table.flags(), kTransposedFlag, error);
}

template <class Table>
void decode_weights(const Table& table, Node& node) {
  node.inputs = {table.input(), table.filter()};
  if (table.bias() != kNoValue) node.inputs.push_back(table.bias());
}

// A size beyond the limit stays beyond it, even where Index has 32 bits.
Index to_index(uint32_t size) { return static_cast<Index>(std::min<int64_t>(size, kMaxElements)); }

template <class Table>
void decode_windows(const Table& table, Node& node) {
  node.height = {to_index(table.height()), to_index(table.stride_height()), to_index(table.dilation_height()),
                 to_index(table.top()), to_index(table.bottom())};
  node.width = {to_index(table.width()), to_index(table.stride_width()), to_index(table.dilation_width()),
                to_index(table.left()), to_index(table.right())};
}

Status decode(const payload::Linear& table, Node& node, Diagnostic& error) {
  decode_weights(table, node);
  node.transposed = (table.flags() & kTransposedFlag) != 0;
  return check_flags(table.flags(), kTransposedFlag, error);
}

Status decode(const payload::Convolution& table, Node& node, Diagnostic& error) {
  decode_weights(table, node);
  decode_windows(table, node);
  node.groups = to_index(table.groups());
  if (node.op == Op::kDeconvolution) {
    node.height.adjustment = to_index(table.adjustment_height());
    node.width.adjustment = to_index(table.adjustment_width());
  }
  return check_flags(table.flags(), 0, error);
}

Status decode(const payload::Pool& table, Node& node, Diagnostic& error) {
  node.inputs = {table.input()};
  decode_windows(table, node);
  if (node.op == Op::kAveragePool) node.height.dilation = node.width.dilation = 1;  // They are written as 0.
  return check_flags(table.flags(), kKeepDimsFlag, error);
}

Status decode(const payload::Resize& table, Node& node, Diagnostic& error) {
  node.inputs = {table.input()};
  node.dims = {to_index(table.height()), to_index(table.width())};
  node.align_corners = (table.flags() & kAlignCornersFlag) != 0;
  return check_flags(table.flags(), kAlignCornersFlag, error);
}

Status decode(const payload::Pad& table, Node& node, Diagnostic& error) {
  node.inputs = {table.input()};
  node.parameter = table.value();
  WICK_TRY(read_dims(table.before(), node.before, error));
  return read_dims(table.after(), node.after, error);
}

Status decode(const payload::WithDims& table, Node& node, Diagnostic& error) {
  node.inputs = {table.input()};
  WICK_TRY(read_dims(table.dims(), node.dims, error));
  if (node.dims.empty()) node.dims = {node.op == Op::kReshape ? 1 : 0};  // Rank 0 is kept as [1].
  return Status::kOk;
}

Status decode(const payload::Slice& table, Node& node, Diagnostic& error) {
  node.inputs = {table.input()};
  WICK_TRY(read_dims(table.offsets(), node.before, error));
  return read_dims(table.sizes(), node.dims, error);
}

template <class Table>
Status read_as(const payload::Node& stored, Node& node, Diagnostic& error) {
  const auto& table = *static_cast<const Table*>(stored.kind());
  node.output = table.output();
  return decode(table, node, error);
}

template <size_t kCount>
Status read_join(const payload::Node& stored, Node& node, Diagnostic&) {
  const auto& table = *static_cast<const payload::Join*>(stored.kind());
  node.inputs = {table.first(), table.second(), table.third(), table.fourth(), table.fifth()};
  node.inputs.resize(kCount);
  node.output = table.output();
  node.dims = {to_index(table.axis())};
  return Status::kOk;
}

struct Decoder {
  NodeKind kind;
  Op op;
  Status (*read)(const payload::Node&, Node&, Diagnostic&) = read_as<payload::OneInput>;
};

constexpr Decoder kDecoders[] = {
    {NodeKind::Abs, Op::kAbs},
    {NodeKind::Ceil, Op::kCeil},
    {NodeKind::Clamp, Op::kClamp},
    {NodeKind::Convert, Op::kConvert},
    {NodeKind::Copy, Op::kCopy},
    {NodeKind::Cos, Op::kCos},
    {NodeKind::Exp, Op::kExp},
    {NodeKind::Floor, Op::kFloor},
    {NodeKind::Gelu, Op::kGelu},
    {NodeKind::Hardswish, Op::kHardswish},
    {NodeKind::ImageMean, Op::kMean},
    {NodeKind::Log, Op::kLog},
    {NodeKind::Negate, Op::kNegate},
    {NodeKind::Rsqrt, Op::kRsqrt},
    {NodeKind::Sigmoid, Op::kSigmoid},
    {NodeKind::Sin, Op::kSin},
    {NodeKind::Softmax, Op::kSoftmax},
    {NodeKind::Sqrt, Op::kSqrt},
    {NodeKind::Square, Op::kSquare},
    {NodeKind::Tanh, Op::kTanh},
    {NodeKind::TanhGelu, Op::kTanhGelu},
    {NodeKind::Elu, Op::kElu, read_as<payload::WithParameter>},
    {NodeKind::LeakyRelu, Op::kLeakyRelu, read_as<payload::WithParameter>},
    {NodeKind::Add, Op::kAdd, read_as<payload::TwoInputs>},
    {NodeKind::Divide, Op::kDivide, read_as<payload::TwoInputs>},
    {NodeKind::Maximum, Op::kMaximum, read_as<payload::TwoInputs>},
    {NodeKind::Minimum, Op::kMinimum, read_as<payload::TwoInputs>},
    {NodeKind::Multiply, Op::kMultiply, read_as<payload::TwoInputs>},
    {NodeKind::Prelu, Op::kPrelu, read_as<payload::TwoInputs>},
    {NodeKind::Subtract, Op::kSubtract, read_as<payload::TwoInputs>},
    {NodeKind::Linear, Op::kLinear, read_as<payload::Linear>},
    {NodeKind::Convolution, Op::kConvolution, read_as<payload::Convolution>},
    {NodeKind::Deconvolution, Op::kDeconvolution, read_as<payload::Convolution>},
    {NodeKind::Depthwise, Op::kDepthwise, read_as<payload::Convolution>},
    {NodeKind::Product, Op::kProduct, read_as<payload::Product>},
    {NodeKind::AveragePool, Op::kAveragePool, read_as<payload::Pool>},
    {NodeKind::MaxPool, Op::kMaxPool, read_as<payload::Pool>},
    {NodeKind::Resize, Op::kResize, read_as<payload::Resize>},
    {NodeKind::Reshape, Op::kReshape, read_as<payload::WithDims>},
    {NodeKind::Transpose, Op::kTranspose, read_as<payload::WithDims>},
    {NodeKind::Slice, Op::kSlice, read_as<payload::Slice>},
    {NodeKind::Pad, Op::kPad, read_as<payload::Pad>},
    {NodeKind::Join2, Op::kConcatenate, read_join<2>},
    {NodeKind::Join3, Op::kConcatenate, read_join<3>},
    {NodeKind::Join4, Op::kConcatenate, read_join<4>},
    {NodeKind::Join5, Op::kConcatenate, read_join<5>},
};

}  // namespace

Status read_node(const payload::Node& stored, Node& node, Diagnostic& error) {
  WICK_REQUIRE(error, stored.kind() != nullptr, kInvalidFile, "it is empty");
  if (const payload::Bounds* bounds = stored.bounds()) {
    node.min = bounds->min();
    node.max = bounds->max();
  }
  for (const Decoder& decoder : kDecoders) {
    if (decoder.kind != stored.kind_type()) continue;
    node.op = decoder.op;
    return decoder.read(stored, node, error);
  }
  return WICK_FAIL(error, kUnsupported, "its kind, number {}, is not supported", static_cast<int>(stored.kind_type()));
}

Status read_dims(const flatbuffers::Vector<uint32_t>* stored, Dims& dims, Diagnostic& error) {
  if (stored == nullptr) return Status::kOk;
  WICK_REQUIRE(error, stored->size() <= kMaxDims, kInvalidFile, "it has {} dimensions, and XNNPACK takes at most {}",
               stored->size(), kMaxDims);
  for (const uint32_t size : *stored) dims.push_back(to_index(size));
  return Status::kOk;
}

}  // namespace wick::xnnpack
