#include "tuned_ops/convolution/convolution.h"

#include <algorithm>

#include "kernels/gemm/convolution.h"
#include "portable_ops/matrix/product.h"
#include "tuned_ops/elementwise/evaluate.h"
#include "tuned_ops/support/fallback.h"

namespace wick::tuned {
namespace {

constexpr DtypeSet kDtypes = ScalarType::kFloat32 | ScalarType::kFloat16 | ScalarType::kBFloat16;
constexpr int64_t kTooLong = int64_t{1} << 30;

// The kernels take these as they are. Other tensors pass through scratch.
bool is_plain(const Tensor& tensor) { return tensor.dtype() == ScalarType::kFloat32 && tensor.is_row_major(); }

Status read_plain(Context& ctx, const Tensor& tensor, const float*& data) {
  data = tensor.data<float>();
  if (is_plain(tensor)) return Status::kOk;
  float* copy = nullptr;
  WICK_TRY(ctx.scratch(copy, tensor.numel()));
  data = copy;
  return copy_into(ctx, View(ScalarType::kFloat32, copy, tensor.sizes()), tensor);
}

int64_t scratch_floats_per_worker(const Tensor& weight, bool transposed, const Tensor& out) {
  return transposed ? transposed_scratch_floats(weight.size(0), ops::size_from_end(weight, 1))
                    : gemm_scratch_floats(ops::size_from(weight, 1), ops::size_from(out, 2));
}

Status describe_axes(Context& ctx, const Tensor& x, const Tensor& weight, const ops::Slides& slides, const Tensor& out,
                     Convolution& conv) {
  const int64_t plane = std::max(ops::size_from(x, 2), ops::size_from(out, 2));
  for (int dim = 2; dim < x.rank(); ++dim) {
    const int axis = ops::kSpatialDims - x.rank() + dim;
    const ops::Slide& slide = slides[axis];
    const int64_t line = int64_t{std::max(x.size(dim), out.size(dim))} + 2 * slide.padding;
    WICK_REQUIRE(ctx.error, std::max({plane, line, slide.stride, slide.dilation}) < kTooLong, kUnsupported,
                 "a convolution from {} to {} spans 2^30 elements or more", x.sizes(), out.sizes());
    conv.axes[axis] = {.pixels = x.size(dim),
                       .positions = out.size(dim),
                       .taps = weight.size(dim),
                       .stride = static_cast<Index>(slide.stride),
                       .padding = static_cast<Index>(slide.padding),
                       .dilation = static_cast<Index>(slide.dilation)};
  }
  return Status::kOk;
}

Status aten_convolution(Context& ctx, const Tensor& x, const Tensor& weight, const Tensor* bias, IntList stride,
                        IntList padding, IntList dilation, bool transposed, IntList output_padding, int64_t groups,
                        Tensor& out) {
  return convolution(ctx, x, weight, bias, {stride, padding, dilation, transposed, output_padding, groups},
                     Activation::kNone, out);
}

void prepare_aten_convolution(Needs& needs, const Tensor& x, const Tensor& weight, const Tensor* bias, IntList, IntList,
                              IntList, bool transposed, IntList, int64_t, const Tensor& out) {
  reserve_convolution(needs, x, weight, bias, transposed, out);
}

}  // namespace

void reserve_convolution(Needs& needs, const Tensor& x, const Tensor& weight, const Tensor* bias, bool transposed,
                         const Tensor& out) {
  if (!kDtypes.has(x.dtype()) || weight.rank() < 3) return;
  for (const Tensor* tensor : {&x, &weight, bias, &out}) {
    if (tensor != nullptr && !is_plain(*tensor)) needs.scratch<float>(tensor->numel());
  }
  needs.scratch<float>(needs.workers() * scratch_floats_per_worker(weight, transposed, out));
}

Status convolution(Context& ctx, const Tensor& x, const Tensor& weight, const Tensor* bias,
                   const ops::ConvolutionOptions& options, Activation activation, Tensor& out) {
  WICK_TRY(ops::check_same_dtype(ctx, {&x, &weight, bias, &out}));
  WICK_REQUIRE(ctx.error, kDtypes.has(x.dtype()), kUnsupported, "the input is {}, not float32, float16 or bfloat16",
               x.dtype());
  ops::Slides slides;
  ops::Dims shape;
  WICK_TRY(ops::plan_convolution(ctx, x, weight, options, slides, shape));
  WICK_TRY(out.resize(shape, ctx.error));
  return convolve(ctx, x, weight, bias, {slides, options.transposed, static_cast<Index>(options.groups)}, activation,
                  out);
}

Status convolve(Context& ctx, const Tensor& x, const Tensor& weight, const Tensor* bias, const Geometry& geometry,
                Activation activation, Tensor& out) {
  if (out.numel() == 0) return Status::kOk;
  WICK_REQUIRE(ctx.error, bias == nullptr || (bias->rank() == 1 && bias->size(0) == out.size(1)), kUnsupported,
               "the bias is {}, but the result has {} channels", bias->sizes(), out.size(1));

  const auto& [slides, transposed, groups] = geometry;
  Convolution conv{.batches = x.size(0),
                   .groups = groups,
                   .channels = x.size(1) / groups,
                   .filters = out.size(1) / groups,
                   .out = out.data<float>(),
                   .activation = activation};
  WICK_TRY(describe_axes(ctx, x, weight, slides, out, conv));
  WICK_TRY(read_plain(ctx, x, conv.x));
  WICK_TRY(read_plain(ctx, weight, conv.weight));
  if (bias != nullptr) WICK_TRY(read_plain(ctx, *bias, conv.bias));
  if (!is_plain(out)) WICK_TRY(ctx.scratch(conv.out, out.numel()));
  float* scratch = nullptr;
  WICK_TRY(ctx.scratch(scratch, ctx.workers.count() * scratch_floats_per_worker(weight, transposed, out)));
  (transposed ? convolve_transposed : wick::convolve)(ctx.workers, conv, scratch);
  return is_plain(out) ? Status::kOk : copy_into(ctx, out, View(ScalarType::kFloat32, conv.out, out.sizes()));
}

WICK_PORTABLE_RECORD(convolution);
WICK_TUNED_OP(tuned_convolution, "aten::convolution.out", wickop_convolution, aten_convolution,
              prepare_aten_convolution);

}  // namespace wick::tuned
