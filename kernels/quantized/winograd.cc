#include "kernels/quantized/winograd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/quantized/winograd.cc"
#include <hwy/foreach_target.h>

#include "kernels/quantized/x86-inl.h"

#ifndef WICK_QUANTIZED_WINOGRAD_LAYOUT
#define WICK_QUANTIZED_WINOGRAD_LAYOUT
namespace wick::quantized {
namespace {

constexpr Index kSide = 6;  // Of a tile's pixels.
constexpr Index kPoints = kSide * kSide;
constexpr Index kTilesAtOnce = 12;
constexpr Index kColumnsAtOnce = 64;
constexpr Index kSumsStride = 4 * kColumnsAtOnce;

// For each point, the panels of a matrix of channels by filters.
Weights point_weights(const std::byte* all, Index channels, Index filters, Index point) {
  const Weights first{Format::kInt16, round_up(channels, kChunkDepth), all};
  return first.from_panel(point * divide_up(filters, kPanelColumns));
}

// Offsets in bytes. The odd lines keep the points of a tile from evicting each other.
struct Buffers {
  Index channels;
  Index row_stride = 2 * round_up(channels, kSpareColumns);
  Index point_stride = kTilesAtOnce * row_stride + 64;
  Index product_stride = kTilesAtOnce * kSumsStride + 64;
  int64_t products = int64_t{kPoints} * point_stride;
  int64_t results = products + kPoints * product_stride;
  int64_t padding = results + 17 * kSumsStride;
  int64_t size = padding + round_up(channels + 16, 64);
};

}  // namespace
}  // namespace wick::quantized
#endif

HWY_BEFORE_NAMESPACE();
namespace wick::quantized::HWY_NAMESPACE {
namespace {

struct ShortPairs : Words<Activations::kCodes, Format::kInt16> {
  static constexpr int kSinglePanels = 1;
  static constexpr Index kDepth = 8;
  static constexpr Index kRowBytes = 2 * kDepth;
  static constexpr Index kBytes = kSteps * kStepBytes;

  template <int kStep>
  HWY_INLINE static void add(Ints& sum, const std::byte* left, Bytes right) {
    const Shorts pair = hn::BitCast(ShortTag(), repeat_word(left + 4 * kStep));
    sum = hn::Add(sum, hn::WidenMulPairwiseAdd(IntTag(), pair, hn::BitCast(ShortTag(), right)));
    pin(sum);
  }

#if WICK_WIDE_X86
  template <int kStep>
  HWY_INLINE static void add_two(Ints* sums, const std::byte* left, const Bytes* right) {
    WICK_ADD_TWO("vpmaddwd", "vpaddd", sums, left + 4 * kStep, right);
  }
#endif
};

// After both axes, no number is beyond 100 times a code.
HWY_INLINE void transform_pixels(const Shorts (&d)[kSide], std::byte* to, Index step) {
  const Shorts even = d[4] - hn::ShiftLeft<2>(d[2]);
  const Shorts odd = d[3] - hn::ShiftLeft<2>(d[1]);
  const Shorts near_even = d[4] - d[2];
  const Shorts near_odd = d[3] - d[1];
  const Shorts points[] = {hn::ShiftLeft<2>(d[0] - d[2]) + near_even,
                           even + odd,
                           even - odd,
                           near_even + near_odd + near_odd,
                           near_even - near_odd - near_odd,
                           d[5] - d[3] - hn::ShiftLeft<2>(near_odd)};
  WICK_UNROLLED for (int i = 0; i < kSide; ++i) store_lanes(points[i], to + i * step);
}

// Gives 24 times four results. The filters lack a factor 3 in their last point, to fit 16 bits.
template <class Write>
HWY_INLINE void transform_products(const std::byte* from, Index step, const Write& write) {
  Ints m[kSide];
  WICK_UNROLLED for (int i = 0; i < kSide; ++i) m[i] = load_as(IntTag(), from + i * step);
  write(0, m[0] + (m[1] + m[2]) + (m[3] + m[4]));
  write(1, (m[1] - m[2]) + hn::ShiftLeft<1>(m[3] - m[4]));
  write(2, (m[1] + m[2]) + hn::ShiftLeft<2>(m[3] + m[4]));
  write(3, (m[1] - m[2]) + hn::ShiftLeft<3>(m[3] - m[4]) + (m[5] + m[5] + m[5]));
}

class Tiles {
 public:
  Tiles(const std::byte* weights, const Layer& layer, std::byte* scratch)
      : weights_(weights), layer_(layer), buffers_{layer.channels}, scratch_(scratch) {}

  void convolve(Index first, Index count) const {
    for (Index i = 0; i < count; ++i) read(corner_of(first + i), scratch_ + i * buffers_.row_stride);
    for (Index column = 0; column < layer_.filters; column += kColumnsAtOnce) {
      const Index columns = std::min(kColumnsAtOnce, layer_.filters - column);
      std::byte* products = scratch_ + buffers_.products;
      for (Index point = 0; point < kPoints; ++point) {
        const Weights weights = point_weights(weights_, layer_.channels, layer_.filters, point);
        multiply_strip<ShortPairs>({.rows = {scratch_ + point * buffers_.point_stride, buffers_.row_stride},
                                    .row_count = count,
                                    .weights = weights.from_panel(column / kPanelColumns),
                                    .panels = divide_up(columns, kPanelColumns),
                                    .depth = weights.depth,
                                    .sums = products + point * buffers_.product_stride,
                                    .sums_stride = kSumsStride});
      }
      for (Index i = 0; i < count; ++i) write(corner_of(first + i), products + i * kSumsStride, column, columns);
    }
  }

 private:
  // The place of a tile's first result.
  struct Corner {
    Index image, y, x;
  };

  Corner corner_of(Index tile) const {
    const Index across = divide_up(layer_.axes[2].positions, 4);
    const Index down = divide_up(layer_.axes[1].positions, 4);
    return {tile / across / down, tile / across % down * 4, tile % across * 4};
  }

  const Encoding* encoding_of(Corner corner) const { return layer_.encodings + corner.image * layer_.encoding_step; }

  void read(Corner corner, std::byte* to) const {
    const auto& [depth, height, width] = layer_.axes;
    const Index channels = layer_.channels;
    auto* padding = reinterpret_cast<int8_t*>(scratch_ + buffers_.padding);
    std::fill_n(padding, channels, static_cast<int8_t>(encoding_of(corner)->zero_point));
    const int8_t* pixels[kSide][kSide];
    for (Index i = 0; i < kPoints; ++i) {
      const Index y = corner.y + i / kSide - height.padding;
      const Index x = corner.x + i % kSide - width.padding;
      const bool is_inside = y >= 0 && y < height.pixels && x >= 0 && x < width.pixels;
      const Index pixel = (corner.image * height.pixels + y) * width.pixels + x;
      pixels[i / kSide][i % kSide] = is_inside ? static_cast<const int8_t*>(layer_.x) + pixel * channels : padding;
    }
    const Index step = buffers_.point_stride;
    for (Index channel = 0; channel < channels; channel += kShortLanes, to += sizeof(Shorts)) {
      Shorts halfway[kSide][kSide];
      for (Index row = 0; row < kSide; ++row) {
        Shorts line[kSide];
        WICK_UNROLLED for (int i = 0; i < kSide; ++i) line[i] =
            load_codes(pixels[row][i] + channel, channels - channel);
        transform_pixels(line, reinterpret_cast<std::byte*>(&halfway[0][row]), sizeof(halfway[0]));
      }
      for (Index column = 0; column < kSide; ++column)
        transform_pixels(halfway[column], to + column * step, kSide * step);
    }
  }

  void write(Corner corner, const std::byte* products, Index first_column, Index columns) const {
    constexpr int32_t kInverseOf9 = 0x38e38e39;
    const auto& [depth, height, width] = layer_.axes;
    const Index step = buffers_.product_stride;
    std::byte* results = scratch_ + buffers_.results;
    for (Index offset = 0; offset < 4 * columns; offset += sizeof(Ints)) {
      Ints halfway[4][kSide];
      for (Index x = 0; x < kSide; ++x) {
        transform_products(products + x * step + offset, kSide * step,
                           [&](int y, Ints sum) HWY_ATTR { halfway[y][x] = sum; });
      }
      for (Index y = 0; y < 4; ++y) {
        transform_products(reinterpret_cast<const std::byte*>(halfway[y]), sizeof(Ints), [&](int x, Ints sum) HWY_ATTR {
          store_lanes(hn::ShiftRight<6>(sum * ints(kInverseOf9)), results + (4 * y + x) * kSumsStride + offset);
        });
      }
    }
    for (Index y = corner.y; y < std::min(corner.y + 4, height.positions); ++y, results += 4 * kSumsStride) {
      write_results(layer_.results, {.data = results,
                                     .stride = kSumsStride,
                                     .rows = std::min<Index>(width.positions - corner.x, 4),
                                     .first_result = (corner.image * height.positions + y) * width.positions + corner.x,
                                     .first_column = first_column,
                                     .columns = columns,
                                     .encodings = encoding_of(corner)});
    }
  }

  const std::byte* weights_;
  const Layer& layer_;
  Buffers buffers_;
  std::byte* scratch_;
};

void convolve_by_winograd(Workers workers, const std::byte* weights, const Layer& layer, std::byte* scratch) {
  const Index count = layer.images * divide_up(layer.axes[1].positions, 4) * divide_up(layer.axes[2].positions, 4);
  workers.for_ranges(divide_up(count, kTilesAtOnce), Workers::kMinTaskCost, [&](Index begin, Index end, int worker) {
    const Tiles tiles(weights, layer, scratch + worker * Buffers{layer.channels}.size);
    for (Index first = begin * kTilesAtOnce; first < end * kTilesAtOnce; first += kTilesAtOnce)
      tiles.convolve(first, std::min(kTilesAtOnce, count - first));
  });
}

}  // namespace
}  // namespace wick::quantized::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wick::quantized {
namespace {

std::array<int, kSide> transform_taps(int a, int b, int c) {
  return {6 * a, -4 * (a + b + c), -4 * (a - b + c), a + 2 * b + 4 * c, a - 2 * b + 4 * c, 8 * c};
}

}  // namespace

Index winograd_weight_bytes(Index channels, Index filters) {
  return 2 * kPoints * round_up(channels, kChunkDepth) * round_up(filters, kPanelColumns);
}

void transform_filter(const int8_t* filter, Index channels, Index number, Index filters, std::byte* weights) {
  const Index point_bytes = winograd_weight_bytes(channels, filters) / kPoints;
  const std::byte* panel = point_weights(weights, channels, filters, 0).panel(number / kPanelColumns);
  std::byte* column = weights + (panel - weights) + number % kPanelColumns * 4;
  for (Index channel = 0; channel < channels; ++channel) {
    std::array<int, kSide> rows[3];
    for (Index y = 0; y < 3; ++y) {
      const int8_t* taps = filter + 3 * y * channels + channel;
      rows[y] = transform_taps(taps[0], taps[channels], taps[2 * channels]);
    }
    std::byte* first = column + channel / 2 * 4 * kPanelColumns + channel % 2 * 2;
    for (Index x = 0; x < kSide; ++x) {
      const std::array<int, kSide> points = transform_taps(rows[0][x], rows[1][x], rows[2][x]);
      for (Index y = 0; y < kSide; ++y)
        *reinterpret_cast<int16_t*>(first + (y * kSide + x) * point_bytes) = static_cast<int16_t>(points[y]);
    }
  }
}

int64_t winograd_scratch_bytes(Index channels) { return Buffers{channels}.size; }

void convolve_by_winograd(Workers workers, const std::byte* weights, const Layer& layer, std::byte* scratch) {
  WICK_DISPATCH(convolve_by_winograd)(workers, weights, layer, scratch);
}

}  // namespace wick::quantized
#endif
