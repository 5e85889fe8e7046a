// Distances in a p-norm: between two tensors, and between pairs of rows.
#include <algorithm>
#include <cmath>
#include <optional>

#include "portable_ops/support/arithmetic.h"
#include "portable_ops/support/copy.h"
#include "portable_ops/support/promotion.h"
#include "portable_ops/support/shapes.h"
#include "runtime/operator.h"

namespace wick::ops {
namespace {

// The p-norm of the differences that it is given.
class Distance {
 public:
  explicit Distance(Wide p) : p_(p), total_(wide::isinf(p) && p < 0 ? -p : 0) {}

  // T is the type in which the elements are subtracted.
  template <class T>
  void add(Lane a, Lane b, Index count) {
    T left[kBlockLength<T>];
    T right[kBlockLength<T>];
    for (Index done = 0; done < count; done += kBlockLength<T>) {
      const Index length = std::min(count - done, kBlockLength<T>);
      convert(left, a.from(done), length);
      convert(right, b.from(done), length);
      Wide total = total_;
      for (Index i = 0; i < length; ++i) total = step(total, std::abs(left[i] - right[i]));
      total_ = total;
    }
  }

  double result() const {
    if (p_ == 2) return float_cast<double>(wide::sqrt(total_));
    return float_cast<double>(p_ == 0 || p_ == 1 || wide::isinf(p_) ? total_ : wide::pow(total_, 1 / p_));
  }

 private:
  Wide step(Wide total, Wide magnitude) const {
    if (p_ == 2) return total + magnitude * magnitude;
    if (p_ == 1) return total + magnitude;
    if (p_ == 0) return total + (magnitude != 0 ? 1 : 0);
    if (wide::isinf(p_)) return p_ > 0 ? larger(total, magnitude) : smaller(total, magnitude);
    return total + wide::pow(magnitude, p_);
  }

  Wide p_;
  Wide total_;
};

Status dist(Context& ctx, const Tensor& a, const Tensor& b, Scalar order, Tensor& out) {
  for (const Tensor* x : {&a, &b}) WICK_TRY(check_dtype(ctx, "an operand", *x, kNumbers));
  WICK_TRY(check_dtype(ctx, "the output", out, kFloats));
  Dims shape(a.sizes());
  WICK_TRY(broadcast(ctx, shape, b.sizes()));
  const auto p = order.to<double>();
  WICK_CHECK(ctx, (a.numel() > 0 && b.numel() > 0) || (Wide(p) >= 0 && is_finite(p)), "an empty tensor has no {}-norm",
             p);
  WICK_TRY(out.resize({}, ctx.error));
  Distance distance(p);
  WICK_TRY(dispatch<kInexact>(ctx, result_type(a, b), [&]<class T>() {
    loop_over(shape, {&a, &b}).run(Workers(), 1, [&](const Run& run) {
      distance.add<T>(lane_of(run, 0, a), lane_of(run, 1, b), run.count);
    });
    return Status::kOk;
  }));
  store(lane_of(out), 0, distance.result());
  return Status::kOk;
}

Status check_rows(Context& ctx, const Tensor& x, Wide p, const Tensor& out) {
  WICK_CHECK(ctx, p >= 0, "p is {}, but cannot be negative", p);
  WICK_CHECK(ctx, x.rank() >= 2, "an input of shape {} has no rows", x.sizes());
  WICK_CHECK(ctx, &out != &x, "distances cannot be written to an input");
  WICK_TRY(check_dtype(ctx, "an input", x, kFloats));
  return check_dtype(ctx, "the output", out, x.dtype());
}

// Between the rows of `a` and `b` that start at the given addresses.
double row_distance(const Tensor& a, const std::byte* a_row, const Tensor& b, const std::byte* b_row, double p) {
  const int last = a.rank() - 1;
  const Lane left(a.dtype(), a_row, a.stride(last) * a.element_size());
  const Lane right(b.dtype(), b_row, b.strides().back() * b.element_size());
  Distance distance(p);
  if (kHasFloat64 && a.dtype() == ScalarType::kFloat64) {
    distance.add<double>(left, right, a.size(last));
  } else {
    distance.add<float>(left, right, a.size(last));
  }
  return distance.result();
}

// `compute_mode` only says whether a matrix product may trade accuracy for speed.
Status cdist(Context& ctx, const Tensor& a, const Tensor& b, double p, std::optional<int64_t> /*compute_mode*/,
             Tensor& out) {
  WICK_TRY(check_rows(ctx, a, p, out));
  WICK_TRY(check_rows(ctx, b, p, out));
  const Index width = a.sizes().back();
  WICK_CHECK(ctx, width == b.sizes().back(), "the rows of {} and {} differ in length", a.sizes(), b.sizes());
  // The first element of each row, laid out so that they broadcast to the output.
  View a_rows(a);
  View b_rows(b);
  a_rows.restride(a.rank() - 1, 1, 0);
  b_rows.restride(b.rank() - 1, 1, 0).transpose(b.rank() - 2, b.rank() - 1);
  Dims shape(a_rows.sizes());
  WICK_TRY(broadcast(ctx, shape, b_rows.sizes()));
  WICK_TRY(out.resize(shape, ctx.error));
  if (width == 0) return fill(ctx, out, 0);
  loop_over(shape, {&out, &a_rows, &b_rows}).run(ctx.workers, width, [&](const Run& run) {
    for (Index i = 0; i < run.count; ++i) {
      store(lane_of(run, 0, out), i, row_distance(a, &run.at<std::byte>(1, i), b, &run.at<std::byte>(2, i), p));
    }
  });
  return Status::kOk;
}

// The upper triangle of cdist(x, x), row by row.
Status pdist(Context& ctx, const Tensor& x, double p, Tensor& out) {
  WICK_TRY(check_rows(ctx, x, p, out));
  WICK_CHECK(ctx, x.rank() == 2, "the input must be a matrix, but has shape {}", x.sizes());
  const Index rows = x.size(0);
  const auto pairs_among = [](int64_t count) { return count * (count - 1) / 2; };
  WICK_TRY(out.resize(Dims().push_back(pairs_among(rows)), ctx.error));
  if (x.size(1) == 0) return fill(ctx, out, 0);
  const Lane starts = lane_of(x, 0);
  ctx.workers.for_ranges(rows, x.numel(), [&](Index begin, Index end, int) {
    auto at = static_cast<Index>(pairs_among(rows) - pairs_among(rows - begin));
    for (Index i = begin; i < end; ++i) {
      for (Index j = i + 1; j < rows; ++j) {
        store(lane_of(out, 0), at++, row_distance(x, starts.from(i).data, x, starts.from(j).data, p));
      }
    }
  });
  return Status::kOk;
}

}  // namespace

WICK_OP(dist, "aten::dist.out");
WICK_OP(cdist, "aten::_cdist_forward.out");
WICK_OP(pdist, "aten::_pdist_forward.out");

}  // namespace wick::ops
