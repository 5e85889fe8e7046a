// Bilinear sampling at the points of a grid. A block of points is placed once, and then serves every channel.
#include <algorithm>

#include "tuned_ops/images/planes.h"

namespace wick::tuned {
namespace {

constexpr Index kBlock = 128;
constexpr Index kLongestSide = 1 << 22;  // Up to here a float holds the fraction of a place.
constexpr int64_t kLinear = 0;
constexpr int64_t kZeros = 0;
constexpr int64_t kBorder = 1;

// Where points lie along one axis. The loop has a fixed length and no branch, so that it becomes vectors.
struct Places {
  Places(const float* points, Index pixels, bool keeps_inside, bool align_corners) {
    const auto size = static_cast<float>(pixels);
    const float factor = align_corners ? size - 1 : size;
    const float shift = align_corners ? 0 : 1;
    const float low = keeps_inside ? 0 : -2;
    const float high = keeps_inside ? size - 1 : size;
    for (Index i = 0; i < kBlock; ++i) {
      const float at = std::min(std::max(low, ((points[i] + 1) * factor - shift) / 2), high);
      const auto whole = static_cast<int32_t>(at);
      before[i] = whole - (static_cast<float>(whole) > at ? 1 : 0);
      const float nan_unless_finite = keeps_inside ? 0 : points[i] * 0;
      share[i] = at - static_cast<float>(before[i]) + nan_unless_finite;
    }
  }

  int32_t before[kBlock];  // The pixel.
  float share[kBlock];     // Of the next one.
};

class Block {
 public:
  Block(const Places& across, const Places& down, Index count, Index height, Index width)
      : across_(across), down_(down), count_(count), height_(height), width_(width) {
    for (Index i = 0; i < count; ++i) {
      const bool is_inside =
          across.before[i] >= 0 && across.before[i] < width - 1 && down.before[i] >= 0 && down.before[i] < height - 1;
      offsets_[i] = is_inside ? down.before[i] * width + across.before[i] : 0;
      edges_[edge_count_] = i;
      edge_count_ += is_inside ? 0 : 1;
    }
  }

  void sample(const float* plane, float* out) const {
    float corners[4][kBlock];
    for (Index i = 0; i < count_; ++i) {
      const float* pixel = plane + offsets_[i];
      corners[0][i] = pixel[0];
      corners[1][i] = pixel[1];
      corners[2][i] = pixel[width_];
      corners[3][i] = pixel[width_ + 1];
    }
    for (float* corner : corners) std::fill(corner + count_, corner + kBlock, 0.F);
    for (const Index i : std::span(edges_, edge_count_)) {
      for (int corner = 0; corner < 4; ++corner) {
        const Index y = down_.before[i] + corner / 2;
        const Index x = across_.before[i] + corner % 2;
        corners[corner][i] = y >= 0 && y < height_ && x >= 0 && x < width_ ? plane[y * width_ + x] : 0;
      }
    }
    float results[kBlock];
    for (Index i = 0; i < kBlock; ++i) {
      const float right = across_.share[i];
      const float lower = down_.share[i];
      results[i] = (corners[0][i] * (1 - right) + corners[1][i] * right) * (1 - lower) +
                   (corners[2][i] * (1 - right) + corners[3][i] * right) * lower;
    }
    std::copy_n(results, count_, out);
  }

 private:
  const Places& across_;
  const Places& down_;
  Index count_, height_, width_;
  Index offsets_[kBlock];
  Index edges_[kBlock];  // The points that have a corner outside.
  size_t edge_count_ = 0;
};

Status grid_sample(Context& ctx, const Tensor& x, const Tensor& grid, int64_t interpolation, int64_t padding,
                   bool align_corners, Tensor& out) {
  if (!are_planes(x, out) || !are_planes(grid, out) || grid.size(0) != x.size(0) || grid.size(3) != 2 ||
      interpolation != kLinear || (padding != kZeros && padding != kBorder) || std::min(x.size(2), x.size(3)) < 2 ||
      std::max(x.size(2), x.size(3)) > kLongestSide) {
    return kDeclined;
  }
  WICK_TRY(resize_planes(ctx, x, grid.size(1), grid.size(2), out));
  const Index channels = x.size(1);
  const Index points = grid.size(1) * grid.size(2);
  const Index blocks = divide_up(points, kBlock);
  const Index cost = std::min(channels + 2, Workers::kMinTaskCost) * kBlock * 8;
  ctx.workers.for_ranges(x.size(0) * blocks, cost, [&](Index begin, Index end, int) {
    for (Index number = begin; number < end; ++number) {
      const Index image = number / blocks;
      const Index first = number % blocks * kBlock;
      const Index count = std::min(kBlock, points - first);
      const float* pairs = grid.data<float>() + 2 * (image * points + first);
      float parts[2][kBlock] = {};
      for (Index i = 0; i < count; ++i) {
        parts[0][i] = pairs[2 * i];
        parts[1][i] = pairs[2 * i + 1];
      }
      const Places across(parts[0], x.size(3), padding == kBorder, align_corners);
      const Places down(parts[1], x.size(2), padding == kBorder, align_corners);
      const Block block(across, down, count, x.size(2), x.size(3));
      for (Index plane = image * channels; plane < (image + 1) * channels; ++plane)
        block.sample(x.data<float>() + plane * x.size(2) * x.size(3), out.data<float>() + plane * points + first);
    }
  });
  return Status::kOk;
}

}  // namespace

WICK_PORTABLE_RECORD(grid_sampler_2d);
WICK_TUNED_OP(tuned_grid_sampler_2d, "aten::grid_sampler_2d.out", wickop_grid_sampler_2d, grid_sample);

}  // namespace wick::tuned
