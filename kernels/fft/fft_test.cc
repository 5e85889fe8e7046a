// Every engine against the definition, on every instruction set that this machine has.
#include "kernels/fft/fft.h"

#include <gtest/gtest.h>
#include <hwy/aligned_allocator.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <random>
#include <vector>

#include "kernels/fft/tuned.h"
#include "kernels/gemm/test_data.h"
#include "kernels/simd/every_level.h"

namespace wick::fft {
namespace {

using Number = std::complex<double>;
constexpr Kind kKinds[] = {Kind::kForward, Kind::kInverse, Kind::kRealToHalf, Kind::kRealToFull, Kind::kHalfToReal};

// Runs random lines through one engine, with memory that is reserved once and followed by a guard.
template <class Real>
class Trial {
 public:
  Trial(const Engine& engine, Kind kind, int32_t bound, bool or_shorter) : engine_(engine), kind_(kind) {
    const Extent extent = extent_of(kind, bound, or_shorter);
    tables_.resize(2 * extent.tables + kGuard, NAN);
    work_size_ = 2 * engine.work_size(extent.buffer, pool_.size());
    work_ = hwy::AllocateAligned<Real>(work_size_ + kGuard);
    std::fill_n(work_.get(), work_size_ + kGuard, NAN);
  }
  ~Trial() {
    const auto is_nan = [](Real value) { return std::isnan(value); };
    EXPECT_TRUE(std::all_of(tables_.end() - kGuard, tables_.end(), is_nan));
    EXPECT_TRUE(std::all_of(&work_[work_size_], &work_[work_size_] + kGuard, is_nan));
  }

  // The lines are the rows or the columns of a matrix.
  void check(Index length, Index lines, bool columns) {
    const Index inputs = input_count(kind_, length);
    const Index outputs = output_count(kind_, length);
    const int in_parts = reads_reals(kind_) ? 1 : 2;
    const int out_parts = writes_reals(kind_) ? 1 : 2;
    std::vector<Real> x(lines * inputs * in_parts);
    for (Real& value : x) value = static_cast<Real>(static_cast<double>(random_()) / 0x1p31 - 1);
    std::vector<Real> y(lines * outputs * out_parts, NAN);
    const Index sizes[] = {lines, length};
    const Index in_strides[] = {columns ? 1 : inputs, columns ? lines : 1};
    const Index out_strides[] = {columns ? 1 : outputs, columns ? lines : 1};
    engine_.run({kind_, Normalization::kByRootOfLength, length, 1, sizes, x.data(), in_strides, y.data(), out_strides},
                {&built_for_, tables_.data(), work_.get()}, Workers(&pool_));
    ASSERT_TRUE(std::none_of(y.begin(), y.end(), [](Real value) { return std::isnan(value); }));

    std::vector<Number> roots(length);
    const double turn = (kind_ == Kind::kInverse || writes_reals(kind_) ? 2 : -2) * std::numbers::pi;
    for (Index k = 0; k < length; ++k) roots[k] = std::polar(1 / std::sqrt(length), turn * k / length);

    // Every result of a small job; of a larger one, a sample. Each result depends on all the passes.
    const Index checks = std::min(lines * outputs, 100000 / length + 8);
    for (Index i = 0; i < checks; ++i) {
      const Index pick = checks == lines * outputs ? i : static_cast<Index>(random_() % (lines * outputs));
      const Index line = pick % lines;
      const Index k = pick / lines;
      Number sum = 0;
      for (Index j = 0; j < length; ++j) {
        const Real* from = &x[(line * in_strides[0] + (j < inputs ? j : length - j) * in_strides[1]) * in_parts];
        sum += Number(from[0], in_parts == 1 ? 0 : j < inputs ? from[1] : -from[1]) * roots[j * k % length];
      }
      const Real* got = &y[(line * out_strides[0] + k * out_strides[1]) * out_parts];
      ASSERT_LE(std::abs(out_parts == 1 ? got[0] - sum.real() : Number(got[0], got[1]) - sum),
                sizeof(Real) == 4 ? 1.5e-6 : 1e-13)
          << "kind " << static_cast<int>(kind_) << ", length " << length << ", line " << line << ", result " << k;
    }
  }

 private:
  static constexpr Index kGuard = 64;

  const Engine& engine_;
  Kind kind_;
  PretendPool pool_{3};
  std::mt19937 random_{1};
  int64_t built_for_ = 0;
  std::vector<Real> tables_;
  int64_t work_size_;
  hwy::AlignedFreeUniquePtr<Real[]> work_;
};

template <class Real>
void check_engine(const Engine& engine, Index many) {
  for (const Kind kind : kKinds) {
    Trial<Real> changing(engine, kind, 140, true);
    for (Index length = 140; length > 0; --length) changing.check(length, length % 3 == 0 ? many : 2, length % 5 < 2);
    for (const int32_t length : {400, 441, 512, 576, 1009, 1013, 1920, 2018, 2026, 2299, 3721, 4096}) {
      Trial<Real> fixed(engine, kind, length, false);
      fixed.check(length, 1, false);
      fixed.check(length, many, length % 2 == 1);
    }
  }
  Trial<Real>(engine, Kind::kInverse, 10007, false).check(10007, 2, true);
  Trial<Real>(engine, Kind::kInverse, 12289, false).check(12289, 2, false);
  Trial<Real>(engine, Kind::kRealToHalf, 44100, false).check(44100, 3, false);
}

TEST(Fft, PlainEnginesFollowTheDefinition) {
  check_engine<float>(kPlainFloat, 3);
  check_engine<double>(kPlainDouble, 3);
}

WICK_SIMD_SUITE(TunedFft);
TEST_P(TunedFft, FollowsTheDefinition) { check_engine<float>(kTunedFloat, 35); }

TEST(Fft, TheExtentForABoundCoversEveryShorterLength) {
  for (const Kind kind : kKinds) {
    Extent worst{0, 0};
    for (int32_t length = 1; length < 5000; ++length) {
      const Extent own = extent_of(kind, length, false);
      worst = {std::max(worst.tables, own.tables), std::max(worst.buffer, own.buffer)};
      ASSERT_LE(worst.tables, extent_of(kind, length, true).tables) << length;
      ASSERT_LE(worst.buffer, extent_of(kind, length, true).buffer) << length;
    }
  }
}

}  // namespace
}  // namespace wick::fft
