#include "kernels/winograd/winograd.h"

#include <algorithm>

#include "kernels/gemm/tiles.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/winograd/winograd.cc"
#include <hwy/foreach_target.h>

#include "kernels/winograd/transforms-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wick::HWY_NAMESPACE {
namespace {

// The tiles that one worker takes through all three steps while they are in its cache.
constexpr Index kBlockTiles = 30;

constexpr Index point_count(const WinogradLayer& layer) { return (layer.tile + 2) * (layer.tile + 2); }

// Between tiles, and between the matrices of two points. The odd line spreads the points over the cache's sets.
constexpr Index tile_stride(Index channels) { return divide_up(channels, kLineFloats) * kLineFloats; }
constexpr Index point_stride(Index channels) { return kBlockTiles * tile_stride(channels) + kLineFloats; }

struct Place {
  Index image, y, x;  // Of a tile's first output.
};

Place place_of(const WinogradCall& call, Index number) {
  const Index tile = call.layer.tile;
  const Index across = divide_up(call.output_width, tile);
  const Index down = divide_up(call.output_height, tile);
  return {number / across / down, number / across % down * tile, number % across * tile};
}

template <int kTile, bool kIsInside>
HWY_INLINE void transform_input_channels(const WinogradCall& call, Place place, Index channel, Index count,
                                         float* points) {
  constexpr int kSide = kTile + 2;
  const Index channels = call.layer.inputs;
  const Index stride = point_stride(channels);
  Floats half[kSide][kSide];
  WICK_UNROLLED
  for (int row = 0; row < kSide; ++row) {
    const Index y = place.y - call.top + row;
    Floats line[kSide];
    WICK_UNROLLED
    for (int column = 0; column < kSide; ++column) {
      const Index x = place.x - call.left + column;
      const bool exists = kIsInside || (y >= 0 && y < call.height && x >= 0 && x < call.width);
      line[column] =
          exists ? load(call.input + ((place.image * call.height + y) * call.width + x) * channels + channel, count)
                 : splat(0);
    }
    transform_input(line);
    WICK_UNROLLED
    for (int column = 0; column < kSide; ++column) half[column][row] = line[column];
  }
  WICK_UNROLLED
  for (int column = 0; column < kSide; ++column) {
    transform_input(half[column]);
    WICK_UNROLLED
    for (int row = 0; row < kSide; ++row) store(half[column][row], points + (row * kSide + column) * stride + channel);
  }
}

template <int kTile>
void transform_input_tile(const WinogradCall call, Place place, float* points) {
  const Index channels = call.layer.inputs;
  const bool is_inside = place.y >= call.top && place.y - call.top + kTile + 2 <= call.height && place.x >= call.left &&
                         place.x - call.left + kTile + 2 <= call.width;
  Index channel = 0;
  for (; is_inside && channel + kLanes <= channels; channel += kLanes) {
    transform_input_channels<kTile, true>(call, place, channel, kLanes, points);
  }
  for (; channel < channels; channel += kLanes) {
    transform_input_channels<kTile, false>(call, place, channel, channels - channel, points);
  }
}

template <int kTile, bool kIsInside>
HWY_INLINE void transform_output_channels(const WinogradCall& call, Place place, Index channel, Index count,
                                          const float* points) {
  constexpr int kSide = kTile + 2;
  const Index channels = call.layer.outputs;
  const Index stride = point_stride(channels);
  Floats half[kTile][kSide];
  WICK_UNROLLED
  for (int column = 0; column < kSide; ++column) {
    Floats line[kSide];
    WICK_UNROLLED
    for (int row = 0; row < kSide; ++row) line[row] = load(points + (row * kSide + column) * stride + channel, count);
    transform_output(line);
    WICK_UNROLLED
    for (int row = 0; row < kTile; ++row) half[row][column] = line[row];
  }
  const Floats bias = load(call.bias + channel, count);
  const Epilogue& epilogue = call.epilogue;
  WICK_UNROLLED
  for (int row = 0; row < kTile; ++row) {
    transform_output(half[row]);
    WICK_UNROLLED
    for (int column = 0; column < kTile; ++column) {
      if (!kIsInside && (place.y + row >= call.output_height || place.x + column >= call.output_width)) continue;
      const Index at =
          ((place.image * call.output_height + place.y + row) * call.output_width + place.x + column) * channels +
          channel;
      Floats sum = hn::Add(half[row][column], bias);
      if (epilogue.residual.data != nullptr) sum = hn::Add(sum, load(epilogue.residual.data + at, count));
      store(at_most(at_least(sum, splat(epilogue.low)), splat(epilogue.high)), call.output + at, count);
    }
  }
}

template <int kTile>
void transform_output_tile(const WinogradCall call, Place place, const float* points) {
  const Index channels = call.layer.outputs;
  const bool is_inside = place.y + kTile <= call.output_height && place.x + kTile <= call.output_width;
  Index channel = 0;
  for (; is_inside && channel + kLanes <= channels; channel += kLanes) {
    transform_output_channels<kTile, true>(call, place, channel, kLanes, points);
  }
  for (; channel < channels; channel += kLanes) {
    transform_output_channels<kTile, false>(call, place, channel, channels - channel, points);
  }
}

// One matrix product for each point: tiles by inputs, times inputs by outputs.
void multiply_points(const WinogradCall& call, Index tiles, const float* transformed, float* products) {
  const auto [tile, inputs, outputs] = call.layer;
  const TileKernels& kernels = tile_kernels();
  const Index filter_stride = packed_floats(inputs, outputs);
  const Index quarter = inputs * kernels.panel_width / 4;  // Of a panel.
  TileProduct strip{.columns = outputs,
                    .depth = inputs,
                    .b_row_stride = kernels.panel_width,
                    .b_panel_stride = kernels.panel_width * inputs,
                    .c_stride = tile_stride(outputs)};
  for (Index point = 0; point < point_count(call.layer); ++point) {
    strip.b = call.filter + point * filter_stride;
    for (Index row = 0, number = 0; row < tiles; row += strip.rows, ++number) {
      strip.rows = next_tile_rows(tiles - row);
      strip.a = {transformed + point * point_stride(inputs) + row * tile_stride(inputs), tile_stride(inputs)};
      strip.c = products + point * point_stride(outputs) + row * tile_stride(outputs);
      // The first four strips each fetch a quarter of the next point's weights.
      const bool prefetches = number < 4 && point + 1 < point_count(call.layer);
      strip.ahead = {prefetches ? strip.b + filter_stride + number * quarter : nullptr, kernels.panel_width / 4,
                     strip.b_panel_stride};
      kernels.multiply(strip);
    }
  }
}

// Each line of neighbouring tiles is one block of the output.
void finish_tiles(const WinogradCall& call, Index first, Index end) {
  const auto [tile, inputs, outputs] = call.layer;
  for (Index pixels = 0; first < end; first += divide_up(pixels, tile)) {
    const Place place = place_of(call, first);
    pixels = std::min((end - first) * tile, call.output_width - place.x);
    for (Index y = place.y; y < std::min(place.y + tile, call.output_height); ++y) {
      const Index pixel = (place.image * call.output_height + y) * call.output_width + place.x;
      tile_kernels().finish(call.epilogue, {pixel, pixels, 0, outputs}, call.output, outputs);
    }
  }
}

template <int kTile>
void convolve_block(const WinogradCall& call, Index first, Index tiles, float* scratch) {
  const auto [tile, inputs, outputs] = call.layer;
  float* transformed = scratch;
  float* products = scratch + point_count(call.layer) * point_stride(inputs);
  for (Index t = 0; t < tiles; ++t) {
    transform_input_tile<kTile>(call, place_of(call, first + t), transformed + t * tile_stride(inputs));
  }
  multiply_points(call, tiles, transformed, products);
  // The transform itself adds a residual and clamps, unless an activation comes first.
  const bool activates = call.epilogue.activation != Activation::kNone;
  WinogradCall simple = call;
  if (activates) simple.epilogue = {};
  for (Index t = 0; t < tiles; ++t) {
    transform_output_tile<kTile>(simple, place_of(call, first + t), products + t * tile_stride(outputs));
  }
  if (activates) finish_tiles(call, first, first + tiles);
}

// Transforms the 3x3 weights from one input to a vector of outputs.
template <int kTile>
void transform_weights(const float (&weights)[9][kLanes], float* points, Index stride) {
  constexpr int kSide = kTile + 2;
  Floats half[kSide][kSide];
  for (int row = 0; row < 3; ++row) {
    Floats line[kSide];
    for (int column = 0; column < 3; ++column) line[column] = load(weights[row * 3 + column]);
    transform_filter(line);
    for (int column = 0; column < kSide; ++column) half[column][row] = line[column];
  }
  for (int column = 0; column < kSide; ++column) {
    transform_filter(half[column]);
    for (int row = 0; row < kSide; ++row) store(half[column][row], points + (row * kSide + column) * stride);
  }
}

}  // namespace

// For the panel of outputs that starts at `panel`.
void transform_panel(const WinogradLayer& layer, const float* source, Index panel, float* filter) {
  const Index width = panel_width();
  const Index stride = packed_floats(layer.inputs, layer.outputs);
  for (Index input = 0; input < layer.inputs; ++input) {
    for (Index first = panel; first < panel + width; first += kLanes) {
      float weights[9][kLanes] = {};
      for (Index output = first; output < std::min(first + kLanes, layer.outputs); ++output) {
        const float* taps = source + output * 9 * layer.inputs + input;
        WICK_UNROLLED
        for (int tap = 0; tap < 9; ++tap) weights[tap][output - first] = taps[tap * layer.inputs];
      }
      float* points = filter + panel * layer.inputs + input * width + (first - panel);
      (layer.tile == 2 ? transform_weights<2> : transform_weights<4>)(weights, points, stride);
    }
  }
}

Index scratch_floats(const WinogradLayer& layer) {
  return point_count(layer) * (point_stride(layer.inputs) + point_stride(layer.outputs));
}

void convolve(Workers workers, const WinogradCall& call, float* scratch) {
  const Index tile = call.layer.tile;
  const Index tiles = call.images * divide_up(call.output_height, tile) * divide_up(call.output_width, tile);
  // Equal blocks, as many for each worker.
  const Index blocks = std::min(tiles, divide_up(tiles, kBlockTiles * workers.count()) * workers.count());
  const auto start = [&](int64_t block) { return static_cast<Index>(block * tiles / blocks); };
  const auto convolve_tiles = tile == 2 ? convolve_block<2> : convolve_block<4>;
  workers.for_ranges(blocks, Workers::kMinTaskCost, [&](Index begin, Index end, int worker) {
    for (Index block = begin; block < end; ++block) {
      convolve_tiles(call, start(block), start(block + 1) - start(block),
                     scratch + worker * scratch_floats(call.layer));
    }
  });
}

}  // namespace wick::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wick {

Index winograd_filter_floats(const WinogradLayer& layer) {
  return (layer.tile + 2) * (layer.tile + 2) * packed_floats(layer.inputs, layer.outputs);
}

void transform_winograd_filter(Workers workers, const WinogradLayer& layer, const float* source, float* filter) {
  const Index width = panel_width();
  workers.for_ranges(divide_up(layer.outputs, width), 9 * width * layer.inputs, [&](Index begin, Index end, int) {
    for (Index panel = begin; panel < end; ++panel)
      WICK_DISPATCH(transform_panel)(layer, source, panel * width, filter);
  });
}

Index winograd_scratch_floats(const WinogradLayer& layer) { return WICK_DISPATCH(scratch_floats)(layer); }

void winograd_convolve(Workers workers, const WinogradCall& call, float* scratch) {
  WICK_DISPATCH(convolve)(workers, call, scratch);
}

}  // namespace wick
#endif
