// Max and average pooling of row-major float32, channels first. Each row of the result pools its rows of the input into
// one line, and then windows of that line.
#include <algorithm>
#include <limits>

#include "backends/cpu/fused.h"
#include "backends/cpu/lowering.h"
#include "kernels/reduce/pool.h"
#include "portable_ops/nn/windows.h"

namespace wick::cpu {
namespace {

using reduce::Pooling;

// A row of the result must fill enough lanes.
constexpr Index kFewestPositions = 4;
constexpr Index kMostPixels = Index{1} << 26;

// Lowering takes no window that is wider than the input, so this holds a line with its padding and a last window.
Index line_floats(const Tensor& x) { return 3 * x.size(x.rank() - 1); }

struct Pooler {
  // `line` has its padding already.
  void pool_row(const float* plane, Index row, float* line, float* results) const {
    const auto& [depth, height, width] = windows.axes;
    const ops::Extent sheets = depth.extent(row / height.output);
    const ops::Extent rows = height.extent(row % height.output);
    if (sheets.count == 0 || rows.count == 0) std::fill_n(line + width.padding, width.input, padding());
    for (Index d = 0; d < sheets.count && rows.count > 0; ++d) {
      const float* first = plane + ((sheets.first + d * sheets.step) * height.input + rows.first) * width.input;
      reduce::pool(pooling, {first, rows.count, rows.step * width.input, width.input, 1}, d > 0, line + width.padding);
    }
    reduce::pool(pooling, {line, width.kernel, width.dilation, width.output, width.stride}, false, results);
    if (pooling == Pooling::kMax) return;
    const float share = 1 / (size_of(sheets) * size_of(rows));
    for (Index i = 0; i < width.output; ++i) results[i] *= share * shares[i];
  }

  float padding() const { return pooling == Pooling::kMax ? -std::numeric_limits<float>::infinity() : 0; }
  float size_of(ops::Extent extent) const {
    return static_cast<float>(count_padding ? extent.padded_count : extent.count);
  }

  Pooling pooling;
  bool count_padding;
  ops::Windows windows;
  float* shares;  // Of each pixel in a window along the width.
};

Status lay_windows(Context& ctx, const Pool& pool, const Tensor& x, ops::Windows& windows) {
  windows.rank = static_cast<int>(pool.windows.size());
  for (int back = 1; back <= windows.rank; ++back) {
    const Window& w = pool.windows.end()[-back];
    const Index pixels = x.size(x.rank() - back);
    const auto count = static_cast<Index>(w.count(pixels, pool.rounds_up));
    WICK_CHECK(ctx, pixels > 0 && count > 0, "an input of shape {} is too small for a window of {}", x.sizes(),
               w.reach());
    windows.axes[3 - back] = {pixels, count, w.size, w.stride, w.before, w.dilation};
  }
  return Status::kOk;
}

Status run_pool(Context& ctx, const Pool& pool, const Tensor& x, Tensor& out) {
  Pooler pooler{pool.takes_maxima ? Pooling::kMax : Pooling::kSum, pool.counts_padding};
  const ops::Windows& windows = pooler.windows;
  WICK_TRY(lay_windows(ctx, pool, x, pooler.windows));
  WICK_TRY(out.resize(windows.output_shape(x), ctx.error));
  const ops::WindowAxis& width = windows.axes[2];
  const Index length = std::max(width.padding + width.input,
                                (width.output - 1) * width.stride + (width.kernel - 1) * width.dilation + 1);
  PerWorker<float> lines;
  WICK_TRY(ctx.scratch(pooler.shares, width.output));
  WICK_TRY(ctx.scratch_per_worker(lines, length));
  for (Index i = 0; i < width.output && !pool.takes_maxima; ++i) pooler.shares[i] = 1 / pooler.size_of(width.extent(i));

  const Index rows = windows.axes[0].output * windows.axes[1].output;
  const Index plane_size = windows.axes[0].input * windows.axes[1].input * width.input;
  ctx.workers.for_ranges(out.numel() / width.output, 4 * width.input, [&](Index begin, Index end, int worker) {
    std::fill_n(lines[worker], length, pooler.padding());
    for (Index row = begin; row < end; ++row) {
      pooler.pool_row(x.data<float>() + row / rows * plane_size, row % rows, lines[worker],
                      out.data<float>() + row * width.output);
    }
  });
  return Status::kOk;
}

struct FusedPool {
  void reserve(Needs& needs, const Frame& frame) const {
    needs.scratch<float>(line_floats(frame[pool.x]));
    needs.scratch_per_worker<float>(line_floats(frame[pool.x]));
  }
  Status run(Context& ctx, const Frame& frame) const { return run_pool(ctx, pool, frame[pool.x], frame.out()); }

  Pool pool;
  WICK_OPERATOR("wick::pool", pool)
};

}  // namespace

void lower_pool(Graph& graph, Node* node) {
  const auto* pool = node->as<Pool>();
  if (pool == nullptr || !pool->x->is_dense(ScalarType::kFloat32) || !node->out()->is_dense(ScalarType::kFloat32))
    return;
  const Index width = pool->x->bound(-1);
  if (node->out()->bound(-1) >= kFewestPositions && width <= kMostPixels && pool->windows.back().reach() <= width)
    lower(graph, node, FusedPool{*pool});
}

}  // namespace wick::cpu
