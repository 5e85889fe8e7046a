// A vector holds neighbouring channels, and a tile several positions along a line. Where their windows overlap, a
// pixel is loaded once for all the taps that meet it, since loads limit the speed before arithmetic does.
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

// Eight sums cover the latency of two multipliers.
constexpr int kSums = 8;

// The windows of one line of results. Steps count floats, and are for the depth, the height and the width.
struct Windows {
  const float* x;  // The first line of pixels that they meet.
  const float* weight;
  Index counts[3], x_steps[3], weight_steps[3];
  Index line_floats;
  Index position_step;  // Between those of a tile.
  Index channels;
  const float* bias;
  float low, high;
  Index out_step;
};

// Adds kTaps taps along one line, of which the first meets the first position at `offset`. With more than one tap, they
// lie as far apart as the positions. What is not on the line is padding.
template <int kTaps, bool kRagged, int kPositions, int kVectors>
HWY_INLINE void add_taps(const Windows& w, const float* line, Index& offset, const float*& weight,
                         Floats (&sums)[kPositions][kVectors]) {
  Floats factors[kTaps][kVectors];
  WICK_UNROLLED for (int t = 0; t < kTaps; ++t, weight += w.weight_steps[2]) {
    WICK_UNROLLED for (int v = 0; v < kVectors; ++v) factors[t][v] = load(weight + v * kLanes);
  }
  Index at = offset;
  WICK_UNROLLED for (int column = 0; column < kPositions + kTaps - 1; ++column, at += w.position_step) {
    asm("" : "+r"(at));  // One counter, where the compiler would keep each of its values.
    if (HWY_UNLIKELY(static_cast<size_t>(at) >= static_cast<size_t>(w.line_floats))) continue;
    WICK_UNROLLED for (int v = 0; v < kVectors; ++v) {
      const Floats pixel = load(line + at + v * kLanes, kRagged ? w.channels : kLanes);
      WICK_UNROLLED for (int t = 0; t < kTaps; ++t) {
        if (const int p = column - t; p >= 0 && p < kPositions)
          sums[p][v] = hn::MulAdd(pixel, factors[t][v], sums[p][v]);
      }
    }
  }
  offset += kTaps * w.x_steps[2];
}

// For `count` positions, whose first window starts `corner` floats into its lines. It takes up to kMostTaps at once.
template <int kVectors, int kMostTaps, bool kRagged = false>
HWY_NOINLINE void sum_tiles(const Windows& given, Index corner, Index count, float* results) {
  constexpr int kPositions = kSums / kVectors;
  const Windows w = given;
  for (Index next = 0; next < w.channels; next += kVectors * kLanes) {
    // The last tile overlaps the one before it, since stores with a mask are slow on some processors.
    const Index channel = kRagged ? 0 : std::min(next, w.channels - kVectors * kLanes);
    Floats sums[kPositions][kVectors];
    WICK_UNROLLED for (int p = 0; p < kPositions; ++p) {
      WICK_UNROLLED for (int v = 0; v < kVectors; ++v) sums[p][v] = load(w.bias + channel + v * kLanes);
    }
    for (Index front = 0; front < w.counts[0]; ++front) {
      const float* line = w.x + front * w.x_steps[0] + channel;
      const float* weight = w.weight + front * w.weight_steps[0] + channel;
      for (Index up = w.counts[1]; up > 0; --up, line += w.x_steps[1]) {
        Index offset = corner;
        Index taps = w.counts[2];
        for (; taps >= kMostTaps; taps -= kMostTaps) add_taps<kMostTaps, kRagged>(w, line, offset, weight, sums);
        if (kMostTaps > 3 && taps >= 3) add_taps<3, kRagged>(w, line, offset, weight, sums);
        if (kMostTaps > 2 && taps == 2) add_taps<2, kRagged>(w, line, offset, weight, sums);
        if (kMostTaps > 1 && taps % 3 == 1) add_taps<1, kRagged>(w, line, offset, weight, sums);
      }
    }
    float* out = results + channel;
    WICK_UNROLLED for (int p = 0; p < kPositions; ++p, out += w.out_step) {
      if (HWY_UNLIKELY(p == count)) break;
      WICK_UNROLLED for (int v = 0; v < kVectors; ++v) {
        store(at_most(at_least(sums[p][v], splat(w.low)), splat(w.high)), out + v * kLanes,
              kRagged ? w.channels : kLanes);
      }
    }
  }
}

struct Tiling {
  Index positions;
  void (*sum)(const Windows&, Index, Index, float*);
};

Tiling tiling_for(const Windows& w) {
  // Pixels that lie a multiple of this apart compete for a few sets of the cache, so a tile must use up its lines.
  constexpr Index kRivalFloats = 128;
  const bool has_rivals = w.position_step % kRivalFloats == 0 && w.line_floats > kSums * w.position_step;
  const bool slides = w.position_step == w.x_steps[2];
  if (w.channels < kLanes) return {kSums, sum_tiles<1, 1, true>};
  if (kLanes < kLineFloats && w.channels >= 4 * kLanes && (has_rivals || w.counts[2] <= 3))
    return {kSums / 2, slides ? sum_tiles<2, 3> : sum_tiles<2, 1>};
  return {kSums, slides ? sum_tiles<1, 5> : sum_tiles<1, 1>};
}

// The rows of `block` are positions along one line, and its columns are channels.
void sum_line(const Convolution& conv, Index line, const Block& block) {
  const auto& [depth, height, width] = conv.axes;
  const Index channels = conv.groups;
  const Index y = line % height.positions;
  const Index z = line / height.positions % depth.positions;
  const Index image = line / height.positions / depth.positions;
  const Span sheets(depth, z);
  const Span rows(height, y);
  const Index line_floats = width.pixels * channels;
  const Index result_line =
      (image * depth.results + depth.first + z * depth.step) * height.results + height.first + y * height.step;
  const Index first_result = result_line * width.results + width.first + block.first_row * width.step;
  float* out = conv.out + first_result * channels + block.first_column;

  // With a dilation, the windows that overlap are those of positions that lie so far apart.
  const Index apart = width.stride == 1 && width.dilation * (kSums - 2) <= block.rows ? width.dilation : 1;
  const Epilogue& given = conv.epilogue;
  const bool is_simple = given.activation == Activation::kNone && given.residual.data == nullptr;
  const Windows w{
      .x = conv.x + ((image * depth.pixels + sheets.pixel) * height.pixels + rows.pixel) * line_floats +
           block.first_column,
      .weight = conv.weight + (sheets.tap * height.taps + rows.tap) * width.taps * channels + block.first_column,
      .counts = {sheets.count, rows.count, width.taps},
      .x_steps = {depth.dilation * height.pixels * line_floats, height.dilation * line_floats,
                  width.dilation * channels},
      .weight_steps = {height.taps * width.taps * channels, width.taps * channels, channels},
      .line_floats = line_floats,
      .position_step = apart * width.stride * channels,
      .channels = block.columns,
      .bias = conv.bias + block.first_column,
      .low = is_simple ? given.low : -INFINITY,
      .high = is_simple ? given.high : INFINITY,
      .out_step = apart * width.step * channels};
  const Tiling tiling = tiling_for(w);
  for (Index start = 0; start < block.rows; start += tiling.positions * apart) {
    for (Index at = start; at < std::min(start + apart, block.rows); ++at) {
      const Index left = block.rows - at;
      tiling.sum(w, ((block.first_row + at) * width.stride - width.padding) * channels,
                 apart == 1 ? left : divide_up(left, apart), out + at * width.step * channels);
    }
  }
  if (is_simple) return;
  tile_kernels().finish(given.from(first_result, block.first_column, width.step), {0, block.rows, 0, block.columns},
                        out, width.step * channels);
}

void convolve_depthwise(Workers workers, const Convolution& conv) {
  const auto& [depth, height, width] = conv.axes;
  if (width.positions == 0) return;
  const Index lines = conv.images * depth.positions * height.positions;
  // The products before and after a small image share it between threads by its channels, and so does this.
  const Index panels = conv.groups / kPanelWidth;
  const Index slices = conv.groups / 4 >= lines * width.positions ? std::clamp<Index>(panels, 1, workers.count()) : 1;
  const auto start_of = [&](Index slice) {
    return slice == slices ? conv.groups : panels * slice / slices * kPanelWidth;
  };
  const Index unit = kSums * std::min<Index>(width.dilation, kSums);
  const Index wanted = std::max<Index>(kPartFloats / conv.groups, 3 * kSums);
  const Index length = round_up(divide_up(width.positions, divide_up(width.positions, wanted)), unit);
  const Index parts = divide_up(width.positions, length);
  const Index floats = std::min(length, width.positions) * conv.groups / slices;
  const Index cost = std::min(floats / kLanes + 1, Workers::kMinTaskCost) * (conv.taps() + 4);
  const Index positions = width.positions;  // Older compilers let no lambda use `width`.
  workers.for_ranges(slices * lines * parts, cost, [&](Index first, Index end, int) {
    for (Index task = first; task < end; ++task) {
      const Index begin = task % parts * length;
      const Index slice = task / parts / lines;
      sum_line(conv, task / parts % lines,
               {begin, std::min(length, positions - begin), start_of(slice), start_of(slice + 1) - start_of(slice)});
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
