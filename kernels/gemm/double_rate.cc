// The even and the odd results of a signal that is stuffed with zeros and filtered are each a plain convolution, with
// every other tap. They are summed side by side, and interleaved as they are stored.
#include <algorithm>

#include "kernels/gemm/convolution_methods.h"
#include "kernels/gemm/tiles.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gemm/double_rate.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wick::HWY_NAMESPACE {
namespace {

constexpr int kVectors = 4;
constexpr Index kTaskPairs = 512;

// Pair i takes tap t from x[i - t / 2].
void sum_pairs(const float* x, const float* weight, Index taps, Index pairs, float* out) {
  for (Index first = 0; first < pairs; first += kVectors * kLanes) {
    Floats even[kVectors], odd[kVectors];
    WICK_UNROLLED for (int i = 0; i < kVectors; ++i) even[i] = odd[i] = splat(0);
    for (Index tap = 0; tap < taps; tap += 2) {
      WICK_UNROLLED for (int i = 0; i < kVectors; ++i) {
        const Floats pixels = load(x + first + i * kLanes - tap / 2);
        even[i] = hn::MulAdd(pixels, splat(weight[tap]), even[i]);
        if (tap + 1 < taps) odd[i] = hn::MulAdd(pixels, splat(weight[tap + 1]), odd[i]);
      }
    }
    WICK_UNROLLED for (int i = 0; i < kVectors; ++i)
        hn::StoreInterleaved2(even[i], odd[i], FloatTag(), out + 2 * (first + i * kLanes));
  }
}

}  // namespace

void double_rate(Workers workers, const Convolution& conv) {
  const Convolution::Axis width = conv.axes[2];
  const Index reach = (width.taps - 1) / 2;
  // A task's results may start in the middle of a pair.
  constexpr Index kTaskResults = 2 * kTaskPairs - 2;
  const Index parts = divide_up(width.positions, kTaskResults);
  const Index cost = width.taps * std::min(width.positions, kTaskResults) / 4;
  workers.for_ranges(conv.batches * conv.groups * conv.filters * parts, cost, [&](Index begin, Index end, int) {
    float pixels[kMostTapsToDouble / 2 + kTaskPairs];
    float results[2 * kTaskPairs];
    for (Index task = begin; task < end; ++task) {
      const Index line = task / parts;
      const Index filter = line % (conv.groups * conv.filters);
      const Index first = task % parts * kTaskResults;
      const Index count = std::min(kTaskResults, width.positions - first);
      const Index start = ((first + width.padding) >> 1) - reach;
      const Index pairs = round_up(count / 2 + 1, kVectors * kLanes);
      const Index from = std::clamp<Index>(-start, 0, reach + pairs);
      const Index to = std::clamp(width.pixels - start, from, reach + pairs);
      std::fill_n(pixels, from, 0.F);
      if (from < to) std::copy_n(conv.x + line / conv.filters * width.pixels + start + from, to - from, pixels + from);
      std::fill(pixels + to, pixels + reach + pairs, 0.F);
      sum_pairs(pixels + reach, conv.weight + filter * width.taps, width.taps, pairs, results);
      float* out = conv.out + line * width.positions;
      std::copy_n(results + ((first + width.padding) & 1), count, out + first);
      Epilogue epilogue{.activation = conv.activation};
      if (conv.bias != nullptr) epilogue.bias = {conv.bias + filter, 1, 0};
      tile_kernels().finish(epilogue, {0, 1, first, count}, out, width.positions);
    }
  });
}

}  // namespace wick::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wick {

void double_rate(Workers workers, const Convolution& conv) { WICK_DISPATCH(double_rate)(workers, conv); }

}  // namespace wick
#endif
