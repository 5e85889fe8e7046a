// Max and average pooling of float32, channels first or last. Each row of the result pools its rows of the input into
// one line, and then windows of that line.
#include <algorithm>
#include <limits>

#include "backends/cpu/channels_last.h"
#include "backends/cpu/lowering.h"
#include "kernels/reduce/pool.h"
#include "optimizer/fuse/weights.h"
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
  Pooler(const Pool& pool, Index channels)
      : pooling(pool.takes_maxima ? Pooling::kMax : Pooling::kSum),
        count_padding(pool.counts_padding),
        channels(channels) {}

  // Of a line with its padding.
  Index line_length() const {
    const ops::WindowAxis& width = windows.axes[2];
    return channels * std::max(width.padding + width.input,
                               (width.output - 1) * width.stride + (width.kernel - 1) * width.dilation + 1);
  }

  void write_shares() const {
    const ops::WindowAxis& width = windows.axes[2];
    for (Index i = 0; i < width.output && pooling == Pooling::kSum; ++i)
      std::fill_n(shares + i * channels, channels, 1 / size_of(width.extent(i)));
  }

  // `line` has its padding already.
  void pool_row(const float* plane, Index row, float* line, float* results) const {
    const auto& [depth, height, width] = windows.axes;
    const ops::Extent sheets = depth.extent(row / height.output);
    const ops::Extent rows = height.extent(row % height.output);
    const Index length = width.input * channels;
    float* inside = line + width.padding * channels;
    if (sheets.count == 0 || rows.count == 0) std::fill_n(inside, length, padding());
    for (Index d = 0; d < sheets.count && rows.count > 0; ++d) {
      const float* first = plane + ((sheets.first + d * sheets.step) * height.input + rows.first - first_row) * length;
      reduce::pool(pooling, {first, rows.count, rows.step * length, length, 1}, d > 0, inside);
    }
    if (channels == 1)
      reduce::pool(pooling, {line, width.kernel, width.dilation, width.output, width.stride}, false, results);
    for (Index i = 0; i < width.output && channels > 1; ++i) {
      reduce::pool(pooling, {line + i * width.stride * channels, width.kernel, width.dilation * channels, channels, 1},
                   false, results + i * channels);
    }
    if (pooling == Pooling::kMax) return;
    const float share = 1 / (size_of(sheets) * size_of(rows));
    for (Index i = 0; i < width.output * channels; ++i) results[i] *= share * shares[i];
  }

  float padding() const { return pooling == Pooling::kMax ? -std::numeric_limits<float>::infinity() : 0; }
  float size_of(ops::Extent extent) const {
    return static_cast<float>(count_padding ? extent.padded_count : extent.count);
  }

  Pooling pooling;
  bool count_padding;
  Index channels;  // That lie side by side.
  ops::Windows windows;
  Index first_row = 0;      // Of those that a plane holds.
  float* shares = nullptr;  // For each result of a row, that of each pixel in its window along the width.
};

ops::WindowAxis axis_of(const Window& w, Index pixels, Index count) {
  return {pixels, count, w.size, w.stride, w.before, w.dilation};
}

Status lay_windows(Context& ctx, const Pool& pool, const Tensor& x, ops::Windows& windows) {
  windows.rank = static_cast<int>(pool.windows.size());
  for (int back = 1; back <= windows.rank; ++back) {
    const Window& w = pool.windows.end()[-back];
    const Index pixels = x.size(x.rank() - back);
    const auto count = static_cast<Index>(w.count(pixels, pool.rounds_up));
    WICK_CHECK(ctx, pixels > 0 && count > 0, "an input of shape {} is too small for a window of {}", x.sizes(),
               w.reach());
    windows.axes[3 - back] = axis_of(w, pixels, count);
  }
  return Status::kOk;
}

Status run_pool(Context& ctx, const Pool& pool, const Tensor& x, Index channels, Tensor& out) {
  Pooler pooler(pool, channels);
  const ops::Windows& windows = pooler.windows;
  WICK_TRY(lay_windows(ctx, pool, x, pooler.windows));
  WICK_TRY(out.resize(windows.output_shape(x), ctx.error));
  if (out.numel() == 0) return Status::kOk;
  const ops::WindowAxis& width = windows.axes[2];
  const Index length = pooler.line_length();
  const Index row_floats = width.output * channels;
  PerWorker<float> lines;
  WICK_TRY(ctx.scratch(pooler.shares, row_floats));
  WICK_TRY(ctx.scratch_per_worker(lines, length));
  pooler.write_shares();

  const Index rows = windows.axes[0].output * windows.axes[1].output;
  const Index plane_size = windows.axes[0].input * windows.axes[1].input * width.input * channels;
  ctx.workers.for_ranges(out.numel() / row_floats, 4 * width.input * channels, [&](Index begin, Index end, int worker) {
    std::fill_n(lines[worker], length, pooler.padding());
    for (Index row = begin; row < end; ++row) {
      pooler.pool_row(x.data<float>() + row / rows * plane_size, row % rows, lines[worker],
                      out.data<float>() + row * row_floats);
    }
  });
  return Status::kOk;
}

struct FusedPool {
  Index channels(const Tensor& x) const { return channels_last ? x.size(1) : 1; }

  void reserve(Needs& needs, const Frame& frame) const {
    const Tensor& x = frame[pool.x];
    needs.scratch<float>(line_floats(x) * channels(x));
    needs.scratch_per_worker<float>(line_floats(x) * channels(x));
  }
  Status run(Context& ctx, const Frame& frame) const {
    return run_pool(ctx, pool, frame[pool.x], channels(frame[pool.x]), frame.out());
  }

  // A line is a row of an image.
  void run_lines(const Lines& lines) const {
    const Stage& stage = lines.stage;
    const Window& down = pool.windows[0];
    const Window& across = pool.windows[1];
    const Index rows = stage.lines / stage.images;
    const Index first = lines.first % rows;
    Pooler pooler(pool, pixel_floats);
    pooler.windows.axes[1] = axis_of(down, stage.image_pixels, rows);
    pooler.windows.axes[2] =
        axis_of(across, stage.sources[0].line_floats / pixel_floats, stage.line_floats / pixel_floats);
    pooler.first_row = first * down.stride - down.before + lines.padding;
    pooler.shares = reinterpret_cast<float*>(lines.scratch);
    pooler.write_shares();
    float* line = pooler.shares + stage.line_floats;
    std::fill_n(line, pooler.line_length(), pooler.padding());
    for (Index i = 0; i < lines.count; ++i)
      pooler.pool_row(lines.sources[0], first + i, line, lines.results[0] + i * stage.line_floats);
  }

  Pool pool;
  bool channels_last;
  Index pixel_floats;  // At the bounds.
  WICK_OPERATOR("wick::pool", pool)
};

}  // namespace

std::optional<Stage> stage_of_pool(const Node& node) {
  constexpr double kTapCost = 4;  // In multiply-adds.
  const auto* fused = bound_as<FusedPool>(node);
  if (fused == nullptr || !fused->channels_last || fused->pool.windows.size() != 2) return std::nullopt;
  const Operand& x = *node.inputs[0];
  const Operand& out = *node.out();
  const Window& down = fused->pool.windows[0];
  const Window& across = fused->pool.windows[1];
  if (out.bound(1) != x.bound(1) || across.count(x.bound(3), fused->pool.rounds_up) != out.bound(3) ||
      down.count(x.bound(2), fused->pool.rounds_up) != out.bound(2)) {
    return std::nullopt;
  }
  const Index line_floats = out.bound(3) * out.bound(1);
  const double cost = kTapCost * static_cast<double>(down.size * across.stride + across.size);
  std::optional<Stage> stage = fused_stage<FusedPool>(node, line_floats, cost);
  if (!stage) return stage;
  stage->scratch_bytes = (line_floats + 3 * x.bound(3) * x.bound(1)) * Index{sizeof(float)};
  if (!stage->slide(down, 2)) stage.reset();
  return stage;
}

void lower_pool(Graph& graph, Node* node) {
  const auto* pool = node->as<Pool>();
  if (pool == nullptr || !are_floats({pool->x, node->out()})) return;
  const Operand& x = *pool->x;
  const Operand& out = *node->out();
  const bool channels_first = x.is_row_major() && out.is_row_major() && out.bound(-1) >= kFewestPositions;
  const bool channels_last = std::ssize(pool->windows) + 2 == x.rank() && is_channels_last(x) && is_channels_last(out);
  const int64_t line = int64_t{x.bound(-1)} * (channels_first ? 1 : x.bound(1));
  if ((channels_first || channels_last) && line <= kMostPixels && pool->windows.back().reach() <= x.bound(-1))
    lower(graph, node, FusedPool{*pool, !channels_first, channels_first ? 1 : x.bound(1)});
}

}  // namespace wick::cpu
