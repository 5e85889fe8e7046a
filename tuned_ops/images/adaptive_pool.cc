// Adaptive average pooling: the rows of a window are summed into one line, a vector at a time.
#include <numeric>

#include "kernels/reduce/pool.h"
#include "portable_ops/nn/windows.h"
#include "portable_ops/reduce/lanes.h"
#include "tuned_ops/images/planes.h"

namespace wick::tuned {
namespace {

void prepare(Needs& needs, const Tensor& x, IntList, const Tensor& out) {
  needs.scratch<ops::Extent>(ops::lane_length(out, 3));
  needs.scratch_per_worker<float>(ops::lane_length(x, 3));
}

Status adaptive_avg_pool(Context& ctx, const Tensor& x, IntList size, Tensor& out) {
  if (!are_planes(x, out) || size.size() != 2) return kDeclined;
  WICK_TRY(resize_planes(ctx, x, size[0], size[1], out));
  const ops::WindowAxis height{x.size(2), out.size(2), 0};
  const ops::WindowAxis width{x.size(3), out.size(3), 0};
  ops::Extent* columns = nullptr;
  PerWorker<float> lines;
  WICK_TRY(ctx.scratch(columns, width.output));
  WICK_TRY(ctx.scratch_per_worker(lines, width.input));
  for (Index i = 0; i < width.output; ++i) columns[i] = width.extent(i);
  const Index cost = width.input * divide_up(height.input, height.output);
  ctx.workers.for_ranges(out.numel() / width.output, cost, [&](Index begin, Index end, int worker) {
    for (Index row = begin; row < end; ++row) {
      const ops::Extent rows = height.extent(row % height.output);
      const float* first = x.data<float>() + (row / height.output * height.input + rows.first) * width.input;
      reduce::pool(reduce::Pooling::kSum, {first, rows.count, width.input, width.input, 1}, false, lines[worker]);
      for (Index i = 0; i < width.output; ++i) {
        const float* sums = lines[worker] + columns[i].first;
        out.data<float>()[row * width.output + i] = static_cast<float>(
            std::accumulate(sums, sums + columns[i].count, 0.0) / static_cast<double>(rows.count * columns[i].count));
      }
    }
  });
  return Status::kOk;
}

}  // namespace

WICK_PORTABLE_RECORD(adaptive_avg_pool2d);
WICK_TUNED_OP(tuned_adaptive_avg_pool2d, "aten::_adaptive_avg_pool2d.out", wickop_adaptive_avg_pool2d,
              adaptive_avg_pool, prepare);

}  // namespace wick::tuned
