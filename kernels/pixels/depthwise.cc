// A vector holds neighbouring channels. Positions whose windows lie wholly on a line go several at a time, and share
// the loads of the weights.
#include <algorithm>

#include "kernels/pixels/convolution.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/pixels/depthwise.cc"
#include <hwy/foreach_target.h>

#include "kernels/gemm/multiply-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wick::pixels::HWY_NAMESPACE {
namespace {

using namespace ::wick::HWY_NAMESPACE;

// Of the results that are finished together, while they are in the first-level cache.
constexpr Index kPartFloats = 4096;

// The taps of one axis that meet pixels.
struct Span {
  Span(const Axis& axis, Index position) {
    const Index corner = position * axis.stride - axis.padding;
    const auto taps_before = [&](Index pixel) {
      const Index distance = std::max<Index>(pixel - corner, 0);
      return std::min(axis.dilation == 1 ? distance : divide_up(distance, axis.dilation), axis.taps);
    };
    tap = taps_before(0);
    count = taps_before(axis.pixels) - tap;
    pixel = count > 0 ? corner + tap * axis.dilation : 0;
  }

  Index tap, count, pixel;
};

// The windows of some neighbouring positions. Steps count floats, and are for the depth, the height and the width.
struct Windows {
  const float* x;
  const float* weight;
  Index counts[3], x_steps[3], weight_steps[3];
  Index position_step;
  Index channels;
  const float* bias;
  float low, high;
  float* out;
  Index out_step;
};

template <int kPositions, int kVectors, bool kRagged>
HWY_INLINE void sum_tile(const Windows& w, Index channel) {
  const Index count = kRagged ? w.channels - channel : kLanes;
  Floats sums[kPositions][kVectors];
  WICK_UNROLLED for (int v = 0; v < kVectors; ++v) {
    const Floats bias = load(w.bias + channel + v * kLanes);
    WICK_UNROLLED for (int p = 0; p < kPositions; ++p) sums[p][v] = bias;
  }
  const Index position_step = w.position_step;
  for (Index front = 0; front < w.counts[0]; ++front) {
    const float* line = w.x + front * w.x_steps[0] + channel;
    const float* line_weight = w.weight + front * w.weight_steps[0] + channel;
    for (Index up = w.counts[1]; up > 0; --up, line += w.x_steps[1], line_weight += w.weight_steps[1]) {
      const float* x = line;
      const float* weight = line_weight;
      for (Index tap = w.counts[2]; tap > 0; --tap, x += w.x_steps[2], weight += w.weight_steps[2]) {
        forget_origin(x);
        WICK_UNROLLED for (int v = 0; v < kVectors; ++v) {
          const Floats factor = load(weight + v * kLanes);
          WICK_UNROLLED for (int p = 0; p < kPositions; ++p) {
            sums[p][v] = hn::MulAdd(load(x + p * position_step + v * kLanes, count), factor, sums[p][v]);
          }
        }
      }
    }
  }
  const Floats low = splat(w.low);
  const Floats high = splat(w.high);
  const Index out_step = w.out_step;
  float* out = w.out + channel;
  WICK_UNROLLED for (int p = 0; p < kPositions; ++p, out += out_step) {
    WICK_UNROLLED for (int v = 0; v < kVectors; ++v) {
      store(at_most(at_least(sums[p][v], low), high), out + v * kLanes, count);
    }
  }
}

// From `channel` on, in tiles that get narrower.
template <int kPositions, int kVectors>
HWY_NOINLINE void sum_windows(const Windows& w, Index channel) {
  for (; channel + kVectors * kLanes <= w.channels; channel += kVectors * kLanes)
    sum_tile<kPositions, kVectors, false>(w, channel);
  if (channel == w.channels) return;
  if constexpr (kVectors > 1) {
    sum_windows<kPositions, kVectors / 2>(w, channel);
  } else {
    sum_tile<kPositions, 1, true>(w, channel);
  }
}

struct Tiling {
  Index positions;
  void (*sum)(const Windows&, Index);
};
constexpr Tiling kTilings[] = {{6, sum_windows<6, 2>},
                               {5, sum_windows<5, 2>},
                               {3, sum_windows<3, 4>},
                               {2, sum_windows<2, 4>},
                               {1, sum_windows<1, 8>}};

// The positions from `begin` to `end` along the width of one line.
void sum_line(const Convolution& conv, Index line, Index begin, Index end) {
  const auto& [depth, height, width] = conv.axes;
  const Index channels = conv.groups;
  const Index y = line % height.positions;
  const Index z = line / height.positions % depth.positions;
  const Index image = line / height.positions / depth.positions;
  const Span sheets(depth, z);
  const Span rows(height, y);
  const Index line_floats = width.pixels * channels;
  const float* x = conv.x + ((image * depth.pixels + sheets.pixel) * height.pixels + rows.pixel) * line_floats;
  const float* weight = conv.weight + (sheets.tap * height.taps + rows.tap) * width.taps * channels;
  const Index result_line =
      (image * depth.results + depth.first + z * depth.step) * height.results + height.first + y * height.step;
  const Index first_result = result_line * width.results + width.first;

  const Epilogue& given = conv.epilogue;
  const bool is_simple = given.activation == Activation::kNone && given.residual.data == nullptr;
  Windows w{.counts = {sheets.count, rows.count},
            .x_steps = {depth.dilation * height.pixels * line_floats, height.dilation * line_floats,
                        width.dilation * channels},
            .weight_steps = {height.taps * width.taps * channels, width.taps * channels, channels},
            .position_step = width.stride * channels,
            .channels = channels,
            .bias = conv.bias,
            .low = is_simple ? given.low : -INFINITY,
            .high = is_simple ? given.high : INFINITY,
            .out_step = width.step * channels};
  for (Index position = begin; position < end;) {
    const Span taps(width, position);
    w.x = x + taps.pixel * channels;
    w.weight = weight + taps.tap * channels;
    w.counts[2] = taps.count;
    w.out = conv.out + (first_result + position * width.step) * channels;
    const Tiling& tiling = *std::find_if(std::begin(kTilings), std::end(kTilings) - 1, [&](const Tiling& each) {
      if (position + each.positions > end) return false;
      const Span last(width, position + each.positions - 1);
      return last.tap == taps.tap && last.count == taps.count;
    });
    tiling.sum(w, 0);
    position += tiling.positions;
  }
  if (is_simple) return;
  const Index first = first_result + begin * width.step;
  tile_kernels().finish(given.from(first, 0, width.step), {0, end - begin, 0, channels}, conv.out + first * channels,
                        w.out_step);
}

void convolve_depthwise(Workers workers, const Convolution& conv) {
  const auto& [depth, height, width] = conv.axes;
  if (width.positions == 0) return;
  const Index wanted = std::max<Index>(kPartFloats / conv.groups, 24);
  const Index length = round_up(divide_up(width.positions, divide_up(width.positions, wanted)), 6);
  const Index parts = divide_up(width.positions, length);
  const Index lines = conv.images * depth.positions * height.positions;
  const Index cost = std::min(length * conv.groups / kLanes + 1, Workers::kMinTaskCost) * (conv.taps() + 4);
  workers.for_ranges(lines * parts, cost, [&](Index first, Index end, int) {
    for (Index task = first; task < end; ++task) {
      const Index begin = task % parts * length;
      sum_line(conv, task / parts, begin, std::min(begin + length, width.positions));
    }
  });
}

}  // namespace
}  // namespace wick::pixels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wick::pixels {

void convolve_depthwise(Workers workers, const Convolution& conv) { WICK_DISPATCH(convolve_depthwise)(workers, conv); }

}  // namespace wick::pixels
#endif
