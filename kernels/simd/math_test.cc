#include <bit>
#include <cmath>
#include <limits>
#include <numbers>
#include <vector>

#include "kernels/simd/every_level.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/math_test.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wick::HWY_NAMESPACE {

#define WICK_ON_ARRAYS(name)                                          \
  void apply_##name(const float* x, float* y, Index count) {          \
    for (Index i = 0; i < count; i += kLanes) {                       \
      store(vector_##name(load(x + i, count - i)), y + i, count - i); \
    }                                                                 \
  }
WICK_ON_ARRAYS(exp)
WICK_ON_ARRAYS(exp_nonpositive)
WICK_ON_ARRAYS(log)
WICK_ON_ARRAYS(erf)
WICK_ON_ARRAYS(tanh)
WICK_ON_ARRAYS(sigmoid)
WICK_ON_ARRAYS(silu)
WICK_ON_ARRAYS(gelu)
WICK_ON_ARRAYS(gelu_tanh)

Index lanes() { return kLanes; }

}  // namespace wick::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wick {
namespace {

using Limits = std::numeric_limits<float>;

struct Bound {
  double ulps;
  bool of_argument = false;  // Whose ulps: the argument's or the result's.
  double may_vanish_below = 0;
  float highest_argument = Limits::infinity();
};

// The special values, a sample of all bit patterns, and a finer one of the range where the polynomials matter.
std::vector<float> arguments() {
  std::vector<float> all = {Limits::quiet_NaN()};
  for (const float x : {0.F, Limits::denorm_min(), Limits::min(), 0.75F, 1.F, 4.F, 87.3365F, 88.72283F, 88.72284F,
                        103.9F, 104.F, Limits::max(), Limits::infinity()}) {
    all.insert(all.end(), {x, -x});
  }
  for (uint64_t bits = 0; bits >> 32 == 0; bits += 20011) all.push_back(std::bit_cast<float>(uint32_t(bits)));
  for (int i = -100000; i < 100000; ++i) all.push_back(static_cast<float>(i) * 6.1e-5F);
  return all;
}

double ulp_at(double x) { return std::ldexp(1.0, std::max(std::ilogb(x), -126) - 23); }

void expect_within(void (*apply)(const float*, float*, Index), double (*exact)(double), Bound bound) {
  static const std::vector<float> xs = arguments();
  std::vector<float> ys(xs.size());
  apply(xs.data(), ys.data(), std::ssize(xs));
  for (size_t i = 0; i < xs.size(); ++i) {
    const float x = xs[i];
    const float y = ys[i];
    if (x > bound.highest_argument) continue;
    const double wanted = exact(x);
    const bool vanished = y == 0 && std::abs(wanted) < bound.may_vanish_below;
    const bool close = y == static_cast<float>(wanted) || vanished ||
                       std::abs(y - wanted) <= bound.ulps * ulp_at(bound.of_argument ? x : wanted);
    ASSERT_TRUE(std::isnan(wanted) ? std::isnan(y) : close && std::signbit(y) == std::signbit(wanted))
        << "f(" << x << ") is " << wanted << ", not " << y << ": " << (y - wanted) / ulp_at(wanted) << " ulp";
  }
}

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
double silu(double x) { return x * sigmoid(x); }
double gelu(double x) { return x * std::erfc(-x / std::numbers::sqrt2) / 2; }
double gelu_tanh(double x) { return x * sigmoid(std::sqrt(8 / std::numbers::pi) * (x + 0.044715 * x * x * x)); }

WICK_SIMD_SUITE(VectorMath);

TEST_P(VectorMath, DispatchFollowsTheLevel) {
  if (GetParam() == SimdLevel::kBaseline) {
    EXPECT_EQ(WICK_DISPATCH(lanes)(), HWY_NAMESPACE::kLanes);
  } else {
    EXPECT_GE(WICK_DISPATCH(lanes)(), GetParam() == SimdLevel::kAvx2 ? 8 : 16);
  }
}

TEST_P(VectorMath, Exp) { expect_within(WICK_DISPATCH(apply_exp), std::exp, {1.5}); }
TEST_P(VectorMath, ExpOfNonpositive) {
  expect_within(WICK_DISPATCH(apply_exp_nonpositive), std::exp,
                {.ulps = 3, .may_vanish_below = 1.2e-38, .highest_argument = 0});
}
TEST_P(VectorMath, Log) { expect_within(WICK_DISPATCH(apply_log), std::log, {1.5}); }
TEST_P(VectorMath, Erf) { expect_within(WICK_DISPATCH(apply_erf), std::erf, {2}); }
TEST_P(VectorMath, Tanh) { expect_within(WICK_DISPATCH(apply_tanh), std::tanh, {2.5}); }
TEST_P(VectorMath, Sigmoid) {
  expect_within(WICK_DISPATCH(apply_sigmoid), sigmoid, {.ulps = 4.5, .may_vanish_below = 1.2e-38});
}
TEST_P(VectorMath, Silu) { expect_within(WICK_DISPATCH(apply_silu), silu, {.ulps = 5.5, .may_vanish_below = 1.1e-36}); }
TEST_P(VectorMath, Gelu) { expect_within(WICK_DISPATCH(apply_gelu), gelu, {.ulps = 2.5, .of_argument = true}); }
TEST_P(VectorMath, GeluTanh) {
  expect_within(WICK_DISPATCH(apply_gelu_tanh), gelu_tanh, {.ulps = 2.5, .of_argument = true});
}

}  // namespace
}  // namespace wick
#endif
