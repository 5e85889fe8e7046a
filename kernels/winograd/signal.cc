// A tile is four positions that lie a dilation apart, and tiles are numbered so that the next group of taps meets the
// tile that is `dilation` further on. Each point's sums over the groups are then a plain convolution along the tiles.
#include "kernels/winograd/signal.h"

#include <algorithm>
#include <numeric>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/winograd/signal.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd/vector-inl.h"

#ifndef WICK_WINOGRAD_SIGNAL_SHARED
#define WICK_WINOGRAD_SIGNAL_SHARED
namespace wick {
namespace {

constexpr Index kTile = SignalLayer::kTile;
constexpr Index kPoints = SignalLayer::kPoints;

// The points ±a, and the polynomial z^4 - sum z^2 + product that vanishes at the other two pairs.
struct Pair {
  float a, sum, product;
};
constexpr Pair kPairs[] = {{1, 4.25F, 1}, {2, 1.25F, 0.25F}, {0.5F, 5, 4}};

// How a worker's scratch is divided.
struct Blocks {
  explicit Blocks(const SignalLayer& layer) {
    constexpr Index kCachedFloats = 24 * 1024;
    const Index wanted = std::max<Index>(kCachedFloats / kPoints / (layer.inputs + layer.outputs), 8 * kTileRows);
    tiles = round_up(wanted, kTileRows * layer.dilation);
    halo = (layer.tap_groups() - 1) * layer.dilation;
    // With a line more, the planes do not compete for the same sets of the cache.
    input_floats = round_up((tiles + halo) * layer.inputs, kLineFloats) + kLineFloats;
    sum_floats = round_up(tiles * layer.outputs, kLineFloats) + kLineFloats;
    zero_floats = round_up(std::max(layer.inputs, layer.outputs), kLineFloats) + kWidestPanel;
  }

  Index total() const { return kPoints * (input_floats + sum_floats) + zero_floats; }

  Index tiles, halo;
  Index input_floats, sum_floats;  // Of one point.
  Index zero_floats;
};

Index point_floats(const SignalLayer& layer) { return packed_floats(layer.tap_groups() * layer.inputs, layer.outputs); }

}  // namespace
}  // namespace wick
#endif

HWY_BEFORE_NAMESPACE();
namespace wick::HWY_NAMESPACE {
namespace {

HWY_INLINE void spread_pixels(const float* const (&pixels)[kPoints], Index channel, Index lanes, float* to,
                              Index step) {
  Floats x[kPoints];
  WICK_UNROLLED for (int n = 0; n < kPoints; ++n) x[n] = load(pixels[n] + channel, lanes);
  to += channel;
  store(hn::MulAdd(hn::Sub(x[2], x[4]), splat(5.25F), hn::Sub(x[6], x[0])), to, lanes);
  WICK_UNROLLED for (const Pair& pair : kPairs) {
    const Floats even = hn::MulAdd(x[2], splat(pair.product), hn::NegMulAdd(x[4], splat(pair.sum), x[6]));
    const Floats odd = hn::MulAdd(x[1], splat(pair.product), hn::NegMulAdd(x[3], splat(pair.sum), x[5]));
    store(hn::MulAdd(odd, splat(pair.a), even), to += step, lanes);
    store(hn::NegMulAdd(odd, splat(pair.a), even), to += step, lanes);
  }
}

HWY_INLINE void gather_sums(const float* sums, Index step, const float* bias, Index lanes, Index count, float* out,
                            Index out_step) {
  const Floats shift = load(bias, lanes);
  Floats y[kTile] = {hn::Add(shift, load(sums, lanes)), shift, shift, shift};
  WICK_UNROLLED for (const Pair& pair : kPairs) {
    const Floats plus = load(sums += step, lanes);
    const Floats minus = load(sums += step, lanes);
    const Floats even = hn::Add(plus, minus);
    const Floats odd = hn::Sub(plus, minus);
    y[0] = hn::Add(y[0], even);
    y[1] = hn::MulAdd(odd, splat(pair.a), y[1]);
    y[2] = hn::MulAdd(even, splat(pair.a * pair.a), y[2]);
    y[3] = hn::MulAdd(odd, splat(pair.a * pair.a * pair.a), y[3]);
  }
  WICK_UNROLLED for (int m = 0; m < kTile; ++m) {
    if (m < count) store(y[m], out + m * out_step, lanes);
  }
}

// Calls `visit` with the number and the first position of each tile.
template <class Visit>
HWY_INLINE void for_tiles(Index count, Index position, Index dilation, Visit visit) {
  for (Index tile = 0, phase = 0; tile < count; ++tile, ++position) {
    visit(tile, position);
    if (++phase < dilation) continue;
    phase = 0;
    position += (kTile - 1) * dilation;
  }
}

// The results from `first`, where a tile starts, up to `end`.
void convolve_block(const SignalCall& call, Index signal, Index first, Index end, float* scratch, pixels::Run* runs) {
  const auto [inputs, outputs, taps, dilation] = call.layer;
  const Blocks blocks(call.layer);
  const Index tiles = divide_up(end - first, kTile * dilation) * dilation;
  float* sums = scratch + kPoints * blocks.input_floats;
  float* zeros = sums + kPoints * blocks.sum_floats;
  std::fill_n(zeros, blocks.zero_floats, 0.F);

  const float* x = call.x + signal * call.length * inputs;
  const Index length = call.length;
  for_tiles(tiles + blocks.halo, first - call.padding, dilation,
            [=, inputs = inputs, dilation = dilation](Index tile, Index pixel) HWY_ATTR {
              const float* pixels[kPoints];
              WICK_UNROLLED for (int n = 0; n < kPoints; ++n, pixel += dilation) {
                pixels[n] = static_cast<size_t>(pixel) < static_cast<size_t>(length) ? x + pixel * inputs : zeros;
              }
              float* to = scratch + tile * inputs;
              Index channel = 0;
              for (; channel + kLanes <= inputs; channel += kLanes)
                spread_pixels(pixels, channel, kLanes, to, blocks.input_floats);
              if (channel < inputs) spread_pixels(pixels, channel, inputs - channel, to, blocks.input_floats);
            });

  pixels::Convolution along_tiles{1, 1, inputs, outputs};
  along_tiles.axes[2] = {.pixels = tiles + blocks.halo,
                         .positions = tiles,
                         .taps = call.layer.tap_groups(),
                         .dilation = dilation,
                         .results = tiles};
  along_tiles.bias = zeros;
  for (Index point = 0; point < kPoints; ++point) {
    along_tiles.x = scratch + point * blocks.input_floats;
    along_tiles.weight = call.filter + point * point_floats(call.layer);
    along_tiles.out = sums + point * blocks.sum_floats;
    pixels::convolve({}, along_tiles, zeros, runs);
  }

  float* out = call.out + signal * call.results * outputs;
  const float* bias = call.bias;
  for_tiles(tiles, first, dilation, [=, outputs = outputs, dilation = dilation](Index tile, Index position) HWY_ATTR {
    const Index count =
        position + (kTile - 1) * dilation < end ? kTile : divide_up(std::max<Index>(end - position, 0), dilation);
    const auto gather = [&](Index channel, Index lanes) HWY_ATTR {
      gather_sums(sums + tile * outputs + channel, blocks.sum_floats, bias + channel, lanes, count,
                  out + position * outputs + channel, dilation * outputs);
    };
    Index channel = 0;
    for (; channel + kLanes <= outputs; channel += kLanes) gather(channel, kLanes);
    if (channel < outputs) gather(channel, outputs - channel);
  });
  tile_kernels().finish(call.epilogue, {signal * call.results + first, end - first, 0, outputs}, call.out, outputs);
}

}  // namespace
}  // namespace wick::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wick {

Index signal_filter_floats(const SignalLayer& layer) { return kPoints * point_floats(layer); }

void transform_signal_filter(Workers workers, const SignalLayer& layer, const SignalWeight& source, float* filter) {
  // What each of four taps adds to each point.
  double shares[kPoints][kTile] = {{-1}};
  for (int point = 1; point < kPoints; ++point) {
    const Pair& pair = kPairs[(point - 1) / 2];
    const double square = double{pair.a} * pair.a;
    shares[point][0] = 1 / (2 * square * ((square - pair.sum) * square + pair.product));
    for (int tap = 1; tap < kTile; ++tap)
      shares[point][tap] = shares[point][tap - 1] * (point % 2 == 1 ? pair.a : -pair.a);
  }
  const Index width = panel_width();
  const Index depth = layer.tap_groups() * layer.inputs;
  const Index each = point_floats(layer);
  workers.for_ranges(divide_up(layer.outputs, width), depth * width * kPoints, [&](Index begin, Index end, int) {
    for (Index row = begin * depth; row < end * depth; ++row) {
      const Index first_tap = row % depth / layer.inputs * kTile;
      const float* first = source.data + row % layer.inputs * source.strides[1] + first_tap * source.strides[2];
      for (Index lane = 0, output = row / depth * width; lane < width; ++lane, ++output) {
        double weights[kTile] = {};
        for (Index tap = 0; tap < std::min(kTile, layer.taps - first_tap) && output < layer.outputs; ++tap) {
          weights[tap] = double{first[output * source.strides[0] + tap * source.strides[2]]} *
                         (source.factors != nullptr ? source.factors[output] : 1);
        }
        for (int point = 0; point < kPoints; ++point)
          filter[point * each + row * width + lane] =
              static_cast<float>(std::inner_product(weights, weights + kTile, shares[point], 0.0));
      }
    }
  });
}

Index signal_scratch_floats(const SignalLayer& layer) { return Blocks(layer).total(); }

void convolve_signals(Workers workers, const SignalCall& call, float* scratch, pixels::Run* runs) {
  const Blocks blocks(call.layer);
  // Equal parts, and as many for each thread.
  const Index unit = kTile * call.layer.dilation;
  const Index fewest = divide_up(call.results, kTile * blocks.tiles);
  const Index length =
      round_up(divide_up(call.results, call.signals == 1 ? round_up(fewest, workers.count()) : fewest), unit);
  const Index parts = divide_up(call.results, length);
  const auto convolve = WICK_DISPATCH(convolve_block);
  workers.for_ranges(call.signals * parts, Workers::kMinTaskCost, [&](Index begin, Index end, int worker) {
    for (Index task = begin; task < end; ++task) {
      const Index first = task % parts * length;
      convolve(call, task / parts, first, std::min(first + length, call.results), scratch + worker * blocks.total(),
               runs + worker * call.layer.tap_groups());
    }
  });
}

}  // namespace wick
#endif
