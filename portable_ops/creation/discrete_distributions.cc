// Random choices and counts, and dropout.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>

#include "portable_ops/creation/draw.h"
#include "portable_ops/support/copy.h"
#include "portable_ops/support/map.h"
#include "portable_ops/support/promotion.h"
#include "portable_ops/support/shapes.h"
#include "runtime/operator.h"

namespace wick::ops {
namespace {

constexpr double kLargest = std::numeric_limits<double>::max();

// Counts the events of a process of rate 1 until `duration` is over. A long one skips most of them at once, since the
// time of the n-th event has a gamma distribution.
double draw_poisson(Context& ctx, double duration) {
  double events = 0;
  while (duration > 100) {
    // This many fall short by eight standard deviations, so they overshoot less than once in 10^14 draws.
    const double skipped = std::floor(duration - 8 * std::sqrt(duration));
    duration -= draw_gamma(ctx, skipped);
    events += skipped;
  }
  for (duration -= draw_exponential(ctx); duration > 0; duration -= draw_exponential(ctx)) ++events;
  return events;
}

void sample_with_replacement(Context& ctx, double* weights, Index count, Lane samples, Index sample_count) {
  std::partial_sum(weights, weights + count, weights);
  const double total = weights[count - 1];
  // Searching no further than the last positive weight keeps a draw that rounds up to the total off those of zero.
  double* last = std::lower_bound(weights, weights + count - 1, total);
  for (Index i = 0; i < sample_count; ++i) {
    store<int64_t>(samples, i, std::upper_bound(weights, last, draw_unit(ctx) * total) - weights);
  }
}

// Each category rings after an exponential time at the rate of its weight, and they are taken in that order.
void sample_without_replacement(Context& ctx, double* weights, int32_t* order, Index count, Lane samples,
                                Index sample_count) {
  for (Index i = 0; i < count; ++i) {
    if (weights[i] > 0) weights[i] /= draw_exponential(ctx);
  }
  std::iota(order, order + count, 0);
  std::partial_sort(order, order + sample_count, order + count,
                    [weights](int32_t a, int32_t b) { return weights[a] > weights[b]; });
  convert(samples, order, sample_count);
}

}  // namespace

Status bernoulli_tensor(Context& ctx, const Tensor& self, const Tensor& p, Unread /*generator*/, Tensor& out) {
  WICK_TRY(check_within(ctx, "a probability", p, 0, 1));
  return draw_from(ctx, self.sizes(), p, out, [&](double chance) { return draw_unit(ctx) < chance ? 1.0 : 0.0; });
}
WICK_RANDOM_OP(bernoulli_tensor, "aten::bernoulli.Tensor_out");

Status bernoulli(Context& ctx, const Tensor& self, Unread generator, Tensor& out) {
  return bernoulli_tensor(ctx, self, self, generator, out);
}
WICK_RANDOM_OP(bernoulli, "aten::bernoulli.out");

Status bernoulli_float(Context& ctx, const Tensor& self, double p, Unread generator, Tensor& out) {
  return bernoulli_tensor(ctx, self, Number(p), generator, out);
}
WICK_RANDOM_OP(bernoulli_float, "aten::bernoulli.float_out");

Status native_dropout(Context& ctx, const Tensor& input, double p, std::optional<bool> train, Tensor& out,
                      Tensor& mask) {
  if (!train.value_or(true)) {
    WICK_TRY(assign(ctx, out, input));
    WICK_TRY(mask.resize(input.sizes(), ctx.error));
    return fill(ctx, mask, true);
  }
  WICK_TRY(check_within(ctx, "a probability", Number(p), 0, 1));
  WICK_TRY(bernoulli_float(ctx, input, 1 - p, {}, mask));
  const double scale = p == 1 ? 0 : 1 / (1 - p);
  return map<kFloats>(
      ctx, input.dtype(), out, [scale]<class T>(T x, T kept) { return x * kept * static_cast<T>(scale); }, input, mask);
}
WICK_RANDOM_OP(native_dropout, "aten::native_dropout.out");

Status geometric(Context& ctx, const Tensor& self, double p, Unread /*generator*/, Tensor& out) {
  WICK_CHECK(ctx, p > 0 && p < 1, "p must lie between 0 and 1, but is {}", p);
  return draw_from(ctx, self.sizes(), Number(-std::log1p(-p)), out,
                   [&](double rate) { return std::ceil(draw_exponential(ctx) / rate); });
}
WICK_RANDOM_OP(geometric, "aten::geometric.out");

Status poisson(Context& ctx, const Tensor& self, Unread /*generator*/, Tensor& out) {
  WICK_TRY(check_within(ctx, "a rate", self, 0, kLargest));
  return draw_from(ctx, self.sizes(), self, out, [&](double rate) { return draw_poisson(ctx, rate); });
}
WICK_RANDOM_OP(poisson, "aten::poisson.out");

void prepare_multinomial(Needs& needs, const Tensor& self) {
  if (self.rank() == 0) return;
  needs.scratch<double>(self.sizes().back());
  needs.scratch<int32_t>(self.sizes().back());
}

Status multinomial(Context& ctx, const Tensor& self, int64_t sample_count, bool replacement, Unread /*generator*/,
                   Tensor& out) {
  WICK_CHECK(ctx, self.rank() == 1 || self.rank() == 2, "the weights must have 1 or 2 dimensions, but have shape {}",
             self.sizes());
  WICK_TRY(check_within(ctx, "a weight", self, 0, kLargest));
  WICK_TRY(check_dtype(ctx, "out", out, ScalarType::kInt64));
  const View rows = self.rank() == 1 ? View(self).insert(0) : View(self);
  const Index count = rows.size(1);
  WICK_CHECK(ctx, sample_count > 0 && (replacement || sample_count <= count), "cannot draw {} of {} categories",
             sample_count, count);
  WICK_TRY(out.resize(Dims(self.sizes()).remove(self.rank() - 1).push_back(sample_count), ctx.error));
  double* weights = nullptr;
  int32_t* order = nullptr;
  WICK_TRY(ctx.scratch(weights, count));
  WICK_TRY(ctx.scratch(order, count));
  for (Index row = 0; row < rows.size(0); ++row) {
    convert(weights, lane_of(rows, 1, row * rows.stride(0)), count);
    WICK_CHECK(ctx, std::any_of(weights, weights + count, [](double weight) { return weight > 0; }),
               "row {} has no positive weight", row);
    const Lane samples = lane_of(out, out.rank() - 1, row * out.stride(0));
    if (replacement || sample_count == 1) {
      sample_with_replacement(ctx, weights, count, samples, out.sizes().back());
    } else {
      sample_without_replacement(ctx, weights, order, count, samples, out.sizes().back());
    }
  }
  return Status::kOk;
}
WICK_RANDOM_OP(multinomial, "aten::multinomial.out", prepare_multinomial);

}  // namespace wick::ops
