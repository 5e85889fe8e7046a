// Counting the elements that fall into each of some bins.
#include <algorithm>
#include <cmath>
#include <optional>

#include "portable_ops/reduce/extremes.h"
#include "portable_ops/reduce/operands.h"
#include "portable_ops/support/copy.h"
#include "portable_ops/support/dense.h"
#include "portable_ops/support/shapes.h"

namespace wick::ops {
namespace {

struct Range {
  double low;
  double high;
};

// To the nearest value of a float dtype.
double rounded(ScalarType dtype, double value) {
  if (dtype == ScalarType::kFloat64) return value;
  if (dtype == ScalarType::kFloat32) return static_cast<float>(value);
  alignas(8) std::byte element[8] = {};
  const Lane lane(dtype, element, 0);
  store(lane, 0, value);
  return read<double>(lane);
}

// Leaves `range` as it is if `x` is empty.
Status find_range(Context& ctx, const Tensor& x, Range& range) {
  if (x.numel() == 0) return Status::kOk;
  View low(ScalarType::kFloat64, &range.low, {});
  View high(ScalarType::kFloat64, &range.high, {});
  WICK_TRY(find_extremes(ctx, x, {}, Extreme::kMin, low));
  return find_extremes(ctx, x, {}, Extreme::kMax, high);
}

// A range of one point grows by `margin` on each side.
Status settle_range(Context& ctx, Range& range, double margin) {
  WICK_CHECK(ctx, std::isfinite(range.low) && std::isfinite(range.high) && range.low <= range.high,
             "the range from {} to {} cannot be divided into bins", range.low, range.high);
  if (range.low == range.high) range = {range.low - margin, range.high + margin};
  return Status::kOk;
}

// Resizes `out`, and gives one total of zero for each bin.
Status start_totals(Context& ctx, const Tensor& x, const Tensor* weights, int64_t bins, Tensor& out, double*& totals) {
  WICK_CHECK(ctx, bins >= 0, "there cannot be {} bins", bins);
  if (weights != nullptr) {
    WICK_TRY(check_dtype(ctx, "the weights", *weights, kReals));
    WICK_CHECK(ctx, same_shape(weights->sizes(), x.sizes()), "the weights have shape {}, but the input {}",
               weights->sizes(), x.sizes());
  }
  WICK_TRY(check_dtype(ctx, "the output", out, kReals));
  WICK_TRY(resize_outputs(ctx, Dims().push_back(bins), {&out}, {&x, weights}));
  WICK_TRY(ctx.scratch(totals, bins));
  std::fill_n(totals, out.numel(), 0);
  return Status::kOk;
}

// Adds the weight of each element within `range` to the bin that `bin_of` gives.
void tally(const Tensor& x, const Tensor* weights, Range range, double* totals, FunctionRef<Index(double)> bin_of) {
  constexpr Index kLength = kBlockLength<double>;
  double values[kLength];
  double shares[kLength];
  std::fill_n(shares, kLength, 1);
  for (Index done = 0; done < x.numel(); done += kLength) {
    const Index count = std::min(x.numel() - done, kLength);
    convert(values, lane_of(x).from(done), count);
    if (weights != nullptr) convert(shares, lane_of(*weights).from(done), count);
    for (Index i = 0; i < count; ++i) {
      if (values[i] >= range.low && values[i] <= range.high) totals[bin_of(values[i])] += shares[i];
    }
  }
}

Status check_histogram(Context& ctx, const Tensor& x, int64_t bins, const Tensor& out) {
  WICK_CHECK(ctx, bins > 0, "there must be at least one bin, but there are {}", bins);
  WICK_TRY(check_dtype(ctx, "the input", x, kFloats));
  return check_dtype(ctx, "the output", out, x.dtype());
}

void prepare_histc(Needs& needs, const Tensor&, int64_t, Scalar, Scalar, const Tensor& out) {
  needs.scratch<double>(out.numel());
}

Status histc(Context& ctx, const Tensor& x, int64_t bins, Scalar low, Scalar high, Tensor& out) {
  WICK_TRY(check_histogram(ctx, x, bins, out));
  Range range{low.to<double>(), high.to<double>()};
  if (range.low == range.high) WICK_TRY(find_range(ctx, x, range));
  WICK_TRY(settle_range(ctx, range, 1));
  double* totals = nullptr;
  WICK_TRY(start_totals(ctx, x, nullptr, bins, out, totals));

  // Each step rounds to the input's dtype, as in PyTorch: that decides the bin of an element near an edge.
  const auto round = [&](double value) { return rounded(x.dtype(), value); };
  range = {round(range.low), round(range.high)};
  const double width = round(range.high - range.low);
  const double count = round(static_cast<double>(bins));
  tally(x, nullptr, range, totals, [&](double value) {
    const double position = round(round(round(value - range.low) * count) / width);
    return position < static_cast<double>(bins) ? static_cast<Index>(position) : out.numel() - 1;
  });
  convert(lane_of(out), totals, out.numel());
  return Status::kOk;
}

void reserve_histogram(Needs& needs, const Tensor& hist, const Tensor& edges) {
  needs.scratch<double>(hist.numel());
  needs.scratch<double>(edges.numel());
}

// The last bin includes its right edge.
Status count_between(Context& ctx, const Tensor& x, const Tensor& stored_edges, const Tensor* weights, bool density,
                     Tensor& hist) {
  const Index bins = stored_edges.numel() - 1;
  WICK_CHECK(ctx, &hist != &stored_edges, "the histogram and its edges cannot be the same tensor");
  double* totals = nullptr;
  double* edges = nullptr;
  WICK_TRY(start_totals(ctx, x, weights, bins, hist, totals));
  WICK_TRY(ctx.scratch(edges, bins + 1));
  convert(edges, lane_of(stored_edges), bins + 1);
  tally(x, weights, {edges[0], edges[bins]}, totals,
        [&](double value) { return std::upper_bound(edges + 1, edges + bins, value) - (edges + 1); });
  if (density) {
    double sum = 0;
    for (Index i = 0; i < bins; ++i) sum += totals[i];
    for (Index i = 0; i < bins; ++i) totals[i] = totals[i] / sum / (edges[i + 1] - edges[i]);
  }
  convert(lane_of(hist), totals, bins);
  return Status::kOk;
}

void prepare_histogram(Needs& needs, const Tensor&, const Tensor&, const Tensor*, bool, const Tensor& hist,
                       const Tensor& edges) {
  reserve_histogram(needs, hist, edges);
}

Status histogram(Context& ctx, const Tensor& x, const Tensor& bins, const Tensor* weights, bool density, Tensor& hist,
                 Tensor& edges) {
  WICK_CHECK(ctx, bins.rank() == 1, "the edges must be a vector, but have shape {}", bins.sizes());
  WICK_TRY(check_histogram(ctx, x, bins.numel() - 1, hist));
  WICK_TRY(check_dtype(ctx, "the edges", edges, x.dtype()));
  WICK_TRY(assign(ctx, edges, bins));
  return count_between(ctx, x, edges, weights, density, hist);
}

void prepare_even_histogram(Needs& needs, const Tensor&, int64_t, std::optional<DoubleList>, const Tensor*, bool,
                            const Tensor& hist, const Tensor& edges) {
  reserve_histogram(needs, hist, edges);
}

Status even_histogram(Context& ctx, const Tensor& x, int64_t bins, std::optional<DoubleList> limits,
                      const Tensor* weights, bool density, Tensor& hist, Tensor& edges) {
  WICK_TRY(check_histogram(ctx, x, bins, hist));
  WICK_TRY(check_dtype(ctx, "the edges", edges, x.dtype()));
  WICK_CHECK(ctx, !limits || limits->size() == 2, "a range has 2 ends, but {} are given", limits->size());
  Range range = limits ? Range{limits->front(), limits->back()} : Range{0, 1};
  if (!limits) WICK_TRY(find_range(ctx, x, range));
  WICK_TRY(settle_range(ctx, range, 0.5));
  WICK_TRY(hist.resize(Dims().push_back(bins), ctx.error));
  WICK_TRY(resize_outputs(ctx, Dims().push_back(bins + 1), {&edges}, {&x, weights}));
  for (Index i = 0; i <= bins; ++i) {
    store(lane_of(edges), i, std::lerp(range.low, range.high, static_cast<double>(i) / static_cast<double>(bins)));
  }
  return count_between(ctx, x, edges, weights, density, hist);
}

void prepare_bincount(Needs& needs, const Tensor&, const Tensor*, int64_t, const Tensor& out) {
  needs.scratch<double>(out.numel());
}

Status bincount(Context& ctx, const Tensor& x, const Tensor* weights, int64_t min_length, Tensor& out) {
  WICK_TRY(check_dtype(ctx, "the input", x, kIntegers));
  WICK_CHECK(ctx, x.rank() == 1, "the input must be a vector, but has shape {}", x.sizes());
  WICK_CHECK(ctx, min_length >= 0, "minlength is {}, but cannot be negative", min_length);
  Range range{0, -1};
  WICK_TRY(find_range(ctx, x, range));
  WICK_CHECK(ctx, range.low >= 0 && range.high < 0x1p53, "there is no bin for {}",
             range.low < 0 ? range.low : range.high);
  double* totals = nullptr;
  WICK_TRY(start_totals(ctx, x, weights, std::max(min_length, static_cast<int64_t>(range.high) + 1), out, totals));
  tally(x, weights, range, totals, [](double value) { return static_cast<Index>(value); });
  convert(lane_of(out), totals, out.numel());
  return Status::kOk;
}

}  // namespace

WICK_DENSE_OP(histc, "aten::histc.out", prepare_histc);
WICK_DENSE_OP(histogram, "aten::histogram.bins_tensor_out", prepare_histogram);
WICK_DENSE_OP(even_histogram, "aten::histogram.bin_ct_out", prepare_even_histogram);
WICK_OP(bincount, "aten::bincount.out", prepare_bincount);

}  // namespace wick::ops
