// Cuts regions of images into bins, and gives each bin the mean of a grid of bilinear samples. Those weights are a
// product of one for the row and one for the column, so each axis is worked out once for all channels.
#include <algorithm>
#include <cmath>

#include "portable_ops/matrix/product.h"
#include "portable_ops/reduce/operands.h"
#include "portable_ops/support/dense.h"
#include "portable_ops/support/shapes.h"

namespace wick::ops {
namespace {

constexpr Index kRegionLength = 5;  // The image's number, then left, top, right and bottom.
// Along one side of a bin. It keeps a wild region from taking hours.
constexpr int32_t kMostSamples = 1 << 16;

struct Sampling {
  double scale;
  int64_t samples;  // Along a side of a bin. Unless that is positive, one for each pixel.
  bool aligned;
};

// The bins of one region along one axis.
template <class T>
struct Bins {
  Bins(const Sampling& sampling, T low, T high, Index count) {
    const auto scale = static_cast<T>(sampling.scale);
    const T shift = sampling.aligned ? 0.5 : 0;
    start = low * scale - shift;
    const T extent = high * scale - shift - start;
    size = (sampling.aligned ? extent : std::max<T>(extent, 1)) / static_cast<T>(count);
    samples = sampling.samples > 0 ? static_cast<T>(sampling.samples) : std::max<T>(std::ceil(size), 0);
  }

  bool is_sane() const { return std::isfinite(start) && std::isfinite(size) && samples <= kMostSamples; }

  T start;
  T size;
  T samples;
};

template <class T>
struct Tap {
  int32_t pixel;  // Negative after the last of a bin.
  T weight;
};

// Writes the pixels that each bin reads, once each and in rising order. A bin has room for `pixels` + 1 taps.
template <class T>
void write_taps(const Bins<T>& bins, Index count, Index pixels, Tap<T>* taps) {
  const auto samples = std::min(truncate_to<int32_t>(bins.samples), kMostSamples);
  const auto last = static_cast<int32_t>(pixels - 1);
  for (Index bin = 0; bin < count; ++bin, taps += pixels + 1) {
    Tap<T>* end = taps;
    const auto add = [&](int32_t pixel, T weight) {
      if (end == taps || end[-1].pixel < pixel) *end++ = {pixel, 0};
      Tap<T>* tap = end - 1;
      if (tap > taps && tap->pixel > pixel) --tap;  // Samples only move on, so it is one of the last two.
      tap->weight += weight / bins.samples;
    };
    for (int32_t i = 0; i < samples && pixels > 0; ++i) {
      const auto nth = static_cast<T>(bins.size < 0 ? samples - 1 - i : i);
      const T at = bins.start + static_cast<T>(bin) * bins.size + (nth + T{0.5}) * bins.size / bins.samples;
      if (!(at >= -1 && at <= static_cast<T>(pixels))) continue;
      const auto below = static_cast<int32_t>(std::clamp<int64_t>(truncate_to<int64_t>(at), 0, last));
      const T beyond = below < last ? std::max<T>(at, 0) - static_cast<T>(below) : 0;
      add(below, 1 - beyond);
      if (below < last) add(below + 1, beyond);
    }
    end->pixel = -1;
  }
}

int64_t tap_count(const Tensor& x, const Tensor& out) {
  const auto along = [&](int back) { return size_from_end(out, back) * (int64_t{size_from_end(x, back)} + 1); };
  return out.numel() > 0 ? along(1) + along(2) : 0;
}

template <class T>
void pool_plane(const T* plane, Index height, Index width, const Tap<T>* rows, const Tap<T>* columns, Shape bins,
                Lane to) {
  T block[kBlockLength<T>];
  for (Index done = 0, total = bins[0] * bins[1], i = 0, j = 0; done < total; done += kBlockLength<T>) {
    const Index count = std::min(total - done, kBlockLength<T>);
    for (Index k = 0; k < count; ++k) {
      T sum = 0;
      for (const Tap<T>* y = rows + i * (height + 1); y->pixel >= 0; ++y) {
        T line = 0;
        for (const Tap<T>* x = columns + j * (width + 1); x->pixel >= 0; ++x) {
          line += x->weight * plane[y->pixel * width + x->pixel];
        }
        sum += y->weight * line;
      }
      block[k] = sum;
      if (++j < bins[1]) continue;
      j = 0;
      ++i;
    }
    convert(to.from(done), block, count);
  }
}

template <class T>
Status pool_regions(Context& ctx, const Tensor& x, const T* images, const T* regions, Sampling sampling, Tensor& out) {
  const Index channels = x.size(1);
  const Index height = x.size(2);
  const Index width = x.size(3);
  const Shape bins = out.sizes().last(2);
  const auto down = [&](const T* region) { return Bins<T>(sampling, region[2], region[4], bins[0]); };
  const auto across = [&](const T* region) { return Bins<T>(sampling, region[1], region[3], bins[1]); };
  for (Index i = 0; i < out.size(0); ++i) {
    const T* const region = regions + i * kRegionLength;
    WICK_CHECK(ctx, region[0] > -1 && double{region[0]} < static_cast<double>(x.size(0)),
               "region {} is in image {}, but there are {}", i, double{region[0]}, x.size(0));
    WICK_CHECK(ctx, down(region).is_sane() && across(region).is_sane(),
               "region {} is not finite, or needs more than {} samples along a bin", i, kMostSamples);
  }
  PerWorker<Tap<T>> taps;
  WICK_TRY(ctx.scratch_per_worker(taps, tap_count(x, out)));
  const Index cost = std::min(size_from(out, 1), Workers::kMinTaskCost) * 16;
  ctx.workers.for_ranges(out.size(0), cost, [&](Index begin, Index end, int worker) {
    Tap<T>* const rows = taps[worker];
    Tap<T>* const columns = rows + bins[0] * (height + 1);
    for (Index i = begin; i < end; ++i) {
      const T* const region = regions + i * kRegionLength;
      write_taps(down(region), bins[0], height, rows);
      write_taps(across(region), bins[1], width, columns);
      // Clamped again, because a damaged file may put the regions where the result is being written.
      const Index number = std::clamp<Index>(truncate_to<Index>(region[0]), 0, x.size(0) - 1);
      const T* const image = images + number * size_from(x, 1);
      for (Index c = 0; c < channels; ++c) {
        const Lane to = lane_of(out).from((i * channels + c) * bins[0] * bins[1]);
        pool_plane(image + c * height * width, height, width, rows, columns, bins, to);
      }
    }
  });
  return Status::kOk;
}

void prepare_roi_align(Needs& needs, const Tensor& x, const Tensor& regions, double, int64_t, int64_t, int64_t, bool,
                       const Tensor& out) {
  reserve_widened(needs, &x);
  reserve_widened(needs, &regions);
  if (x.dtype() == ScalarType::kFloat64) return needs.scratch_per_worker<Tap<double>>(tap_count(x, out));
  needs.scratch_per_worker<Tap<float>>(tap_count(x, out));
}

}  // namespace

Status roi_align(Context& ctx, const Tensor& x, const Tensor& regions, double scale, int64_t height, int64_t width,
                 int64_t samples, bool aligned, Tensor& out) {
  WICK_CHECK(ctx, x.rank() == 4 && regions.rank() == 2 && regions.size(1) == kRegionLength,
             "the input must be [batch, channels, height, width] and the regions [n, 5], but they are {} and {}",
             x.sizes(), regions.sizes());
  WICK_TRY(check_dtype(ctx, "the input", x, kFloats - ScalarType::kBFloat16));
  WICK_TRY(check_same_dtype(ctx, {&x, &regions, &out}));
  WICK_CHECK(ctx, height >= 0 && width >= 0, "a region cannot have {} by {} bins", height, width);
  const Dims shape = Dims{regions.size(0), x.size(1)}.push_back(height).push_back(width);
  WICK_TRY(resize_outputs(ctx, shape, {&out}, {&x, &regions}));
  if (out.numel() == 0) return Status::kOk;
  const void* images = nullptr;
  const void* corners = nullptr;
  WICK_TRY(widened(ctx, &x, images));
  WICK_TRY(widened(ctx, &regions, corners));
  return dispatch<kFloats>(ctx, x.dtype(), [&]<class T>() {
    const Sampling sampling{scale, samples, aligned};
    return pool_regions(ctx, x, static_cast<const T*>(images), static_cast<const T*>(corners), sampling, out);
  });
}
WICK_DENSE_OP(roi_align, "torchvision::roi_align.out", prepare_roi_align);

}  // namespace wick::ops
