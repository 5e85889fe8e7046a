// Random reals from the normal distribution and other continuous ones.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "portable_ops/creation/draw.h"
#include "portable_ops/support/arithmetic.h"
#include "portable_ops/support/map.h"
#include "portable_ops/support/promotion.h"
#include "portable_ops/support/shapes.h"
#include "runtime/operator.h"

namespace wick::ops {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Status normal_of_shape(Context& ctx, Shape shape, double mean, double deviation, Tensor& out) {
  WICK_TRY(check_within(ctx, "a standard deviation", Number(deviation), 0, kInfinity));
  const double scale = kComplexes.has(out.dtype()) ? deviation / std::numbers::sqrt2 : deviation;
  return draw_reals(ctx, shape, out, [&] { return mean + scale * draw_normal(ctx); });
}

Status check_positive(Context& ctx, const char* role, double value) {
  WICK_CHECK(ctx, value > 0, "{} must be positive, but is {}", role, value);
  return Status::kOk;
}

// Models divide by some draws or take their logarithm, so those must not round to zero.
double smallest_positive(ScalarType dtype) { return dtype == ScalarType::kFloat16 ? 0x1p-24 : 0x1p-126; }

}  // namespace

Status normal_sized(Context& ctx, double mean, double deviation, IntList size, Unread /*generator*/, Tensor& out) {
  return normal_of_shape(ctx, Dims(size), mean, deviation, out);
}
WICK_RANDOM_OP(normal_sized, "aten::normal.float_float_out");

Status normal_like(Context& ctx, const Tensor& self, double mean, double deviation, Unread /*generator*/, Tensor& out) {
  return normal_of_shape(ctx, self.sizes(), mean, deviation, out);
}
WICK_RANDOM_OP(normal_like, "aten::normal.out");

Status randn(Context& ctx, IntList size, Tensor& out) { return normal_of_shape(ctx, Dims(size), 0, 1, out); }
WICK_RANDOM_OP(randn, "aten::randn.out");

Status randn_like(Context& ctx, const Tensor& self, Unread /*memory_format*/, Tensor& out) {
  return normal_of_shape(ctx, self.sizes(), 0, 1, out);
}
WICK_RANDOM_OP(randn_like, "aten::randn_like.out");

Status normal(Context& ctx, const Tensor& mean, const Tensor& deviation, Unread /*generator*/, Tensor& out) {
  WICK_TRY(check_within(ctx, "a standard deviation", deviation, 0, kInfinity));
  Dims shape(mean.sizes());
  WICK_TRY(broadcast(ctx, shape, deviation.sizes()));
  WICK_TRY(normal_of_shape(ctx, shape, 0, 1, out));
  return map<kInexact>(
      ctx, out.dtype(), out, [](auto z, auto center, auto scale) { return center + times(z, scale); }, out, mean,
      deviation);
}
WICK_RANDOM_OP(normal, "aten::normal.Tensor_Tensor_out");

Status normal_one_deviation(Context& ctx, const Tensor& mean, double deviation, Unread generator, Tensor& out) {
  return normal(ctx, mean, Number(deviation), generator, out);
}
WICK_RANDOM_OP(normal_one_deviation, "aten::normal.Tensor_float_out");

Status normal_one_mean(Context& ctx, double mean, const Tensor& deviation, Unread generator, Tensor& out) {
  return normal(ctx, Number(mean), deviation, generator, out);
}
WICK_RANDOM_OP(normal_one_mean, "aten::normal.float_Tensor_out");

Status log_normal(Context& ctx, const Tensor& self, double mean, double deviation, Unread /*generator*/, Tensor& out) {
  WICK_TRY(check_positive(ctx, "the standard deviation", deviation));
  return draw_reals(ctx, self.sizes(), out, [&] { return std::exp(mean + deviation * draw_normal(ctx)); });
}
WICK_RANDOM_OP(log_normal, "aten::log_normal.out");

Status exponential(Context& ctx, const Tensor& self, double rate, Unread /*generator*/, Tensor& out) {
  WICK_TRY(check_positive(ctx, "the rate", rate));
  const double least = smallest_positive(out.dtype());
  return draw_reals(ctx, self.sizes(), out, [&] { return std::max(draw_exponential(ctx) / rate, least); });
}
WICK_RANDOM_OP(exponential, "aten::exponential.out");

Status cauchy(Context& ctx, const Tensor& self, double median, double scale, Unread /*generator*/, Tensor& out) {
  WICK_TRY(check_positive(ctx, "sigma", scale));
  return draw_reals(ctx, self.sizes(), out,
                    [&] { return median + scale * std::tan(std::numbers::pi * (draw_unit(ctx) - 0.5)); });
}
WICK_RANDOM_OP(cauchy, "aten::cauchy.out");

Status standard_gamma(Context& ctx, const Tensor& self, Unread /*generator*/, Tensor& out) {
  WICK_TRY(check_within(ctx, "a concentration", self, 0, kInfinity));
  const double least = smallest_positive(out.dtype());
  return draw_from(ctx, self.sizes(), self, out, [&](double shape) { return std::max(draw_gamma(ctx, shape), least); });
}
WICK_RANDOM_OP(standard_gamma, "aten::_standard_gamma.out");

}  // namespace wick::ops
