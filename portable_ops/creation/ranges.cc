// Evenly spaced numbers, and the positions in a triangle of a matrix.
#include <algorithm>
#include <cmath>

#include "portable_ops/creation/generate.h"
#include "portable_ops/support/arithmetic.h"
#include "portable_ops/support/shapes.h"
#include "runtime/operator.h"

namespace wick::ops {
namespace {

template <class T>
Status check_progression(Context& ctx, T start, T end, T step) {
  WICK_CHECK(ctx, (step > 0 && start <= end) || (step < 0 && start >= end), "steps of {} do not lead from {} to {}",
             step, start, end);
  return Status::kOk;
}

// Exact, however far apart the ends are.
Status count_steps(Context& ctx, int64_t start, int64_t end, int64_t step, int64_t& count) {
  WICK_TRY(check_progression(ctx, start, end, step));
  const auto distance = static_cast<uint64_t>(step > 0 ? minus(end, start) : minus(start, end));
  const auto stride = static_cast<uint64_t>(step > 0 ? step : minus<int64_t>(0, step));
  count = static_cast<int64_t>(std::min<uint64_t>(distance == 0 ? 0 : (distance - 1) / stride + 1, INT64_MAX));
  return Status::kOk;
}

Status count_steps(Context& ctx, Wide start, Wide end, Wide step, int64_t& count) {
  WICK_CHECK(ctx, wide::isfinite(start) && wide::isfinite(end), "the range from {} to {} is not finite", start, end);
  WICK_TRY(check_progression(ctx, start, end, step));
  count = truncate_to<int64_t>(std::min<Wide>(wide::ceil(wide::settled((end - start) / step)), 0x1p62F));
  return Status::kOk;
}

template <class T>
void write_progression(Context& ctx, T start, T step, Tensor& out) {
  ctx.workers.for_ranges(out.numel(), 1, [&](Index begin, Index end, int /*worker*/) {
    generate(lane_of(out), begin, end, [=](Index i) { return plus(start, times(step, static_cast<T>(i))); });
  });
}

Status write_range(Context& ctx, Scalar start, Scalar step, int64_t count, Tensor& out) {
  WICK_TRY(check_dtype(ctx, "out", out, kReals - kBools));
  WICK_TRY(out.resize(Dims().push_back(count), ctx.error));
  if (kIntegers.has(out.dtype())) {
    write_progression(ctx, start.to<int64_t>(), step.to<int64_t>(), out);
  } else {
    write_progression(ctx, start.to<Wide>(), step.to<Wide>(), out);
  }
  return Status::kOk;
}

// Of the bins of a Fourier transform of that length.
Status write_frequencies(Context& ctx, int64_t length, double spacing, bool one_sided, Tensor& out) {
  WICK_CHECK(ctx, length >= 0, "a transform cannot have length {}", length);
  WICK_TRY(check_dtype(ctx, "out", out, kInexact));
  WICK_TRY(out.resize(Dims().push_back(one_sided ? length / 2 + 1 : length), ctx.error));
  const Wide unit = 1 / (static_cast<Wide>(length) * spacing);
  generate(out, [=](Index i) { return unit * static_cast<Wide>(one_sided || i < length - i ? i : i - length); });
  return Status::kOk;
}

Status triangle_indices(Context& ctx, int64_t rows, int64_t columns, int64_t offset, bool upper, Tensor& out) {
  WICK_CHECK(ctx, rows >= 0 && columns >= 0 && rows <= INT32_MAX && columns <= INT32_MAX,
             "a matrix cannot have {} rows and {} columns", rows, columns);
  WICK_TRY(check_dtype(ctx, "out", out, kReals));
  // In each row, the upper triangle starts and the lower one ends at column row + edge.
  const int64_t edge = std::clamp(offset, -rows - 1, columns) + (upper ? 0 : 1);
  const int64_t first_row = upper ? 0 : std::max<int64_t>(1 - edge, 0);
  const int64_t end_row = columns == 0 ? 0 : upper ? std::min(rows, columns - edge) : rows;
  const auto first_column = [&](int64_t row) { return upper ? std::max<int64_t>(row + edge, 0) : 0; };
  const auto length = [&](int64_t row) { return upper ? columns - first_column(row) : std::min(row + edge, columns); };

  // No row in the range is empty, so stopping at the bound also bounds the time.
  const int64_t bound = out.rank() == 2 ? out.layout().bounds[1] : 0;
  int64_t count = 0;
  for (int64_t row = first_row; row < end_row && count <= bound; ++row) count += length(row);
  WICK_TRY(out.resize(Dims{2}.push_back(count), ctx.error));

  Index done = 0;
  for (int64_t row = first_row; row < end_row; ++row) {
    const auto run = static_cast<Index>(length(row));
    convert(lane_of(out, 1).from(done), {ScalarType::kInt64, &row, 0}, run);
    generate(lane_of(out, 1, out.stride(0)).from(done), 0, run, [&](Index i) { return first_column(row) + i; });
    done += run;
  }
  return Status::kOk;
}

}  // namespace

Status arange_from(Context& ctx, Scalar start, Scalar end, Scalar step, Tensor& out) {
  int64_t count = 0;
  WICK_TRY(kIntegers.has(out.dtype()) && !start.is_double() && !end.is_double() && !step.is_double()
               ? count_steps(ctx, start.to<int64_t>(), end.to<int64_t>(), step.to<int64_t>(), count)
               : count_steps(ctx, start.to<Wide>(), end.to<Wide>(), step.to<Wide>(), count));
  return write_range(ctx, start, step, count, out);
}
WICK_OP(arange_from, "aten::arange.start_out");

Status arange(Context& ctx, Scalar end, Tensor& out) { return arange_from(ctx, 0, end, 1, out); }
WICK_OP(arange, "aten::arange.out");

// Unlike arange, this includes its end.
Status range_by(Context& ctx, Scalar start, Scalar end, Scalar step, Tensor& out) {
  int64_t count = 0;
  WICK_TRY(count_steps(ctx, start.to<Wide>(), end.to<Wide>(), step.to<Wide>(), count));
  const bool reaches_end =
      static_cast<Wide>(count) == wide::settled((end.to<Wide>() - start.to<Wide>()) / step.to<Wide>());
  return write_range(ctx, start, step, count + (reaches_end ? 1 : 0), out);
}
WICK_OP(range_by, "aten::range.out");

Status fftfreq(Context& ctx, int64_t length, double spacing, Tensor& out) {
  return write_frequencies(ctx, length, spacing, /*one_sided=*/false, out);
}
WICK_OP(fftfreq, "aten::fft_fftfreq.out");

Status rfftfreq(Context& ctx, int64_t length, double spacing, Tensor& out) {
  return write_frequencies(ctx, length, spacing, /*one_sided=*/true, out);
}
WICK_OP(rfftfreq, "aten::fft_rfftfreq.out");

Status tril_indices(Context& ctx, int64_t rows, int64_t columns, int64_t offset, Tensor& out) {
  return triangle_indices(ctx, rows, columns, offset, /*upper=*/false, out);
}
WICK_OP(tril_indices, "aten::tril_indices.out");

Status triu_indices(Context& ctx, int64_t rows, int64_t columns, int64_t offset, Tensor& out) {
  return triangle_indices(ctx, rows, columns, offset, /*upper=*/true, out);
}
WICK_OP(triu_indices, "aten::triu_indices.out");

}  // namespace wick::ops
