// Recursive filters, as in torchaudio's lfilter. The input is [batch, channels, time], and each channel has a row of
// coefficients in `feedforward` and in `feedback`:
//
//   y[t] = sum of feedforward[k] x[t - k], less the sum of feedback[k] y[t - 1 - k]
#include <algorithm>

#include "portable_ops/matrix/product.h"
#include "portable_ops/reduce/lanes.h"
#include "portable_ops/support/shapes.h"
#include "runtime/operator.h"

namespace wick::ops {
namespace {

constexpr int kTimeDim = 2;

// The oldest terms come first, so that only one product and one sum wait for the last result.
template <class T>
void filter_lane(const T* x, Index length, std::span<const T> feedforward, std::span<const T> feedback, T* y) {
  T last = 0;
  for (Index t = 0; t < length; ++t) {
    T sum = 0;
    for (Index k = std::min(std::ssize(feedforward) - 1, t); k >= 0; --k) sum += feedforward[k] * x[t - k];
    for (Index k = std::min(std::ssize(feedback), t) - 1; k > 0; --k) sum -= feedback[k] * y[t - 1 - k];
    y[t] = last = feedback.empty() ? sum : sum - feedback[0] * last;
  }
}

void prepare_filter(Needs& needs, const Tensor& x, const Tensor& feedforward, const Tensor& feedback,
                    const Tensor& out) {
  if (x.rank() != 3 || feedforward.rank() != 2 || feedback.rank() != 2) return;
  const View forward = View(feedforward).insert(0, x.size(0));
  const View back = View(feedback).insert(0, x.size(0));
  reserve_lanes(needs, kTimeDim, {&x, &forward, &back, &out});
}

}  // namespace

Status recursive_filter(Context& ctx, const Tensor& x, const Tensor& feedforward, const Tensor& feedback, Tensor& out) {
  WICK_TRY(check_same_dtype(ctx, {&x, &feedforward, &feedback, &out}));
  WICK_CHECK(ctx, x.rank() == 3, "the input must be [batch, channels, time], but has the shape {}", x.sizes());
  for (const Tensor* coefficients : {&feedforward, &feedback}) {
    WICK_CHECK(ctx, coefficients->rank() == 2 && coefficients->size(0) == x.size(1),
               "coefficients of shape {} do not have a row for each of {} channels", coefficients->sizes(), x.size(1));
  }
  WICK_TRY(resize_outputs(ctx, x.sizes(), {&out}, {&x, &feedforward, &feedback}));
  const View forward = View(feedforward).insert(0, x.size(0));
  const View back = View(feedback).insert(0, x.size(0));
  const auto forward_taps = static_cast<size_t>(feedforward.size(1));
  const auto back_taps = static_cast<size_t>(feedback.size(1));
  return dispatch<ScalarType::kFloat32 | ScalarType::kFloat64>(ctx, x.dtype(), [&]<class T>() {
    return for_each_lane(ctx, kTimeDim, {&x, &forward, &back}, {&out}, 16, [&](const LaneSet& lanes) {
      filter_lane<T>(lanes.get<T>(0), x.size(kTimeDim), {lanes.get<T>(1), forward_taps}, {lanes.get<T>(2), back_taps},
                     lanes.get<T>(3));
    });
  });
}
WICK_OP(recursive_filter, "wick_recurrent::filter_v1.out", prepare_filter);

}  // namespace wick::ops
