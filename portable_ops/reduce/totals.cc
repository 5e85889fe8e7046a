// Sums, means and products, and their logical kin, any and all.
#include <optional>

#include "portable_ops/reduce/reduction.h"
#include "portable_ops/support/arithmetic.h"
#include "portable_ops/support/shapes.h"
#include "runtime/operator.h"

namespace wick::ops {
namespace {

using OptionalDtype = std::optional<ScalarType>;

template <class T>
struct Sum {
  Total<T> start() const { return {}; }
  Total<T> step(Total<T> sum, T x, Index) const { return plus(sum, to_total(x)); }
  Total<T> merge(Total<T> a, Total<T> b) const { return plus(a, b); }
  T finish(Total<T> sum) const {
    if constexpr (std::integral<T>) {
      return sum;
    } else {
      return from_total<T>(sum / divisor);
    }
  }

  Wide divisor;
};

template <class T>
struct Product {
  T start() const { return 1; }
  T step(T product, T x, Index) const { return times(product, x); }
  T finish(T product) const { return product; }
};

// Whether some element is true or, with `inverted`, whether none is false. Bools are read as bytes.
struct Any {
  bool start() const { return false; }
  bool step(bool found, uint8_t x, Index) const { return merge(found, (x != 0) != inverted); }
  bool merge(bool a, bool b) const { return a || b; }
  bool finish(bool found) const { return found != inverted; }

  bool inverted;
};

// As in PyTorch, the input is cast to the dtype of the output, which `dtype` can only confirm.
Status check_output(Context& ctx, OptionalDtype dtype, const Tensor& out) {
  return check_dtype(ctx, "the output", out, dtype.value_or(out.dtype()));
}

Status divided_sum(Context& ctx, const Tensor& x, Reduction reduction, Index divisor, OptionalDtype dtype,
                   Tensor& out) {
  WICK_TRY(check_output(ctx, dtype, out));
  return dispatch<kCommonNumbers>(ctx, out.dtype(), [&]<class T>() {
    return run_reduction(ctx, x, out.dtype(), reduction, reducer_for<T>(Sum<T>{static_cast<Wide>(divisor)}), &out);
  });
}

Status sum(Context& ctx, const Tensor& x, std::optional<IntList> dims, bool keepdim, OptionalDtype dtype, Tensor& out) {
  Reduction reduction{keepdim};
  WICK_TRY(reduction.select(ctx, x, dims));
  return divided_sum(ctx, x, reduction, 1, dtype, out);
}

Status sum_all(Context& ctx, const Tensor& x, OptionalDtype dtype, Tensor& out) {
  return divided_sum(ctx, x, {}, 1, dtype, out);
}

Status mean(Context& ctx, const Tensor& x, std::optional<IntList> dims, bool keepdim, OptionalDtype dtype,
            Tensor& out) {
  if (!dtype) WICK_TRY(check_dtype(ctx, "the input of a mean", x, kInexact));
  WICK_TRY(check_dtype(ctx, "a mean", out, kInexact));
  Reduction reduction{keepdim};
  WICK_TRY(reduction.select(ctx, x, dims));
  return divided_sum(ctx, x, reduction, reduction.count(x), dtype, out);
}

Status mean_all(Context& ctx, const Tensor& x, OptionalDtype dtype, Tensor& out) {
  return mean(ctx, x, std::nullopt, false, dtype, out);
}

Status product(Context& ctx, const Tensor& x, Reduction reduction, OptionalDtype dtype, Tensor& out) {
  WICK_TRY(check_output(ctx, dtype, out));
  return dispatch<kCommonNumbers>(ctx, out.dtype(), [&]<class T>() {
    return run_reduction(ctx, x, out.dtype(), reduction, reducer_for<T>(Product<T>()), &out);
  });
}

Status prod(Context& ctx, const Tensor& x, int64_t dim, bool keepdim, OptionalDtype dtype, Tensor& out) {
  Reduction reduction{keepdim};
  WICK_TRY(reduction.select(ctx, x, dim));
  return product(ctx, x, reduction, dtype, out);
}

Status prod_all(Context& ctx, const Tensor& x, OptionalDtype dtype, Tensor& out) {
  return product(ctx, x, {}, dtype, out);
}

Status any_or_all(Context& ctx, const Tensor& x, Reduction reduction, bool all, Tensor& out) {
  WICK_TRY(check_dtype(ctx, "the output", out, ScalarType::kBool | ScalarType::kUInt8));
  const Any fold{all};
  Reducer reducer = reducer_for<uint8_t>(fold);
  reducer.element = ScalarType::kBool;
  return run_reduction(ctx, x, ScalarType::kBool, reduction, reducer, &out);
}

template <bool kAll>
Status truth_of_tensor(Context& ctx, const Tensor& x, Tensor& out) {
  return any_or_all(ctx, x, {}, kAll, out);
}

template <bool kAll>
Status truth_along_dim(Context& ctx, const Tensor& x, int64_t dim, bool keepdim, Tensor& out) {
  Reduction reduction{keepdim};
  WICK_TRY(reduction.select(ctx, x, dim));
  return any_or_all(ctx, x, reduction, kAll, out);
}

// Unlike other reductions, these take an empty list at its word.
template <bool kAll>
Status truth_along_dims(Context& ctx, const Tensor& x, std::optional<IntList> dims, bool keepdim, Tensor& out) {
  Reduction reduction{keepdim};
  if (dims) WICK_TRY(dim_mask(ctx, *dims, x.rank(), reduction.dims));
  return any_or_all(ctx, x, reduction, kAll, out);
}

}  // namespace

WICK_OP(sum, "aten::sum.IntList_out");
WICK_OP(sum_all, "aten::sum.out");
WICK_OP(mean, "aten::mean.out");
WICK_OP(mean_all, "aten::mean.dtype_out");
WICK_OP(prod, "aten::prod.int_out");
WICK_OP(prod_all, "aten::prod.out");
WICK_OP_AS(any_all, "aten::any.all_out", truth_of_tensor<false>);
WICK_OP_AS(any_dim, "aten::any.out", truth_along_dim<false>);
WICK_OP_AS(any_dims, "aten::any.dims_out", truth_along_dims<false>);
WICK_OP_AS(all_all, "aten::all.all_out", truth_of_tensor<true>);
WICK_OP_AS(all_dim, "aten::all.out", truth_along_dim<true>);
WICK_OP_AS(all_dims, "aten::all.dims_out", truth_along_dims<true>);

}  // namespace wick::ops
