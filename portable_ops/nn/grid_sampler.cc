// Sampling images and volumes at the points of a grid. An image is a volume with a depth of 1.
#include <algorithm>
#include <cmath>
#include <limits>

#include "portable_ops/nn/filters.h"
#include "portable_ops/reduce/lanes.h"
#include "portable_ops/support/convert.h"
#include "portable_ops/support/dense.h"
#include "portable_ops/support/shapes.h"

namespace wick::ops {
namespace {

// Both are numbered as in the schema.
enum class Interpolation : uint8_t { kLinear, kNearest, kCubic };
enum class Padding : uint8_t { kZeros, kBorder, kReflection };

struct Sampling {
  // Of a point in an image that is not finite. PyTorch's other modes, and its volumes, give a number.
  bool keeps_nan() const {
    return interpolation == Interpolation::kCubic ||
           (interpolation == Interpolation::kLinear && padding == Padding::kZeros);
  }

  Interpolation interpolation;
  Padding padding;
  bool align_corners;
};

// The pixels that one point mixes along one axis. Those in zero padding are left out.
template <class T>
struct AxisTaps {
  int count = 1;
  Index offsets[4] = {};
  T weights[4] = {1};
};

template <class T>
class AxisSampler {
 public:
  AxisSampler(Sampling sampling, Index size, Index stride) : sampling_(sampling), size_(size), stride_(stride) {}

  // `point` runs from -1 to 1 across the axis.
  AxisTaps<T> taps_for(T point) const {
    const auto size = static_cast<T>(size_);
    const T at = sampling_.align_corners ? (point + 1) / 2 * (size - 1) : ((point + 1) * size - 1) / 2;
    AxisTaps<T> taps{.count = 0};
    if (sampling_.interpolation == Interpolation::kNearest) {
      add(taps, std::nearbyint(padded(at)), 1);
    } else if (sampling_.interpolation == Interpolation::kLinear) {
      const T inside = padded(at);
      const T below = std::floor(inside);
      add(taps, below, below + 1 - inside);
      add(taps, below + 1, inside - below);
    } else {
      const T below = std::floor(at);
      for (const T step : {T{-1}, T{0}, T{1}, T{2}}) {
        add(taps, padded(below + step), cubic_weight<T>(std::abs(at - below - step), -0.75));
      }
    }
    return taps;
  }

 private:
  T padded(T at) const {
    if (sampling_.padding == Padding::kZeros) return at;
    if (sampling_.padding == Padding::kReflection) at = reflected(at);
    return at > 0 ? std::min(at, static_cast<T>(size_ - 1)) : 0;
  }

  // The mirrors stand at the centres of the outer pixels if corners are aligned, and else at their outer edges.
  T reflected(T at) const {
    const T first = sampling_.align_corners ? 0 : -0.5;
    const auto span = static_cast<T>(sampling_.align_corners ? size_ - 1 : size_);
    if (span == 0) return 0;
    const T phase = std::fmod(std::abs(at - first), 2 * span);
    return first + std::min(phase, 2 * span - phase);
  }

  void add(AxisTaps<T>& taps, T pixel, T weight) const {
    const auto position = truncate_to<int64_t>(pixel);
    if (position < 0 || position >= size_) return;
    taps.offsets[taps.count] = static_cast<Index>(position) * stride_;
    taps.weights[taps.count++] = weight;
  }

  Sampling sampling_;
  Index size_;
  Index stride_;
};

// The axes are in the grid's order: width, height and depth.
template <class T>
T mix(const T* volume, const AxisTaps<T> (&axes)[3]) {
  T sum = 0;
  for (int d = 0; d < axes[2].count; ++d) {
    for (int h = 0; h < axes[1].count; ++h) {
      const T* row = volume + axes[2].offsets[d] + axes[1].offsets[h];
      const T weight = axes[2].weights[d] * axes[1].weights[h];
      for (int w = 0; w < axes[0].count; ++w) sum += row[axes[0].offsets[w]] * (weight * axes[0].weights[w]);
    }
  }
  return sum;
}

template <class T>
void sample_points(Workers workers, const Tensor& x, const T* volumes, const T* grid, Sampling sampling, Tensor& out) {
  constexpr Index kCostPerChannel = 32;
  const int rank = x.rank() - 2;
  const Index channels = x.size(1);
  const Index volume_size = rows_of(x, rank).size(1);
  const Index points = rows_of(out, rank).size(1);
  const Lane results = lane_of(out);
  const Index cost = std::min(channels, Workers::kMinTaskCost) * kCostPerChannel;
  workers.for_ranges(x.size(0) * points, cost, [&](Index begin, Index end, int) {
    for (Index i = begin; i < end; ++i) {
      AxisTaps<T> axes[3];
      for (int k = 0; k < rank; ++k) {
        const int dim = x.rank() - 1 - k;
        axes[k] = AxisSampler<T>(sampling, x.size(dim), x.stride(dim)).taps_for(grid[i * rank + k]);
      }
      if (rank == 2 && sampling.keeps_nan() && !(std::isfinite(grid[2 * i]) && std::isfinite(grid[2 * i + 1])))
        axes[0] = axes[1] = {.weights = {std::numeric_limits<T>::quiet_NaN()}};
      const Index first_plane = i / points * channels;
      const Lane to(results.dtype, results.from(first_plane * points + i % points).data, points * results.step);
      T block[kBlockLength<T>];
      for (Index done = 0; done < channels; done += kBlockLength<T>) {
        const Index count = std::min(channels - done, kBlockLength<T>);
        for (Index c = 0; c < count; ++c) block[c] = mix(volumes + (first_plane + done + c) * volume_size, axes);
        convert(to.from(done), block, count);
      }
    }
  });
}

Status sample_grid(Context& ctx, int rank, const Tensor& x, const Tensor& grid, int64_t interpolation, int64_t padding,
                   bool align_corners, Tensor& out) {
  WICK_CHECK(
      ctx, x.rank() == rank + 2 && grid.rank() == x.rank() && grid.size(0) == x.size(0) && grid.size(rank + 1) == rank,
      "a grid of shape {} cannot sample an input of shape {} in {} dimensions", grid.sizes(), x.sizes(), rank);
  WICK_CHECK(ctx, rows_of(x, rank).size(1) > 0, "an input of shape {} has nothing to sample", x.sizes());
  WICK_CHECK(ctx, interpolation >= 0 && interpolation <= 2, "there is no interpolation mode {}", interpolation);
  WICK_CHECK(ctx, padding >= 0 && padding <= 2, "there is no padding mode {}", padding);
  WICK_TRY(check_computed_alike(ctx, x, {&grid, &out}));
  WICK_TRY(resize_outputs(ctx, Dims(x.sizes().first(2)).append(grid.sizes().subspan(1, rank)), {&out}, {&x, &grid}));
  const Sampling sampling{static_cast<Interpolation>(interpolation), static_cast<Padding>(padding), align_corners};
  const void* volumes = nullptr;
  const void* points = nullptr;
  WICK_TRY(widened(ctx, &x, volumes));
  WICK_TRY(widened(ctx, &grid, points));
  return dispatch<kFloats>(ctx, x.dtype(), [&]<class T>() {
    sample_points(ctx.workers, x, static_cast<const T*>(volumes), static_cast<const T*>(points), sampling, out);
    return Status::kOk;
  });
}

void prepare_grid_sampler(Needs& needs, const Tensor& x, const Tensor& grid) {
  reserve_widened(needs, &x);
  reserve_widened(needs, &grid);
}

template <int kRank>
Status grid_sampler(Context& ctx, const Tensor& x, const Tensor& grid, int64_t interpolation, int64_t padding,
                    bool align_corners, Tensor& out) {
  return sample_grid(ctx, kRank, x, grid, interpolation, padding, align_corners, out);
}

}  // namespace

WICK_DENSE_OP_AS(grid_sampler_2d, "aten::grid_sampler_2d.out", grid_sampler<2>, prepare_grid_sampler);
WICK_DENSE_OP_AS(grid_sampler_3d, "aten::grid_sampler_3d.out", grid_sampler<3>, prepare_grid_sampler);

}  // namespace wick::ops
