// A group of one channel has nothing to share its windows with, so they are summed where they lie. A vector holds
// neighbouring positions of a line, and several groups go together, which gives the multipliers independent sums.
#include <algorithm>

#include "kernels/gemm/convolution_methods.h"
#include "kernels/gemm/tiles.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gemm/depthwise.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wick::HWY_NAMESPACE {
namespace {

constexpr int kBundle = 8;
constexpr Index kTaskPositions = 2048;

// Where some vectors of positions find their operands. The windows of all meet the padding in the same places.
struct Operands {
  Index plane;  // The offset in x.
  const float* weight;
  float* out;
};

// The first position of a vector.
struct Place {
  Index z, y, x;
};

// `step` leads from one of the kCount vectors to the next.
struct Steps {
  Index plane, weight, out;
};

template <int kCount>
HWY_NOINLINE void sum_windows(const Convolution& conv, const Operands& first, const Steps& step, const Place& place,
                              Index positions) {
  const hn::RebindToUnsigned<FloatTag> tag;
  const auto [depth, height, width] = conv.axes;
  const Index plane_step = step.plane;
  const Index weight_step = step.weight;
  // Loads may pass the ends of a line, and so of a plane, but not those of x.
  const Index last_start = width.stride > 2 ? -1
                                            : conv.batches * conv.groups * conv.pixels() - (kCount - 1) * plane_step -
                                                  (kLanes - 1) * width.stride - 1;
  const auto spacing = hn::Mul(hn::Iota(tag, 0), hn::Set(tag, static_cast<uint32_t>(width.stride)));
  Floats sums[kCount];
  WICK_UNROLLED for (int i = 0; i < kCount; ++i) sums[i] = splat(0);

  for (Index front = 0; front < depth.taps; ++front) {
    const Index z = place.z * depth.stride + front * depth.dilation - depth.padding;
    if (z < 0 || z >= depth.pixels) continue;
    for (Index row = 0; row < height.taps; ++row) {
      const Index y = place.y * height.stride + row * height.dilation - height.padding;
      if (y < 0 || y >= height.pixels) continue;
      const Index line = first.plane + (z * height.pixels + y) * width.pixels;
      const float* weight = first.weight + (front * height.taps + row) * width.taps;
      Index x = place.x * width.stride - width.padding;
      for (Index tap = 0; tap < width.taps; ++tap, x += width.dilation) {
        const auto columns = hn::Add(spacing, hn::Set(tag, static_cast<uint32_t>(x)));
        const auto inside = hn::Lt(columns, hn::Set(tag, static_cast<uint32_t>(width.pixels)));
        const auto add = [&](const float* from, auto read) HWY_ATTR {
          const float* factor = weight + tap;
          WICK_UNROLLED for (int i = 0; i < kCount; ++i) {
            const Floats pixels = hn::IfThenElseZero(hn::RebindMask(FloatTag(), inside), read(from + i * plane_step));
            sums[i] = hn::MulAdd(pixels, splat(factor[i * weight_step]), sums[i]);
          }
        };
        if (line + x < 0 || line + x > last_start) {
          const auto indices = hn::BitCast(hn::RebindToSigned<FloatTag>(), hn::IfThenElseZero(inside, columns));
          add(conv.x + line, [&](const float* from) HWY_ATTR { return hn::GatherIndex(FloatTag(), from, indices); });
        } else if (width.stride == 1) {
          add(conv.x + line + x, [](const float* from) HWY_ATTR { return load(from); });
        } else {
          add(conv.x + line + x, [](const float* from) HWY_ATTR { return load_every_other(from); });
        }
      }
    }
  }
  float* out = first.out + (place.z * height.positions + place.y) * width.positions + place.x;
  WICK_UNROLLED for (int i = 0; i < kCount; ++i) store(sums[i], out + i * step.out, positions);
}

// Computes some positions of one filter in each of `groups` groups, which are kBundle or 1.
void sum_positions(const Convolution& conv, const Operands& first, Index groups, Index begin, Index end) {
  const auto& [depth, height, width] = conv.axes;
  const Steps by_group{conv.pixels(), conv.filters * conv.taps(), conv.filters * conv.positions()};
  // A group on its own makes a bundle of neighbouring vectors, where no window meets the padding.
  constexpr Index kRun = kBundle * kLanes;
  const Index last_corner = width.pixels - 1 - (width.taps - 1) * width.dilation;
  const Index line = begin / width.positions;
  Place place{line / height.positions, line % height.positions, begin % width.positions};
  for (Index left = end - begin, count = 0; left > 0; left -= count) {
    const Index in_line = std::min(left, width.positions - place.x);
    const Index corner = place.x * width.stride - width.padding;
    count = std::min(in_line, kLanes);
    if (groups == kBundle) {
      sum_windows<kBundle>(conv, first, by_group, place, count);
    } else if (in_line >= kRun && corner >= 0 && corner + (kRun - 1) * width.stride <= last_corner) {
      sum_windows<kBundle>(conv, first, {kLanes * width.stride, 0, kLanes}, place, count);
      count = kRun;
    } else {
      sum_windows<1>(conv, first, {}, place, count);
    }
    place.x += count;
    if (place.x < width.positions) continue;
    place = place.y + 1 < height.positions ? Place{place.z, place.y + 1, 0} : Place{place.z + 1, 0, 0};
  }
}

// With a long stride, a vector of positions has to be gathered, but a window still lies in one piece. So those that
// meet no padding are dot products.
void sum_sparse_positions(const Convolution& conv, const Operands& first, Index begin, Index end) {
  const Convolution::Axis& width = conv.axes[2];
  const Index from = std::clamp(divide_up(std::max<Index>(width.padding, 0), width.stride), begin, end);
  const Index starts = std::max<Index>(width.pixels + width.padding - width.taps + 1, 0);
  const Index to = std::clamp(divide_up(starts, width.stride), from, end);
  sum_positions(conv, first, 1, begin, from);
  if (from < to) {
    const Matrix windows{conv.x + first.plane + from * width.stride - width.padding, 1, width.stride};
    tile_kernels().multiply_by_dots({first.weight, 0}, windows, 1, to - from, width.taps, first.out + from, 0);
  }
  sum_positions(conv, first, 1, to, end);
}

}  // namespace

void convolve_depthwise(Workers workers, const Convolution& conv) {
  const bool is_sparse = conv.is_along_width() && conv.axes[2].stride > 2 && conv.axes[2].taps >= kLanes;
  const Index positions = conv.positions();
  const Index parts = divide_up(positions, kTaskPositions);
  const Index full_bundles = is_sparse ? 0 : conv.groups / kBundle;
  const Index bundles = conv.groups - full_bundles * (kBundle - 1);
  const Index cost = std::min(conv.taps(), Workers::kMinTaskCost) * std::min(positions, kTaskPositions);
  workers.for_ranges(conv.batches * bundles * parts, cost, [&](Index first_task, Index end_task, int) {
    for (Index task = first_task; task < end_task; ++task) {
      const Index bundle = task / parts % bundles;
      const Index groups = bundle < full_bundles ? kBundle : 1;
      const Index group = bundle + std::min(bundle, full_bundles) * (kBundle - 1);
      const Index image = task / parts / bundles * conv.groups + group;
      const Index begin = task % parts * kTaskPositions;
      const Index end = std::min(begin + kTaskPositions, positions);
      const float* weight = conv.weight + group * conv.filters * conv.taps();
      float* out = conv.out + image * conv.filters * positions;
      for (Index filter = 0; filter < conv.filters; ++filter) {
        const Operands first{image * conv.pixels(), weight + filter * conv.taps(), out + filter * positions};
        is_sparse ? sum_sparse_positions(conv, first, begin, end) : sum_positions(conv, first, groups, begin, end);
      }
      Epilogue epilogue{.activation = conv.activation};
      if (conv.bias != nullptr) epilogue.bias = {conv.bias + group * conv.filters, 1, 0};
      tile_kernels().finish(epilogue, {0, groups * conv.filters, begin, end - begin}, out, positions);
    }
  });
}

}  // namespace wick::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wick {

void convolve_depthwise(Workers workers, const Convolution& conv) { WICK_DISPATCH(convolve_depthwise)(workers, conv); }

}  // namespace wick
#endif
