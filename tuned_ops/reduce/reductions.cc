// Sums, means, variances and extremes of floats, over dimensions that are neighbours in memory.
#include <algorithm>

#include "portable_ops/reduce/reduction.h"
#include "tuned_ops/reduce/axis.h"

namespace wick::tuned {
namespace {

using OptionalDims = std::optional<IntList>;
using OptionalDtype = std::optional<ScalarType>;

// The operands of one reduction. Results have the dtype of the input, and any of them may be null.
class Operands {
 public:
  template <class Dims>
  Status open(Context& ctx, const Tensor& x, Dims dims, bool keepdim, Tensor* first, Tensor* second = nullptr,
              Tensor* positions = nullptr) {
    ops::Reduction reduction{keepdim};
    WICK_TRY(reduction.select(ctx, x, dims));
    const std::optional<reduce::Axis> found = axis_of(x, reduction.dims);
    if (!found || (positions != nullptr && found->length > reduce::kLongestWithPositions)) return kDeclined;
    axis = *found;
    for (Tensor* out : {first, second, positions}) {
      if (out == nullptr) continue;
      if (out->dtype() != (out == positions ? ScalarType::kInt64 : x.dtype())) return kDeclined;
      WICK_TRY(reduction.resize_result(ctx, x, *out));
      if (!keeps_order(x, reduction.dims, *out)) return kDeclined;
    }
    if (positions != nullptr && positions == first) return kDeclined;
    WICK_TRY(input.open_input(ctx, &x));
    WICK_TRY(results[0].open_output(ctx, first));
    return results[1].open_output(ctx, second);
  }

  Status close(Context& ctx) const {
    WICK_TRY(results[0].close_output(ctx));
    return results[1].close_output(ctx);
  }

  reduce::Axis axis{};
  Floats input;
  Floats results[2];
};

// No result has more elements than the input.
void prepare(Needs& needs, const Tensor& x) { Floats::reserve(needs, {&x, &x}); }
void prepare_two_results(Needs& needs, const Tensor& x) { Floats::reserve(needs, {&x, &x, &x}); }

template <bool kMean>
Status total(Context& ctx, const Tensor& x, OptionalDims dims, bool keepdim, OptionalDtype dtype, Tensor& out) {
  if (dtype.value_or(x.dtype()) != x.dtype()) return kDeclined;
  Operands operands;
  WICK_TRY(operands.open(ctx, x, dims, keepdim, &out));
  reduce::sum(operands.axis, operands.input.data(), kMean ? static_cast<float>(operands.axis.length) : 1,
              operands.results[0].data(), ctx.workers);
  return operands.close(ctx);
}

template <bool kMean>
Status total_of_all(Context& ctx, const Tensor& x, OptionalDtype dtype, Tensor& out) {
  return total<kMean>(ctx, x, std::nullopt, false, dtype, out);
}

Status moments(Context& ctx, const Tensor& x, OptionalDims dims, std::optional<Scalar> correction, bool keepdim,
               Tensor& variance, Tensor* mean) {
  Operands operands;
  WICK_TRY(operands.open(ctx, x, dims, keepdim, &variance, mean));
  const double divisor = std::max(static_cast<double>(operands.axis.length) - correction.value_or(1).to<double>(), 0.0);
  reduce::moments(operands.axis, operands.input.data(), static_cast<float>(divisor), operands.results[1].data(),
                  operands.results[0].data(), ctx.workers);
  return operands.close(ctx);
}

Status var(Context& ctx, const Tensor& x, OptionalDims dims, bool unbiased, bool keepdim, Tensor& out) {
  return moments(ctx, x, dims, unbiased, keepdim, out, nullptr);
}

Status var_correction(Context& ctx, const Tensor& x, OptionalDims dims, std::optional<Scalar> correction, bool keepdim,
                      Tensor& out) {
  return moments(ctx, x, dims, correction, keepdim, out, nullptr);
}

Status var_mean(Context& ctx, const Tensor& x, OptionalDims dims, std::optional<Scalar> correction, bool keepdim,
                Tensor& variance, Tensor& mean) {
  return moments(ctx, x, dims, correction, keepdim, variance, &mean);
}

template <class Dims>
Status extremes(Context& ctx, const Tensor& x, Dims dims, bool keepdim, bool largest, Tensor* values,
                Tensor* positions) {
  Operands operands;
  WICK_TRY(operands.open(ctx, x, dims, keepdim, values, nullptr, positions));
  reduce::extremes(operands.axis, operands.input.data(), largest, operands.results[0].data(),
                   positions != nullptr ? positions->data<int64_t>() : nullptr, ctx.workers);
  return operands.close(ctx);
}

template <bool kLargest>
Status values_along(Context& ctx, const Tensor& x, IntList dims, bool keepdim, Tensor& out) {
  return extremes<OptionalDims>(ctx, x, dims, keepdim, kLargest, &out, nullptr);
}

template <bool kLargest>
Status value_of_all(Context& ctx, const Tensor& x, Tensor& out) {
  return values_along<kLargest>(ctx, x, {}, false, out);
}

template <bool kLargest>
Status positions_along(Context& ctx, const Tensor& x, std::optional<int64_t> dim, bool keepdim, Tensor& out) {
  // Without a dimension, positions count in row-major order.
  if (!dim && !x.is_row_major()) return kDeclined;
  return extremes(ctx, x, dim, keepdim, kLargest, nullptr, &out);
}

template <bool kLargest>
Status both_along(Context& ctx, const Tensor& x, int64_t dim, bool keepdim, Tensor& values, Tensor& positions) {
  return extremes(ctx, x, std::optional(dim), keepdim, kLargest, &values, &positions);
}

}  // namespace

WICK_PORTABLE_RECORD(sum);
WICK_TUNED_OP(tuned_sum, "aten::sum.IntList_out", wickop_sum, total<false>, prepare);
WICK_PORTABLE_RECORD(sum_all);
WICK_TUNED_OP(tuned_sum_all, "aten::sum.out", wickop_sum_all, total_of_all<false>, prepare);
WICK_PORTABLE_RECORD(mean);
WICK_TUNED_OP(tuned_mean, "aten::mean.out", wickop_mean, total<true>, prepare);
WICK_PORTABLE_RECORD(mean_all);
WICK_TUNED_OP(tuned_mean_all, "aten::mean.dtype_out", wickop_mean_all, total_of_all<true>, prepare);
WICK_PORTABLE_RECORD(var);
WICK_TUNED_OP(tuned_var, "aten::var.out", wickop_var, var, prepare);
WICK_PORTABLE_RECORD(var_correction);
WICK_TUNED_OP(tuned_var_correction, "aten::var.correction_out", wickop_var_correction, var_correction, prepare);
WICK_PORTABLE_RECORD(var_mean);
WICK_TUNED_OP(tuned_var_mean, "aten::var_mean.correction_out", wickop_var_mean, var_mean, prepare_two_results);
WICK_PORTABLE_RECORD(amax);
WICK_TUNED_OP(tuned_amax, "aten::amax.out", wickop_amax, values_along<true>, prepare);
WICK_PORTABLE_RECORD(max_unary);
WICK_TUNED_OP(tuned_max_unary, "aten::max.unary_out", wickop_max_unary, value_of_all<true>, prepare);
WICK_PORTABLE_RECORD(argmax);
WICK_TUNED_OP(tuned_argmax, "aten::argmax.out", wickop_argmax, positions_along<true>, prepare);
WICK_PORTABLE_RECORD(max_dim);
WICK_TUNED_OP(tuned_max_dim, "aten::max.dim_max", wickop_max_dim, both_along<true>, prepare);
WICK_PORTABLE_RECORD(amin);
WICK_TUNED_OP(tuned_amin, "aten::amin.out", wickop_amin, values_along<false>, prepare);
WICK_PORTABLE_RECORD(min_unary);
WICK_TUNED_OP(tuned_min_unary, "aten::min.unary_out", wickop_min_unary, value_of_all<false>, prepare);
WICK_PORTABLE_RECORD(argmin);
WICK_TUNED_OP(tuned_argmin, "aten::argmin.out", wickop_argmin, positions_along<false>, prepare);
WICK_PORTABLE_RECORD(min_dim);
WICK_TUNED_OP(tuned_min_dim, "aten::min.dim_min", wickop_min_dim, both_along<false>, prepare);

}  // namespace wick::tuned
