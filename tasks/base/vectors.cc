// On the vectors that every processor of the target has, so that a seed gives the same text on all of them.
#include "tasks/base/vectors.h"

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include <algorithm>
#include <cmath>

HWY_BEFORE_NAMESPACE();
namespace wick::tasks {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
constexpr size_t kLanes = 4;
constexpr hn::FixedTag<float, kLanes> kTag;

}  // namespace

float largest(std::span<const float> values) {
  const auto lowest = hn::Set(kTag, -INFINITY);
  auto even = lowest, odd = lowest;
  auto has_nan = hn::IsNaN(lowest);
  const auto take = [&](auto& top, auto next) {
    top = hn::Max(top, next);
    has_nan = hn::Or(has_nan, hn::IsNaN(next));
  };
  size_t i = 0;
  for (; i + 2 * kLanes <= values.size(); i += 2 * kLanes) {
    take(even, hn::LoadU(kTag, &values[i]));
    take(odd, hn::LoadU(kTag, &values[i + kLanes]));
  }
  for (; i < values.size(); ++i) take(even, hn::Set(kTag, values[i]));
  return hn::AllFalse(kTag, has_nan) ? hn::ReduceMax(kTag, hn::Max(even, odd)) : NAN;
}

size_t first_above(std::span<const float> values, float bar) {
  const auto above = [&](size_t i) { return hn::Gt(hn::LoadU(kTag, &values[i]), hn::Set(kTag, bar)); };
  size_t i = 0;
  while (i + 2 * kLanes <= values.size() && hn::AllFalse(kTag, hn::Or(above(i), above(i + kLanes)))) i += 2 * kLanes;
  while (i < values.size() && !(values[i] > bar)) ++i;
  return i;
}

double exponentiate(std::span<float> values, float top, float scale) {
  constexpr float kLeast = -80;  // Below it lie denormals, which are slow.
  constexpr size_t kBlock = 256;
  double total = 0;
  for (size_t block = 0; block < values.size(); block += kBlock) {
    auto sum = hn::Zero(kTag);
    for (size_t i = block; i < std::min(block + kBlock, values.size()); i += kLanes) {
      const size_t count = values.size() - i;
      const auto given = hn::LoadNOr(hn::Set(kTag, -INFINITY), kTag, &values[i], count);
      const auto x = hn::Mul(hn::Sub(given, hn::Set(kTag, top)), hn::Set(kTag, scale));
      const auto least = hn::Set(kTag, kLeast);
      const auto power = hn::IfThenElseZero(hn::Gt(x, least), hn::Exp(kTag, hn::Max(x, least)));
      hn::StoreN(power, kTag, &values[i], count);
      sum = hn::Add(sum, power);
    }
    total += hn::ReduceSum(kTag, sum);
  }
  return total;
}

float dot(const float* a, const float* b, size_t count) {
  const auto product = [&](size_t i) { return hn::Mul(hn::LoadU(kTag, a + i), hn::LoadU(kTag, b + i)); };
  auto sum = hn::Zero(kTag);
  for (size_t i = 0; i < count; i += kDotMultiple) {
    sum = hn::Add(sum, hn::Add(hn::Add(product(i), product(i + 4)), hn::Add(product(i + 8), product(i + 12))));
  }
  return hn::ReduceSum(kTag, sum);
}

}  // namespace wick::tasks
HWY_AFTER_NAMESPACE();
