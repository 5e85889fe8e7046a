#include "backends/xnnpack/plain_nodes.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>

namespace wick::xnnpack {
namespace {

template <class Visit>
void for_each_place(const Dims& dims, Visit visit) {
  Dims place(dims.size());
  for (Index left = element_count(dims); left > 0; --left) {
    visit(place);
    for (size_t d = dims.size(); d-- > 0 && ++place[d] == dims[d];) place[d] = 0;
  }
}

// Broadcasts.
double at(const Reals& x, const Dims& place) {
  Index offset = 0;
  for (size_t d = 0; d < x.dims.size(); ++d) {
    offset = offset * x.dims[d] + (x.dims[d] == 1 ? 0 : place[place.size() - x.dims.size() + d]);
  }
  return x.values[offset];
}

double larger(double a, double b) { return std::isnan(a) || a > b ? a : b; }
double smaller(double a, double b) { return -larger(-a, -b); }

double unary(const Node& node, double x) {
  switch (node.op) {
    case Op::kAbs:
      return std::abs(x);
    case Op::kCeil:
      return std::ceil(x);
    case Op::kCos:
      return std::cos(x);
    case Op::kElu:
      return x > 0 ? x : node.parameter * std::expm1(x);
    case Op::kExp:
      return std::exp(x);
    case Op::kFloor:
      return std::floor(x);
    case Op::kGelu:
      return x / 2 * (1 + std::erf(x / std::numbers::sqrt2));
    case Op::kHardswish:
      return x * std::clamp(x + 3, 0.0, 6.0) / 6;
    case Op::kLeakyRelu:
      return x > 0 ? x : node.parameter * x;
    case Op::kLog:
      return std::log(x);
    case Op::kNegate:
      return -x;
    case Op::kRsqrt:
      return 1 / std::sqrt(x);
    case Op::kSigmoid:
      return 1 / (1 + std::exp(-x));
    case Op::kSin:
      return std::sin(x);
    case Op::kSqrt:
      return std::sqrt(x);
    case Op::kSquare:
      return x * x;
    case Op::kTanh:
      return std::tanh(x);
    case Op::kTanhGelu:
      return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
    default:
      return x;
  }
}

double binary(Op op, double a, double b) {
  switch (op) {
    case Op::kAdd:
      return a + b;
    case Op::kDivide:
      return a / b;
    case Op::kMaximum:
      return larger(a, b);
    case Op::kMinimum:
      return smaller(a, b);
    case Op::kMultiply:
      return a * b;
    case Op::kPrelu:
      return a >= 0 ? a : a * b;
    default:
      return a - b;
  }
}

// The pixel under one tap of the window of output pixel `to`.
std::optional<Index> source(Op op, const Window& w, Index to, Index tap, Index size) {
  Index from = to * w.stride + tap * w.dilation - w.before;
  if (op == Op::kDeconvolution) {
    const Index spread = to + w.before - tap * w.dilation;
    from = spread % w.stride == 0 ? spread / w.stride : -1;
  }
  return from >= 0 && from < size ? std::optional(from) : std::nullopt;
}

double slide(const Node& node, const std::vector<Reals>& in, const Dims& shape, const Dims& to) {
  const Reals& image = in[0];
  const Index channels = image.dims[3] / node.groups;
  const Index first_channel = to[3] / (shape[3] / node.groups) * channels;
  double sum = 0;
  double largest = -kInfinity;
  double count = 0;
  for_each_place({node.height.size, node.width.size}, [&](const Dims& tap) {
    const auto y = source(node.op, node.height, to[1], tap[0], image.dims[1]);
    const auto x = source(node.op, node.width, to[2], tap[1], image.dims[2]);
    if (!y || !x) return;
    if (is_pool(node.op)) {
      const double pixel = at(image, {to[0], *y, *x, to[3]});
      sum += pixel;
      largest = larger(largest, pixel);
      ++count;
      return;
    }
    for (Index c = 0; c < channels; ++c) {
      const Dims weight = node.op == Op::kDepthwise ? Dims{0, tap[0], tap[1], to[3]} : Dims{to[3], tap[0], tap[1], c};
      sum += at(image, {to[0], *y, *x, first_channel + c}) * at(in[1], weight);
    }
  });
  return node.op == Op::kMaxPool ? largest : node.op == Op::kAveragePool ? sum / count : sum;
}

double multiply(const Reals& a, const Reals& b, bool transposed, const Dims& to) {
  Dims left = to;
  Dims right = to;
  if (right.size() == 1) right.insert(right.begin(), 0);
  double sum = 0;
  for (Index k = 0; k < a.dims.back(); ++k) {
    left.back() = k;
    right.rbegin()[1] = transposed ? to.back() : k;
    right.back() = transposed ? k : to.back();
    sum += at(a, left) * at(b, right);
  }
  return sum;
}

double resize(const Node& node, const Reals& image, const Dims& to) {
  double sum = 0;
  for_each_place({2, 2}, [&](const Dims& corner) {
    Dims from = to;
    double weight = 1;
    for (const int d : {0, 1}) {
      const auto size = static_cast<double>(image.dims[d + 1]);
      const auto wanted = static_cast<double>(node.dims[d]);
      const auto i = static_cast<double>(to[d + 1]);
      const double place = node.align_corners ? i * (size - 1) / std::max(wanted - 1, 1.0)
                                              : std::max((i + 0.5) * size / wanted - 0.5, 0.0);
      from[d + 1] = std::min(static_cast<Index>(place) + corner[d], image.dims[d + 1] - 1);
      weight *= corner[d] == 1 ? place - std::floor(place) : 1 - (place - std::floor(place));
    }
    if (weight > 1e-5) sum += weight * at(image, from);
  });
  return sum;
}

double softmax(const Reals& x, Dims place) {
  const double own = at(x, place);
  double top = -kInfinity;
  double sum = 0;
  for (place.back() = 0; place.back() < x.dims.back(); ++place.back()) top = larger(top, at(x, place));
  for (place.back() = 0; place.back() < x.dims.back(); ++place.back()) sum += std::exp(at(x, place) - top);
  return std::exp(own - top) / sum;
}

double mean(const Node& node, const Reals& x, Dims place) {
  Dims folded;
  for (const Index d : node.dims) {
    folded.push_back(x.dims[d]);
    if (!node.keep_dims) place.insert(place.begin() + d, 0);
  }
  double sum = 0;
  for_each_place(folded, [&](const Dims& inner) {
    for (size_t i = 0; i < inner.size(); ++i) place[node.dims[i]] = inner[i];
    sum += at(x, place);
  });
  return sum / static_cast<double>(element_count(folded));
}

double move(const Node& node, const std::vector<Reals>& in, const Dims& to) {
  Dims from = to;
  const Reals* x = in.data();
  for (size_t d = 0; d < to.size(); ++d) {
    if (node.op == Op::kTranspose) from[node.dims[d]] = to[d];
    if (node.op == Op::kSlice) from[d] += node.before[d];
    if (node.op != Op::kPad) continue;
    from[d] -= node.before[d];
    if (from[d] < 0 || from[d] >= x->dims[d]) return node.parameter;
  }
  if (node.op == Op::kConcatenate) {
    for (const Index axis = node.dims[0]; from[axis] >= x->dims[axis]; ++x) from[axis] -= x->dims[axis];
  }
  return at(*x, from);
}

double element(const Node& node, const std::vector<Reals>& in, const Dims& shape, const Dims& to, size_t number) {
  if (is_unary(node.op)) return unary(node, in[0].values[number]);
  if (is_binary(node.op)) return binary(node.op, at(in[0], to), at(in[1], to));
  const double bias = has_filter(node.op) && in.size() == 3 ? in[2].values[to.back()] : 0;
  if (is_convolution(node.op) || is_pool(node.op)) return slide(node, in, shape, to) + bias;
  switch (node.op) {
    case Op::kLinear:
      return multiply(in[0], in[1], !node.transposed, to) + bias;
    case Op::kProduct:
      return multiply(in[0], in[1], node.transposed, to);
    case Op::kResize:
      return resize(node, in[0], to);
    case Op::kSoftmax:
      return softmax(in[0], to);
    case Op::kMean:
      return mean(node, in[0], to);
    case Op::kReshape:
      return in[0].values[number];
    default:
      return move(node, in, to);
  }
}

}  // namespace

std::vector<double> evaluate_plainly(const Node& node, const std::vector<Reals>& inputs, const Dims& shape) {
  std::vector<double> result;
  for_each_place(shape, [&](const Dims& to) {
    result.push_back(smaller(larger(element(node, inputs, shape, to, result.size()), node.min), node.max));
  });
  return result;
}

}  // namespace wick::xnnpack
