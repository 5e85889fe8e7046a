#include "backends/xnnpack/shapes.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

#define WICK_FITS(condition, ...) WICK_REQUIRE(error, condition, kInvalidArgument, __VA_ARGS__)

namespace wick::xnnpack {
namespace {

// A size that is out of range stays so, and is refused with the rest of its shape.
Index to_size(int64_t size) { return size > kMaxElements ? -1 : static_cast<Index>(size); }

// Leaves the last `skipped` dimensions of `out` for the caller.
Status broadcast(const Dims& a, const Dims& b, size_t skipped, Dims& out, Diagnostic& error) {
  out.assign(std::max(a.size(), b.size()), 1);
  for (size_t back = skipped + 1; back <= out.size(); ++back) {
    const Index x = back <= a.size() ? a[a.size() - back] : 1;
    const Index y = back <= b.size() ? b[b.size() - back] : 1;
    WICK_FITS(x == y || x == 1 || y == 1, "{} and {} cannot be broadcast", a, b);
    out[out.size() - back] = x == 1 ? y : x;
  }
  return Status::kOk;
}

Status multiply(const Dims& a, const Dims& b, bool transposed, Dims& out, Diagnostic& error) {
  const Index rows = b[b.size() - 2];
  WICK_FITS(a.back() == (transposed ? b.back() : rows), "inner sizes differ: {} and {}", a, b);
  if (b.size() == 2) {
    out = a;
  } else {
    WICK_TRY(broadcast(a, b, 2, out, error));
    out[out.size() - 2] = a[a.size() - 2];
  }
  out.back() = transposed ? rows : b.back();
  return Status::kOk;
}

// Not positive if the window does not fit.
int64_t slide(Op op, const Window& window, int64_t size) {
  const int64_t padding = window.before + window.after;
  if (size == 0) return 0;
  if (op == Op::kDeconvolution) return (size - 1) * window.stride + window.extent() + window.adjustment - padding;
  return size + padding < window.extent() ? 0 : (size + padding - window.extent()) / window.stride + 1;
}

Status slide_windows(const Graph& graph, const Node& node, const Dims& in, Dims& out, Diagnostic& error) {
  const int64_t height = slide(node.op, node.height, in[1]);
  const int64_t width = slide(node.op, node.width, in[2]);
  WICK_FITS(height > 0 && width > 0, "the image {} is too small for a window of {} by {}", in, node.height.extent(),
            node.width.extent());
  out = {in[0], to_size(height), to_size(width), in[3]};
  if (is_pool(node.op)) return Status::kOk;
  const int64_t channels = int64_t{node.groups} * (node.op == Op::kDepthwise ? 1 : graph.input(node, 1).dims[3]);
  WICK_FITS(in[3] == channels, "the image {} should have {} channels", in, channels);
  out[3] = output_channels(graph, node);
  return Status::kOk;
}

Status reshape(const Dims& in, const Dims& wanted, Dims& out, Diagnostic& error) {
  out = wanted;
  if (const auto open = std::find(out.begin(), out.end(), 0); open != out.end()) {
    *open = 1;
    *open = element_count(in) / element_count(out);
  }
  WICK_FITS(element_count(out) == element_count(in), "{} cannot be reshaped to {}", in, wanted);
  return Status::kOk;
}

Status concatenate(const Node& node, const std::vector<Dims>& shapes, Dims& out, Diagnostic& error) {
  const Index axis = node.dims[0];
  int64_t total = 0;
  for (const Id id : node.inputs) {
    out[axis] = shapes[id][axis];
    WICK_FITS(out == shapes[id], "{} and {} cannot be joined along dimension {}", shapes[node.inputs[0]], shapes[id],
              axis);
    total += out[axis];
  }
  out[axis] = to_size(total);
  return Status::kOk;
}

Status infer(const Graph& graph, const Node& node, const std::vector<Dims>& shapes, Dims& out, Diagnostic& error) {
  const Dims& in = shapes[node.inputs[0]];
  if (is_binary(node.op)) return broadcast(in, shapes[node.inputs[1]], 0, out, error);
  if (is_convolution(node.op) || is_pool(node.op)) return slide_windows(graph, node, in, out, error);
  out = in;
  switch (node.op) {
    case Op::kLinear:
      WICK_FITS(in.back() > 0, "the input {} has no features", in);
      WICK_TRY(multiply(in, shapes[node.inputs[1]], !node.transposed, out, error));
      WICK_FITS(node.inputs.size() == 2 || element_count(shapes[node.inputs[2]]) == out.back(),
                "the bias is {}, for {} channels", shapes[node.inputs[2]], out.back());
      break;
    case Op::kProduct:
      return multiply(in, shapes[node.inputs[1]], node.transposed, out, error);
    case Op::kResize:
      WICK_FITS(in[1] > 0 && in[2] > 0, "the image {} has no pixels", in);
      out = {in[0], node.dims[0], node.dims[1], in[3]};
      break;
    case Op::kMean:
      for (auto dim = node.dims.rbegin(); dim != node.dims.rend(); ++dim) {
        out[*dim] = 1;
        if (!node.keep_dims) out.erase(out.begin() + *dim);
      }
      break;
    case Op::kReshape:
      return reshape(in, node.dims, out, error);
    case Op::kTranspose:
      for (size_t d = 0; d < in.size(); ++d) out[d] = in[node.dims[d]];
      break;
    case Op::kSlice:
      out = node.dims;
      for (size_t d = 0; d < in.size(); ++d) {
        WICK_FITS(out[d] <= in[d] - node.before[d], "{} has no slice of {} at {}", in, node.dims, node.before);
      }
      break;
    case Op::kPad:
      for (size_t d = 0; d < in.size(); ++d) out[d] = to_size(int64_t{in[d]} + node.before[d] + node.after[d]);
      break;
    case Op::kConcatenate:
      return concatenate(node, shapes, out, error);
    default:
      break;
  }
  return Status::kOk;
}

Status infer_and_check(const Graph& graph, const Node& node, std::vector<Dims>& shapes, Diagnostic& error) {
  Dims& out = shapes[node.output];
  WICK_TRY(infer(graph, node, shapes, out, error));
  WICK_FITS(element_count(out) >= 0, "the result would have more than {} elements", kMaxElements);
  // XNNPACK does not always notice that it needs room for more scales.
  const Operand& declared = graph.operands[node.output];
  const auto rows = [&](const Dims& dims) {
    return std::accumulate(dims.begin(), dims.end() - declared.row_dims, Index{1}, std::multiplies());
  };
  WICK_FITS(declared.type != Type::kDynamicInt8 || rows(out) <= rows(declared.dims),
            "the result is {}, but the payload plans at most {}", out, declared.dims);
  return Status::kOk;
}

// A node that slides over an image keeps a pointer to each input pixel of each output pixel. Some share the columns
// that neighbouring windows have in common.
uint64_t pointer_bytes(const Node& node, const Dims& out) {
  if (!is_convolution(node.op) && !is_pool(node.op) && node.op != Op::kResize) return 0;
  const Index taps = node.height.size * node.width.size;
  const bool fills_a_kernel = node.op == Op::kDepthwise && (taps == 9 || taps == 25);
  const bool shares = (fills_a_kernel || is_pool(node.op)) && node.width.dilation == 1;
  const uint64_t columns = shares ? std::min(node.width.size, node.width.stride) : node.width.size;
  const uint64_t each = node.op == Op::kResize ? 4 : columns * node.height.size;
  return each * out[1] * (out[2] + (shares ? node.width.size / columns : 0)) * sizeof(void*);
}

}  // namespace

uint64_t working_bytes(const Graph& graph, const std::vector<Dims>& shapes) {
  std::vector<const Node*> last_user(graph.operands.size());
  for (const Node& node : graph.nodes) {
    for (const Id id : node.inputs) last_user[id] = &node;
  }
  std::vector<bool> is_output(graph.operands.size());
  for (const Port& port : graph.outputs) is_output[port.operand] = true;

  std::vector<uint64_t> held(graph.operands.size());
  uint64_t alive = 0;
  uint64_t peak = 0;
  uint64_t pointers = 0;
  for (const Node& node : graph.nodes) {
    const Type type = graph.operands[node.output].type;
    const uint64_t element = type == Type::kFloat32 ? 4 : is_float(type) ? 2 : 1;
    if (!is_output[node.output]) alive += held[node.output] = element * element_count(shapes[node.output]);
    peak = std::max(peak, alive);
    pointers = std::min(pointers + pointer_bytes(node, shapes[node.output]), uint64_t{1} << 62);
    for (const Id id : node.inputs) {
      if (last_user[id] == &node) alive -= std::exchange(held[id], 0);
    }
  }
  return peak + pointers;
}

Status infer_shapes(const Graph& graph, std::vector<Dims>& shapes, Diagnostic& error) {
  for (const Node& node : graph.nodes) {
    if (const Status status = infer_and_check(graph, node, shapes, error); status != Status::kOk) {
      WICK_SAY(error.prefix("{}: ", node.op));
      return status;
    }
  }
  return Status::kOk;
}

}  // namespace wick::xnnpack
