// Bilinear sampling at the points of a grid.
#include <algorithm>

#include "kernels/pixels/sample.h"
#include "tuned_ops/images/planes.h"

namespace wick::tuned {
namespace {

constexpr Index kBlock = pixels::Sampling::kMostPoints;
constexpr int64_t kLinear = 0;
constexpr int64_t kZeros = 0;
constexpr int64_t kBorder = 1;

Status grid_sample(Context& ctx, const Tensor& x, const Tensor& grid, int64_t interpolation, int64_t padding,
                   bool align_corners, Tensor& out) {
  if (!are_planes(x, out) || !are_planes(grid, out) || grid.size(0) != x.size(0) || grid.size(3) != 2 ||
      interpolation != kLinear || (padding != kZeros && padding != kBorder) || std::min(x.size(2), x.size(3)) < 2 ||
      std::max(x.size(2), x.size(3)) > pixels::Sampling::kLongestSide) {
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
      pixels::sample({.planes = x.data<float>() + image * channels * x.size(2) * x.size(3),
                      .channels = channels,
                      .height = x.size(2),
                      .width = x.size(3),
                      .points = grid.data<float>() + 2 * (image * points + first),
                      .count = std::min(kBlock, points - first),
                      .keeps_inside = padding == kBorder,
                      .aligns_corners = align_corners,
                      .out = out.data<float>() + image * channels * points + first,
                      .out_stride = points});
    }
  });
  return Status::kOk;
}

}  // namespace

WICK_PORTABLE_RECORD(grid_sampler_2d);
WICK_TUNED_OP(tuned_grid_sampler_2d, "aten::grid_sampler_2d.out", wickop_grid_sampler_2d, grid_sample);

}  // namespace wick::tuned
