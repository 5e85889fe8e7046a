// A product gives what each tap of each pixel adds, for a box of pixels at a time, and each of its rows is then added
// to the positions that the tap reaches. A task owns a band of the result in some filters, so no two add to one place.
#include <algorithm>
#include <array>

#include "kernels/gemm/convolution_methods.h"
#include "kernels/gemm/tiles.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gemm/spread.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wick::HWY_NAMESPACE {

// Adds `scale` times each element of `from` to a matrix that has the given strides.
void add_spaced(const float* from, Index from_stride, float scale, Index rows, Index columns, float* to,
                Index row_stride, Index column_stride) {
  const Floats factor = splat(scale);
  for (Index row = 0; row < rows; ++row) {
    const float* terms = from + row * from_stride;
    float* sums = to + row * row_stride;
    if (column_stride == 1) {
      for (Index i = 0, left = columns; left > 0; i += kLanes, left -= kLanes) {
        store(hn::MulAdd(load(terms + i, left), factor, load(sums + i, left)), sums + i, left);
      }
    } else if (column_stride == 2) {
      const Index span = 2 * columns - 1;
      const auto add = [&](Index at, Floats spaced)
                           HWY_ATTR { store(hn::Add(load(sums + at, span - at), spaced), sums + at, span - at); };
      for (Index i = 0; i < columns; i += kLanes) {
        const Floats scaled = hn::Mul(load(terms + i, columns - i), factor);
        add(2 * i, hn::InterleaveWholeLower(FloatTag(), scaled, splat(0)));
        if (2 * i + kLanes < span) add(2 * i + kLanes, hn::InterleaveWholeUpper(FloatTag(), scaled, splat(0)));
      }
    } else {
      for (Index i = 0; i < columns; ++i) sums[i * column_stride] += terms[i] * scale;
    }
  }
}

}  // namespace wick::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wick {
namespace {

using Axis = Convolution::Axis;

// Of one product, which stays in the second-level cache.
constexpr Index kColumns = 4 * kWidestPanel;
constexpr Index kRows = 24 * kTileRows;
// A band has about this many pixels, or more if that keeps those which the next band needs too to a small share.
constexpr Index kBandPixels = 2048;
constexpr Index kBandInOverlaps = 16;

struct Range {
  Index size() const { return end - begin; }

  Index begin, end;
};
using Box = std::array<Range, 3>;

// Those of the pixels from which one of the taps can land on a position.
Range reaching(const Axis& axis, Range pixels, Range taps) {
  const auto first_at = [&](Index position, Index tap) {
    const Index pixel = divide_up(std::max<Index>(position + axis.padding - tap * axis.dilation, 0), axis.stride);
    return std::clamp(pixel, pixels.begin, pixels.end);
  };
  return {first_at(0, taps.end - 1), first_at(axis.positions, taps.begin)};
}

// Some filters of one group of one image, cut down to a band: the axes count positions from the band's first.
struct Task {
  std::array<Axis, 3> axes;
  Index filters;
  const float* x;
  const float* weight;
  float* out;
};

// Adds what one tap of each filter makes of a box. `terms` has a row for each filter, which `scales` multiplies.
void add_tap(const Convolution& conv, const Task& task, const Box& box, Index tap, Matrix terms, Matrix scales) {
  Box landing;
  Index term = 0;
  Index position = 0;
  const auto& [depth, height, width] = task.axes;
  const Index taps[] = {tap / width.taps / height.taps, tap / width.taps % height.taps, tap % width.taps};
  for (int d = 0; d < 3; ++d) {
    const Axis& axis = task.axes[d];
    landing[d] = reaching(axis, box[d], {taps[d], taps[d] + 1});
    if (landing[d].size() == 0) return;
    term = term * box[d].size() + landing[d].begin - box[d].begin;
    position = position * axis.positions + landing[d].begin * axis.stride + taps[d] * axis.dilation - axis.padding;
  }
  const auto add = WICK_DISPATCH(add_spaced);
  for (Index filter = 0; filter < task.filters; ++filter) {
    for (Index z = 0; z < landing[0].size(); ++z) {
      float* to =
          task.out + filter * conv.positions() + position + z * depth.stride * height.positions * width.positions;
      add(terms.at(filter, term + z * box[1].size() * box[2].size()), box[2].size(), *scales.at(filter, 0),
          landing[1].size(), landing[2].size(), to, height.stride * width.positions, width.stride);
    }
  }
}

// The pixels of `box` are contiguous.
void add_box(const Convolution& conv, const Task& task, const Box& box, float* scratch) {
  const float* pixels =
      task.x + (box[0].begin * conv.axes[1].pixels + box[1].begin) * conv.axes[2].pixels + box[2].begin;
  const Index taps = conv.taps();
  if (conv.channels == 1) {
    for (Index tap = 0; tap < taps; ++tap) add_tap(conv, task, box, tap, {pixels, 0}, {task.weight + tap, taps});
    return;
  }
  static constexpr float kOne = 1;
  // Only a task of one filter has more taps than a product has rows.
  for (Index first = 0; first < taps; first += kRows) {
    const Index count = std::min(kRows, taps - first);
    gemm({.rows = task.filters * count,
          .columns = box[0].size() * box[1].size() * box[2].size(),
          .depth = conv.channels,
          .a = {task.weight + first, 1, conv.filters * taps},
          .b = {pixels, conv.pixels()},
          .c = scratch,
          .c_stride = kColumns},
         scratch + kRows * kColumns);
    for (Index i = 0; i < count; ++i) {
      add_tap(conv, task, box, first + i, {scratch + i * kColumns, count * kColumns}, {&kOne, 0});
    }
  }
}

// Cuts the pixels that reach the band into boxes: whole slices, whole lines or parts of a line.
void add_band(const Convolution& conv, const Task& task, float* scratch) {
  Box all;
  std::array<Index, 3> steps;
  Index room = conv.channels == 1 ? kBandPixels : kColumns;
  for (int d = 2; d >= 0; --d) {
    const Axis& axis = task.axes[d];
    const bool is_cut = axis.positions != conv.axes[d].positions;
    all[d] = is_cut ? reaching(axis, {0, axis.pixels}, {0, axis.taps}) : Range{0, axis.pixels};
    steps[d] = std::max<Index>(room, 1);
    room /= axis.pixels;
  }
  const auto part = [&](int d, Index begin) { return Range{begin, std::min(begin + steps[d], all[d].end)}; };
  for (Index z = all[0].begin; z < all[0].end; z += steps[0]) {
    for (Index y = all[1].begin; y < all[1].end; y += steps[1]) {
      for (Index x = all[2].begin; x < all[2].end; x += steps[2]) {
        add_box(conv, task, {part(0, z), part(1, y), part(2, x)}, scratch);
      }
    }
  }
}

}  // namespace

Index spread_scratch_floats(Index channels) { return kRows * kColumns + gemm_scratch_floats(channels, kColumns); }

void spread(Workers workers, const Convolution& conv, float* scratch) {
  // Bands cut the outermost axis that has a length, so that both their pixels and their positions are contiguous.
  int cut = 0;
  while (cut < 2 && conv.axes[cut].pixels == 1 && conv.axes[cut].positions == 1) ++cut;
  const Axis& axis = conv.axes[cut];
  const int64_t overlap = (axis.taps - 1) * axis.dilation / axis.stride;
  const int64_t band_pixels =
      std::max<int64_t>(kBandInOverlaps * overlap, divide_up(kBandPixels, conv.pixels() / axis.pixels));
  const auto band = static_cast<Index>(std::min<int64_t>(band_pixels * axis.stride, axis.positions));
  const Index bands = divide_up(axis.positions, band);
  const Index inner = conv.positions() / axis.positions;

  const Index filter_parts = divide_up(conv.filters, std::max<Index>(kRows / conv.taps(), 1));
  const Index filters = divide_up(conv.filters, filter_parts);
  const Index cost =
      std::min(conv.channels * filters * conv.taps(), Workers::kMinTaskCost) * std::min(conv.pixels(), kBandPixels) / 4;
  const Index each = spread_scratch_floats(conv.channels);
  workers.for_ranges(conv.batches * conv.groups * bands * filter_parts, cost, [&](Index begin, Index end, int worker) {
    for (Index i = begin; i < end; ++i) {
      const Index filter = i % filter_parts * filters;
      const Index first = i / filter_parts % bands * band;
      const Index image = i / filter_parts / bands;
      const Index group = image % conv.groups;
      Task task{.axes = conv.axes,
                .filters = std::min(filters, conv.filters - filter),
                .x = conv.x + image * conv.channels * conv.pixels(),
                .weight = conv.weight + (group * conv.channels * conv.filters + filter) * conv.taps(),
                .out = conv.out + (image * conv.filters + filter) * conv.positions() + first * inner};
      task.axes[cut].padding += first;
      task.axes[cut].positions = std::min(band, axis.positions - first);
      const Index count = task.axes[cut].positions * inner;
      for (Index k = 0; k < task.filters; ++k) std::fill_n(task.out + k * conv.positions(), count, 0.F);
      add_band(conv, task, scratch + worker * each);
      Epilogue epilogue{.activation = conv.activation};
      if (conv.bias != nullptr) epilogue.bias = {conv.bias + group * conv.filters + filter, 1, 0};
      tile_kernels().finish(epilogue, {0, task.filters, 0, count}, task.out, conv.positions());
    }
  });
}

}  // namespace wick
#endif
