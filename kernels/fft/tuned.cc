// Compiles the FFT once for each instruction set, and chooses among them at run time.
#include "kernels/fft/tuned.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "kernels/fft/plain.h"
#include "kernels/fft/tuned_sizes.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/fft/tuned.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wick::fft::HWY_NAMESPACE {
namespace {

using namespace ::wick::HWY_NAMESPACE;

// Each uses the ones before it.
// clang-format off
#include "kernels/fft/stockham-inl.h"
#include "kernels/fft/transform-inl.h"
#include "kernels/fft/lanes-inl.h"
#include "kernels/fft/spread-inl.h"
#include "kernels/fft/lines-inl.h"
#include "kernels/fft/frames-inl.h"
// clang-format on

}  // namespace
}  // namespace wick::fft::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wick::fft {
namespace {

void run(const Job& job, const Memory& memory, Workers workers) { WICK_DISPATCH(run_job)(job, memory, workers); }

int64_t work_size(int64_t buffer, int workers) {
  const int64_t line_per_lane = 2 * kMostLanes * std::min(buffer, kLongestInLanes) * workers;
  const int64_t line_by_line = 2 * long_buffer(buffer) + kMostLanes * longest_side(buffer) * (1 + 2 * workers);
  return std::max(line_per_lane, line_by_line);
}

}  // namespace

constinit const Engine kTunedFloat{2 * sizeof(float), work_size, run};

// Two buffers, and three frames for synthesis, of which each is at most two floats for each place in a buffer.
int64_t frames_work_size(int64_t buffer, int workers) {
  return (4 * kMostLanes * buffer + whole_vectors(6 * buffer)) * workers;
}

void analyze(const Analysis& job, const Memory& memory, Workers workers) {
  WICK_DISPATCH(run_analysis)(job, memory, workers);
}

void synthesize(const Synthesis& job, const Memory& memory, Workers workers) {
  WICK_DISPATCH(run_synthesis)(job, memory, workers);
}

}  // namespace wick::fft
#endif
