#include "portable_ops/creation/draw.h"

#include <cmath>
#include <numbers>

#include "portable_ops/creation/generate.h"
#include "portable_ops/support/copy.h"
#include "portable_ops/support/promotion.h"
#include "portable_ops/support/shapes.h"

namespace wick::ops {

double draw_unit(Context& ctx, int bits) {
  return static_cast<double>(ctx.random_bits() >> (64 - bits) << (53 - bits)) * 0x1p-53;
}

double draw_exponential(Context& ctx) { return -std::log(draw_unit(ctx, 52) + 0x1p-53); }

// By the Box-Muller transform.
double draw_normal(Context& ctx) {
  const double radius = std::sqrt(2 * draw_exponential(ctx));
  return radius * std::cos(2 * std::numbers::pi * draw_unit(ctx));
}

// By Marsaglia and Tsang's rejection method, which needs a shape of at least 1.
double draw_gamma(Context& ctx, double shape) {
  const double correction = shape < 1 ? std::exp(-draw_exponential(ctx) / shape) : 1;
  const double center = (shape < 1 ? shape + 1 : shape) - 1.0 / 3;
  while (true) {
    const double normal = draw_normal(ctx);
    const double root = 1 + normal / (3 * std::sqrt(center));
    if (root <= 0) continue;
    const double cube = root * root * root;
    // A NaN ends the loop too.
    if (!(-draw_exponential(ctx) >= normal * normal / 2 + center * (1 - cube + std::log(cube)))) {
      return correction * center * cube;
    }
  }
}

Status draw_reals(Context& ctx, Shape shape, Tensor& out, FunctionRef<double()> draw) {
  WICK_TRY(check_dtype(ctx, "out", out, kInexact));
  WICK_TRY(out.resize(shape, ctx.error));
  const ScalarType real = to_real(out.dtype());
  generate({real, out.data(), element_size(real)}, 0, out.nbytes() / element_size(real), [&](Index) { return draw(); });
  return Status::kOk;
}

Status draw_from(Context& ctx, Shape shape, const Tensor& parameters, Tensor& out, FunctionRef<double(double)> draw) {
  WICK_TRY(check_dtype(ctx, "out", out, kReals));
  WICK_TRY(out.resize(shape, ctx.error));
  WICK_TRY(check_broadcasts_to(ctx, parameters.sizes(), out.sizes()));
  loop_over(out.sizes(), {&out, &parameters}).run_in_order([&](const Run& run) {
    generate(lane_of(run, 0, out), 0, run.count,
             [&](Index i) { return draw(read<double>(lane_of(run, 1, parameters), i)); });
  });
  return Status::kOk;
}

Status check_within(Context& ctx, const char* role, const Tensor& values, double low, double high) {
  WICK_TRY(check_dtype(ctx, role, values, kReals));
  for (Index i = 0, count = values.numel(); i < count; ++i) {
    const auto value = read<double>(lane_of(values), i);
    WICK_CHECK(ctx, value >= low && value <= high, "{} must be from {} to {}, but is {}", role, low, high, value);
  }
  return Status::kOk;
}

}  // namespace wick::ops
