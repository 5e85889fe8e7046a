#include "kernels/reduce/pool.h"

#include <vector>

#include "kernels/simd/every_level.h"

namespace wick::reduce {
namespace {

WICK_SIMD_SUITE(Pool);

TEST_P(Pool, ALongFlatWindowKeepsItsPrecision) {
  constexpr Index kTaps = 1000003;
  const std::vector<float> x(kTaps, 0.7F);
  float sum = 0;
  pool(Pooling::kSum, {x.data(), kTaps, 1, 1, 1}, false, &sum);
  EXPECT_NEAR(sum / kTaps, 0.7F, 1e-6);
}

TEST_P(Pool, LongWindowsTakeEachTapOnce) {
  constexpr Index kTaps = 301;
  constexpr Index kCount = 131;
  std::vector<float> x(2 * kTaps + 3 * kCount);
  for (size_t i = 0; i < x.size(); ++i) x[i] = static_cast<float>(i);
  std::vector<float> sums(kCount, 5);
  pool(Pooling::kSum, {x.data(), kTaps, 2, kCount, 3}, true, sums.data());
  for (Index i = 0; i < kCount; ++i) EXPECT_EQ(sums[i], static_cast<float>(5 + kTaps * (3 * i + kTaps - 1))) << i;
}

}  // namespace
}  // namespace wick::reduce
