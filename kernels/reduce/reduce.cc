// Compiles the loops along an axis once for each instruction set, and chooses among them at run time.
#include "kernels/reduce/reduce.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "kernels/moves/moves.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/reduce/reduce.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wick::reduce::HWY_NAMESPACE {
namespace {

using namespace ::wick::HWY_NAMESPACE;

// clang-format off
#include "kernels/reduce/lines-inl.h"
#include "kernels/reduce/algorithms-inl.h"
// clang-format on

void run_sum(Axis axis, const float* all, float divisor, float* sums, Workers workers) {
  for_each_line(axis, all, nullptr, 1, workers, [&](const Lines& lines, const float* x, float*, Index first) HWY_ATTR {
    store_strip(sum_of(lines, x) / repeat(divisor), sums + first, lines.count());
  });
}

void run_moments(Axis axis, const float* all, float divisor, float* means, float* variances, Workers workers) {
  for_each_line(axis, all, nullptr, 2, workers, [&](const Lines& lines, const float* x, float*, Index first) HWY_ATTR {
    const Moments moments = moments_of(lines, x);
    if (means != nullptr) store_strip(moments.mean, means + first, lines.count());
    store_strip(moments.squares / repeat(divisor), variances + first, lines.count());
  });
}

void run_extremes(Axis axis, const float* all, bool largest, float* values, int64_t* positions, Workers workers) {
  const float sign = largest ? 1 : -1;
  for_each_line(axis, all, nullptr, 1, workers, [&](const Lines& lines, const float* x, float*, Index first) HWY_ATTR {
    const Strip best = maxima_of(lines, x, sign) * repeat(sign);
    if (positions != nullptr) find_positions(lines, x, best, positions + first);
    if (values != nullptr) store_strip(best, values + first, lines.count());
  });
}

void run_softmax(Axis axis, Softmax kind, const float* all, float* all_out, Workers workers) {
  for_each_line(axis, all, all_out, 4, workers, [&](const Lines& lines, const float* x, float* out, Index) HWY_ATTR {
    softmax_of(lines, kind, x, out);
  });
}

void run_normalize(const Norm& norm, Workers workers) {
  workers.for_ranges(norm.rows, 2 * norm.length, [&](Index begin, Index end, int /*worker*/) HWY_ATTR {
    for (Index row = begin; row < end; row += kRowsAtOnce) normalize_rows(norm, row, std::min(end - row, kRowsAtOnce));
  });
}

}  // namespace
}  // namespace wick::reduce::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wick::reduce {

void sum(Axis axis, const float* x, float divisor, float* sums, Workers workers) {
  WICK_DISPATCH(run_sum)(axis, x, divisor, sums, workers);
}

void moments(Axis axis, const float* x, float divisor, float* means, float* variances, Workers workers) {
  WICK_DISPATCH(run_moments)(axis, x, divisor, means, variances, workers);
}

void extremes(Axis axis, const float* x, bool largest, float* values, int64_t* positions, Workers workers) {
  WICK_DISPATCH(run_extremes)(axis, x, largest, values, positions, workers);
}

void softmax(Axis axis, Softmax kind, const float* x, float* out, Workers workers) {
  WICK_DISPATCH(run_softmax)(axis, kind, x, out, workers);
}

void normalize(const Norm& norm, Workers workers) { WICK_DISPATCH(run_normalize)(norm, workers); }

}  // namespace wick::reduce
#endif
