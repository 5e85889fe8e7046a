// The canonical operators: one form for each computation, however a file spells it. A node's outputs are not among the
// fields. Dimensions count from 0, and have been checked against the ranks.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <string>

#include "kernels/attention/attention.h"
#include "kernels/fft/tuned.h"
#include "optimizer/ir/graph.h"

namespace wick::optimizer {

// Real patterns are shallower. The limit keeps a hostile graph from taking quadratic time.
inline constexpr int kDeepestLook = 16;

// Elements.

enum class Function : uint8_t {
  kOther,  // Has a formula, and no rule looks into it.
  // Of `a`.
  kCast,
  kNegate,
  kAbs,
  kNot,
  kPower,  // To `parameter`. Roots and reciprocals too.
  kClamp,  // Between `low` and `high`. ReLU too.
  kLeakyRelu,
  kElu,
  kErf,
  kTanh,
  kSigmoid,
  kSilu,
  kGelu,
  kGeluTanh,
  kHardswish,
  // Of `a` and `b`, which are tensors or numbers.
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kMaximum,
  kMinimum,
  kEqual,
  kGreater,
  kWhere,  // `a` where `condition` holds, and else `b`.
};

struct Map {
  // The operand beside `one`.
  Operand* other(const Operand* one) const { return a == one ? b : a; }

  Function function;
  Input a, b, condition;
  double parameter = 0;  // Also the slope of a leaky ReLU, and the alpha of an ELU.
  double low = -INFINITY, high = INFINITY;
  WICK_OPERATOR("map", a, b, condition)
};

// What makes `operand`, if it is that function. Null passes through.
inline const Map* map_of(const Operand* operand, Function function) {
  const Map* map = operand != nullptr ? operand->made_by<Map>() : nullptr;
  return map != nullptr && map->function == function ? map : nullptr;
}

// x where it is positive, and else x * slopes.
struct Prelu {
  Input x, slopes;
  WICK_OPERATOR("prelu", x, slopes)
};

// Between float32 and int8 codes, with one scale and zero point.
struct Encoding {
  float scale;
  int32_t zero_point;
  float low = -INFINITY, high = INFINITY;  // The numbers that quantizing stops at, if it does not use every code.
};

struct Quantize {
  Input x;
  Encoding encoding;
  float inverse;  // Of the scale, from before that was rounded to float32.
  WICK_OPERATOR("quantize", x)
};

struct Dequantize {
  Input codes;
  Encoding encoding;
  WICK_OPERATOR("dequantize", codes)
};

// Of int8 codes, with a scale and perhaps a zero point for each position along `dim`.
struct DequantizeChannels {
  Input codes, scales, zero_points;
  int dim;
  WICK_OPERATOR("dequantize channels", codes, scales, zero_points)
};

// Weights that are stored as the panels of kernels/quantized, with a column for each position along their first
// dimension.
struct Decode {
  Input codes, scales;
  WICK_OPERATOR("decode", codes, scales)
};

// x, rounded to int8 codes. Each span of its last `dims` dimensions gets a scale and a zero point; with 0, each block
// along its last dimension gets a scale.
struct Round {
  Input x;
  int dims;
  float least_scale;
  WICK_OPERATOR("round", x)
};

// Shapes.

// Something that strides can do to a tensor, but for a reshape, which needs a row-major one.
struct ViewStep {
  enum Type : uint8_t { kArrange, kReshape, kExpand, kSlice, kSelect };

  // Whether it only reorders the dimensions of a tensor of that rank.
  bool permutes(int rank) const;

  Type type;
  // kArrange: the dimension that each comes from, or -1 for a new one. Those left out have size 1.
  Ints sources;
  Inputs sizes;  // kReshape and kExpand. -1 is as in PyTorch.
  int dim = 0;
  Input start, end;  // As in a Python slice, or null. kSelect has only the first.
  int64_t step = 1;
  WICK_INPUTS(sizes, start, end)
};

// A copy of the view, in the same dtype. With nothing to arrange it is a clone, perhaps into another dim order.
struct Rearrange {
  bool permutes() const { return step.permutes(x->rank()); }
  bool reshapes() const { return step.type == ViewStep::kReshape; }

  Input x;
  ViewStep step;
  WICK_OPERATOR("rearrange", x, step)
};

// A tensor that an operator reads through some steps, and so without their copies.
struct Viewed {
  // Makes the operator read the source of `rearrange`, which gives `tensor`.
  void look_through(const Rearrange& rearrange) {
    steps.insert(steps.begin(), rearrange.step);
    tensor = rearrange.x;
  }

  Input tensor;
  std::vector<ViewStep> steps;  // No reshapes.
  WICK_INPUTS(tensor, steps)
};

// Complex numbers as a last dimension of two reals, or the reverse.
struct Parts {
  Input x;
  bool splits;
  WICK_OPERATOR("parts", x)
};

struct Concatenate {
  Inputs parts;  // All of the result's rank.
  int dim;
  WICK_OPERATOR("concatenate", parts)
};

struct Pad {
  // Before and after each dimension. Empty unless they are known, small and not negative.
  std::optional<std::pair<Sizes, Sizes>> margins() const;

  Input x;
  Inputs before, after;  // For each dimension.
  double value;
  WICK_OPERATOR("pad", x, before, after)
};

// `value` in a shape that `sizes` gives, or else `like`. With neither, it has rank 0.
struct Fill {
  Input value;
  Inputs sizes;
  Input like;
  WICK_OPERATOR("fill", value, sizes, like)
};

// Of int32 or int64, with a step of 1.
struct Arange {
  int64_t start;
  Input end;
  WICK_OPERATOR("arange", end)
};

// Indices.

// x[indices], where a null index takes the whole dimension.
struct Pick {
  Input x;
  Inputs indices;
  WICK_OPERATOR("pick", x, indices)
};

// A copy of x, with x[indices] = values or += values.
struct Put {
  Input x;
  Inputs indices;
  Input values;
  bool accumulates;
  WICK_OPERATOR("put", x, indices, values)
};

// The operators that take an index along `dim` for each element.
struct Gather {
  enum Type : uint8_t { kGather, kScatter, kScatterAdd, kScatterReduce };

  Type type;
  Input x;
  int64_t dim;
  Viewed index;
  Input source;
  std::string reduction;
  bool includes_x = true;
  WICK_OPERATOR("gather", x, index, source)
};

// The next version of `target`, which holds `source`.
struct Assign {
  Input target, source;
  WICK_OPERATOR("assign", target, source)
};

// Statistics.

struct Reduce {
  enum Type : uint8_t { kSum, kMean, kVariance, kMax, kAny };

  bool is_of_rows() const { return keeps_dims && dims == Ints{x->rank() - 1}; }

  Type type;
  Input x;
  Ints dims;  // Ascending, and at least one.
  bool keeps_dims;
  double correction = 0;  // Of a variance.
  WICK_OPERATOR("reduce", x)
};

struct Softmax {
  Input x;
  int dim;
  bool zero_if_all_masked = false;  // Only along the last dimension.
  WICK_OPERATOR("softmax", x)
};

// Of each row of float32: y = x, or x - mean(x); spread = sum(y^2) * share, divided by the row's length less
// `correction` if there is one; and the result is y * gain / max(sqrt(spread + eps) + offset, floor) * weight + bias.
struct Norm {
  Input x;
  Input weight, bias;  // Null, or one value for each place in a row.
  bool centered = false;
  std::optional<double> correction = 0;
  double share = 1, eps = 0, offset = 0, floor = -INFINITY, gain = 1;
  WICK_OPERATOR("norm", x, weight, bias)
};

// Of float32 [samples, channels, ...], by the statistics of each sample's groups of channels.
struct GroupNorm {
  Input x, weight, bias;
  std::optional<int64_t> groups;  // Empty if each channel is one.
  double eps;
  WICK_OPERATOR("group norm", x, weight, bias)
};

// Layers.

// a b * scale + addend * addend_scale, for two matrices or two batches of them.
struct Product {
  Input a, b, addend;
  double scale = 1, addend_scale = 1;
  WICK_OPERATOR("product", a, b, addend)
};

// The rows of x, which has any rank, times one matrix.
struct Linear {
  Index inputs() const { return weight->bound(outputs_first ? 1 : 0); }
  Index outputs() const { return weight->bound(outputs_first ? 0 : 1); }

  Input x;
  Input weight;  // Static. It may have 16 bits where x has 32.
  bool outputs_first;
  Input bias;
  WICK_OPERATOR("linear", x, weight, bias)
};

// One axis of a convolution or a pool. Its numbers are below kLargestWindow.
struct Window {
  Index reach() const { return (size - 1) * dilation + 1; }
  // Whether each result comes from the one pixel in its own place.
  bool is_point() const { return size == 1 && stride == 1 && before + after + extra == 0; }
  // How many windows lie on so many pixels; below 1 if none does.
  int64_t count(Index pixels, bool rounds_up = false) const;
  // How many pixels that many windows cover.
  int64_t spread(Index windows) const { return int64_t{windows - 1} * stride + reach() + extra - before - after; }

  Index size = 1, stride = 1, dilation = 1;
  Index before = 0, after = 0;
  Index extra = 0;  // The output padding of a transposed convolution.
};

inline constexpr Index kLargestWindow = 1 << 15;

struct Convolution {
  Index outputs() const { return transposed ? weight->bound(1) * groups : weight->bound(0); }
  Index group_inputs() const { return transposed ? weight->bound(0) / groups : weight->bound(1); }
  bool is_depthwise() const { return groups > 1 && group_inputs() == 1; }
  bool is_pointwise() const { return std::all_of(windows.begin(), windows.end(), std::mem_fn(&Window::is_point)); }

  Input x;
  // Static: [outputs, inputs of a group, window...], or if transposed, [inputs, outputs of a group, window...].
  // A first window of size 1 may have no dimension here.
  Input weight;
  Input bias;
  std::vector<Window> windows;
  Index groups = 1;
  bool transposed = false;
  bool channels_last = false;  // Of x and the result: they are [batch, pixels..., channels].
  std::vector<float> factors;  // Empty, or what each output's constant weights are still to be multiplied by.
  WICK_OPERATOR("convolution", x, weight, bias)
};

// Over the last dimensions, without indices. The padding is the same on both sides.
struct Pool {
  Input x;
  bool takes_maxima;
  std::vector<Window> windows;
  bool rounds_up = false;
  bool counts_padding = false;
  WICK_OPERATOR("pool", x)
};

// Of images [batch, channels, height, width], to the result's fixed height and width.
struct Resize {
  Input x;
  bool is_bilinear;  // Otherwise by the nearest pixel.
  bool aligns_corners;
  WICK_OPERATOR("resize", x)
};

// Each operand is a batch of matrices in its last two dimensions, however many come before those.
struct Attention {
  struct Mask {
    Masking masking;
    Viewed elements;
    Inputs scores;  // The shape in which the scores meet it. If empty, [heads, queries, keys].
    WICK_INPUTS(elements, scores)
  };

  Viewed q, k, v;             // A row for each query or key. Those of a cache may have 16 or 8 bits.
  Viewed k_scales, v_scales;  // Null, or a factor for each such row.
  AttentionSizes bounds{};
  double scale = 1;
  std::vector<Mask> masks;
  std::vector<Inputs> regroupings;  // Shapes of the scores that only a call can show to keep their matrices whole.
  bool zero_if_all_masked = false;
  bool reads_a_cache = false;
  // The result is [heads, queries, value depth], viewed as `shape` and then permuted, unless those are empty.
  Inputs shape;
  Ints order;
  WICK_OPERATOR("attention", q, k, v, k_scales, v_scales, masks, regroupings, shape)
};

// Spectra.

// Frames along the last dimension, as a new last dimension.
struct Unfold {
  Input x;
  int64_t length, hop;
  WICK_OPERATOR("unfold", x)
};

// Along the last dimension: from float32 to the lower half of a spectrum, or from that to `length` samples.
struct Fft {
  Input x;
  fft::Normalization normalization;
  std::optional<int64_t> length;  // Only of an inverse.
  WICK_OPERATOR("fft", x)
};

struct Framing {
  int64_t length, hop;
  Input window;
  fft::Normalization normalization;
  bool bins_first;  // Whether the spectra are [..., bins, frames].
  WICK_INPUTS(window)
};

// In this order: pads the last dimension of the signal; takes the positions from `start` up to `end`, reflected about 0
// and `mirror`; views that as `shape`; cuts frames, and keeps [:frames_end]; windows and transforms them. What is null
// or empty is left out.
struct Stft {
  Input signal;
  Input before, after;
  float fill = 0;
  int64_t start = 0;
  Input end, mirror;
  Inputs shape;
  Framing framing;
  int64_t frames_end = INT64_MAX;
  fft::Bins bins = fft::Bins::kComplex;
  WICK_OPERATOR("stft", signal, before, after, end, mirror, shape, framing)
};

// Transforms each frame back, windows it and adds it into zeros of `shape`; divides by the like sum of `envelope`, over
// `envelope_frames` or else as many frames; and gives [start:end] of the last dimension.
struct Istft {
  Input spectra;
  Framing framing;
  Inputs shape;
  Input envelope, envelope_frames;
  Input start, end;
  WICK_OPERATOR("istft", spectra, framing, shape, envelope, envelope_frames, start, end)
};

}  // namespace wick::optimizer
