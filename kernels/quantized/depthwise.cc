// A vector holds neighbouring channels, and taps go two at a time. Positions whose windows meet the padding alike go
// together, and share the loads of the weights.
#include <algorithm>

#include "kernels/quantized/layer.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/quantized/depthwise.cc"
#include <hwy/foreach_target.h>

#include "kernels/quantized/depthwise_dots-inl.h"

#ifndef WICK_QUANTIZED_DEPTHWISE_SCRATCH
#define WICK_QUANTIZED_DEPTHWISE_SCRATCH
namespace wick::quantized {
namespace {

constexpr Index kTilePositions = 4;

// Where a tap finds its first pixel, and how far the next position's is. Padding has a step of 0.
struct Tap {
  const int8_t* pixel;
  Index step;
};

struct Scratch {
  Index channels, taps;
  Index sums_stride = 4 * round_up(channels, kSpareColumns);
  Index most_positions = std::max<Index>(16 * 1024 / sums_stride / kTilePositions, 1) * kTilePositions;
  int64_t padding = int64_t{most_positions} * sums_stride + 4 * kSpareColumns;
  int64_t table = padding + round_up(channels + 16, 64);
  int64_t size = table + round_up((taps + 1) * Index{sizeof(Tap)}, 64);
};

}  // namespace
}  // namespace wick::quantized
#endif

HWY_BEFORE_NAMESPACE();
namespace wick::quantized::HWY_NAMESPACE {
namespace {

struct Run {
  const Tap* taps;
  Index tap_count;
  const int16_t* weights;
  Index channels;
  std::byte* sums;
  Index sums_stride;
};

template <int kPositions>
HWY_NOINLINE void sum_tiles(const Run run, Index position) {
  for (Index channel = 0; channel < run.channels; channel += kShortLanes) {
    const Index count = run.channels - channel;
    PairSums sums[kPositions];
    const int16_t* weights = run.weights + channel;
    for (const Tap *tap = run.taps, *end = tap + run.tap_count; tap < end; tap += 2, weights += 2 * run.channels) {
      const auto factors =
          PairSums::factors(hn::LoadU(ShortTag(), weights), hn::LoadU(ShortTag(), weights + run.channels));
      const int8_t* a = tap[0].pixel + channel;
      const int8_t* b = tap[1].pixel + channel;
      WICK_UNROLLED for (int p = 0; p < kPositions; ++p) {
        sums[p].add(load_codes(a + p * tap[0].step, count), load_codes(b + p * tap[1].step, count), factors);
      }
    }
    std::byte* out = run.sums + position * run.sums_stride + 4 * channel;
    WICK_UNROLLED for (int p = 0; p < kPositions; ++p, out += run.sums_stride) {
      store_lanes(sums[p].template half<0>(), out);
      store_lanes(sums[p].template half<1>(), out + sizeof(Ints));
    }
  }
}

class Line {
 public:
  Line(const int16_t* weights, const Layer& layer, const Scratch& layout, std::byte* scratch, Index line)
      : layer_(layer),
        padding_(reinterpret_cast<int8_t*>(scratch + layout.padding)),
        taps_(reinterpret_cast<Tap*>(scratch + layout.table)),
        run_{taps_, layout.taps, weights, layer.groups, scratch, layout.sums_stride},
        y_(line % layer.axes[1].positions),
        z_(line / layer.axes[1].positions % layer.axes[0].positions),
        image_(line / layer.axes[1].positions / layer.axes[0].positions) {}

  void convolve(Index begin, Index end) const {
    const auto& [depth, height, width] = layer_.axes;
    const Encoding* encoding = layer_.encodings + image_ * layer_.encoding_step;
    std::fill_n(padding_, layer_.groups, static_cast<int8_t>(encoding->zero_point));
    sum(begin, end);
    const Index line = (image_ * depth.positions + z_) * height.positions + y_;
    write_results(layer_.results, {.data = run_.sums,
                                   .stride = run_.sums_stride,
                                   .rows = end - begin,
                                   .first_result = line * width.positions + begin,
                                   .first_column = 0,
                                   .columns = layer_.groups,
                                   .encodings = encoding});
  }

 private:
  void sum(Index begin, Index end) const {
#if WICK_NEON
    if (suits_columns(layer_)) return sum_columns(begin, end);
#endif
    for (Index position = begin; position < end;) {
      const Index stop = find_taps(position, end);
      for (; position + kTilePositions <= stop; position += kTilePositions) {
        sum_tiles<kTilePositions>(run_, position - begin);
        advance(kTilePositions);
      }
      for (; position < stop; ++position) {
        sum_tiles<1>(run_, position - begin);
        advance(1);
      }
    }
  }

#if WICK_NEON
  void sum_columns(Index begin, Index end) const {
    const auto& [depth, height, width] = layer_.axes;
    ColumnRun run{.pixels = width.pixels,
                  .first_pixel = begin * width.stride - width.padding,
                  .positions = end - begin,
                  .padding = padding_[0],
                  .sums = run_.sums,
                  .sums_stride = run_.sums_stride};
    for (int i = 0; i < 3; ++i) {
      const Index y = y_ * height.stride + i * height.dilation - height.padding;
      const Index z = z_ * depth.stride;
      const bool has_line = y >= 0 && y < height.pixels && z < depth.pixels;
      const Index line = (image_ * depth.pixels + z) * height.pixels + y;
      run.rows[i] = has_line ? static_cast<const int8_t*>(layer_.x) + line * width.pixels * layer_.groups : padding_;
      run.steps[i] = has_line ? layer_.groups : 0;
    }
    (width.stride == 1 ? sum_by_columns<1> : sum_by_columns<2>)(run, run_.weights, layer_.groups);
  }
#endif

  // Gives the position at which a tap first enters or leaves the padding, or else `end`.
  Index find_taps(Index position, Index end) const {
    const auto& [depth, height, width] = layer_.axes;
    const Index corner = position * width.stride - width.padding;
    Index distance = (end - position) * width.stride;
    Tap* tap = taps_;
    for (Index front = 0; front < depth.taps; ++front) {
      const Index z = z_ * depth.stride + front * depth.dilation - depth.padding;
      for (Index up = 0; up < height.taps; ++up) {
        const Index y = y_ * height.stride + up * height.dilation - height.padding;
        const bool has_line = z >= 0 && z < depth.pixels && y >= 0 && y < height.pixels;
        for (Index i = 0, x = corner; i < width.taps; ++i, x += width.dilation, ++tap) {
          if (x < width.pixels) distance = std::min(distance, x < 0 ? -x : width.pixels - x);
          *tap = {padding_, 0};
          if (!has_line || x < 0 || x >= width.pixels) continue;
          const Index pixel = ((image_ * depth.pixels + z) * height.pixels + y) * width.pixels + x;
          *tap = {static_cast<const int8_t*>(layer_.x) + pixel * layer_.groups, width.stride * layer_.groups};
        }
      }
    }
    *tap = {padding_, 0};
    return position + divide_up(distance, width.stride);
  }

  void advance(Index positions) const {
    for (Tap& tap : std::span(taps_, run_.tap_count)) tap.pixel += positions * tap.step;
  }

  const Layer& layer_;
  int8_t* padding_;
  Tap* taps_;
  Run run_;
  Index y_, z_, image_;
};

void convolve_depthwise(Workers workers, const int16_t* weights, const Layer& layer, std::byte* scratch) {
  const pixels::Axis& width = layer.axes[2];
  const Index lines = layer.images * layer.axes[0].positions * layer.axes[1].positions;
  const Scratch layout{layer.groups, layer.taps()};
  const Index cost = std::min(width.positions * layer.groups / kLanes + 1, Workers::kMinTaskCost) * (layer.taps() + 4);
  workers.for_ranges(lines, cost, [&](Index first, Index end, int worker) {
    for (Index number = first; number < end; ++number) {
      const Line line(weights, layer, layout, scratch + worker * layout.size, number);
      for (Index begin = 0; begin < width.positions; begin += layout.most_positions)
        line.convolve(begin, std::min(begin + layout.most_positions, width.positions));
    }
  });
}

}  // namespace
}  // namespace wick::quantized::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wick::quantized {

int64_t depthwise_scratch_bytes(Index channels, Index taps) { return Scratch{channels, taps}.size; }

void convolve_depthwise(Workers workers, const int16_t* weights, const Layer& layer, std::byte* scratch) {
  WICK_DISPATCH(convolve_depthwise)(workers, weights, layer, scratch);
}

}  // namespace wick::quantized
#endif
