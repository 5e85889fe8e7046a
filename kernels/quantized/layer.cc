// The loops around the tiles. A block of weights stays in the second-level cache while strips of rows pass over it.
// Each strip is gathered from its windows, arranged for the kernel, multiplied and finished within the first.
#include "kernels/quantized/layer.h"

#include <algorithm>
#include <cstring>

namespace wick::quantized {
namespace {

constexpr Index kBlockBytes = 300 * 1024;
constexpr Index kWidestBlock = 512;
constexpr Index kWidestSums = 4 * (kWidestBlock + kSpareColumns);  // In bytes.
constexpr Index kStripBytes = 12 * 1024;
constexpr Index kMostTileRows = 6;
constexpr Index kLineBytes = 64;
// Short runs are copied in pieces of this size, so the last may reach into the next run, or into a row's padding.
constexpr Index kPiece = 16;

Index row_bytes(Index depth, Index element_size) { return round_up(depth, kBlockDepth) * element_size + kPiece; }

// For a strip's rows, whether it has one tile of them or more.
int64_t buffer_bytes(int64_t bytes_each) {
  return (std::max<int64_t>(kStripBytes, kMostTileRows * bytes_each) / kLineBytes + 1) * kLineBytes;
}

// The parts of one thread's scratch.
struct Buffers {
  Buffers(const Kernel& kernel, Index depth, std::byte* scratch)
      : gathered_stride(row_bytes(depth, kernel.element_size())),
        arranged_stride(row_bytes(depth, kernel.arranged_size)),
        sums(scratch) {}

  Index gathered_stride, arranged_stride;
  std::byte* sums;
  std::byte* gathered = sums + buffer_bytes(kWidestSums);
  std::byte* arranged = gathered + buffer_bytes(gathered_stride);
};

bool has_windows(const Layer& layer) {
  return std::any_of(layer.axes.begin(), layer.axes.end(), [](const pixels::Axis& axis) {
    return axis.taps != 1 || axis.stride != 1 || axis.padding != 0 || axis.positions != axis.pixels;
  });
}

struct Position {
  Position(const Layer& layer, Index number) {
    for (int d = 2; d >= 0; number /= layer.axes[d--].positions) at[d] = number % layer.axes[d].positions;
    image = number;
  }

  Index image;
  Index at[3];
};

// Copies windows to rows.
class Gatherer {
 public:
  Gatherer(const Layer& layer, Index group, Index element_size, Index stride)
      : layer_(layer),
        tap_bytes_(layer.channels * element_size),
        pixel_bytes_(layer.groups * tap_bytes_),
        x_(static_cast<const std::byte*>(layer.x) + group * tap_bytes_),
        stride_(stride) {}

  void gather(Index first, Index count, std::byte* to) const {
    for (Index length = 0; count > 0; first += length, count -= length, to += length * stride_) {
      const Position position(layer_, first);
      length = std::min(count, layer_.axes[2].positions - position.at[2]);
      gather_line(position, length, to);
    }
  }

 private:
  static void copy(const std::byte* from, Index bytes, std::byte* to) {
    if (bytes > 8 * kPiece) return void(std::memcpy(to, from, bytes));
    for (Index i = 0; i < bytes; i += kPiece) std::memcpy(to + i, from + i, kPiece);
  }

  void gather_line(const Position& position, Index count, std::byte* to) const {
    const auto& [depth, height, width] = layer_.axes;
    const int padding =
        layer_.encodings != nullptr ? layer_.encodings[position.image * layer_.encoding_step].zero_point : 0;
    const Index run = width.taps * tap_bytes_;
    for (Index front = 0; front < depth.taps; ++front) {
      const Index z = position.at[0] * depth.stride + front * depth.dilation - depth.padding;
      for (Index up = 0; up < height.taps; ++up, to += run) {
        const Index y = position.at[1] * height.stride + up * height.dilation - height.padding;
        if (z < 0 || z >= depth.pixels || y < 0 || y >= height.pixels) {
          for (Index row = 0; row < count; ++row) std::memset(to + row * stride_, padding, run);
          continue;
        }
        const Index line = (position.image * depth.pixels + z) * height.pixels + y;
        copy_runs(x_ + line * width.pixels * pixel_bytes_, position.at[2], count, padding, to);
      }
    }
  }

  void copy_runs(const std::byte* line, Index first, Index count, int padding, std::byte* to) const {
    const pixels::Axis width = layer_.axes[2];
    const Index stride = stride_;
    const Index tap_bytes = tap_bytes_;
    const Index pixel_bytes = pixel_bytes_;
    const Index last_whole = width.dilation == 1 && pixel_bytes == tap_bytes ? width.pixels - width.taps : -1;
    for (Index x = first * width.stride - width.padding; count > 0; --count, x += width.stride, to += stride) {
      if (x >= 0 && x <= last_whole) {
        copy(line + x * pixel_bytes, width.taps * tap_bytes, to);
        continue;
      }
      for (Index tap = 0, at = x; tap < width.taps; ++tap, at += width.dilation) {
        at >= 0 && at < width.pixels ? copy(line + at * pixel_bytes, tap_bytes, to + tap * tap_bytes)
                                     : void(std::memset(to + tap * tap_bytes, padding, tap_bytes));
      }
    }
  }

  const Layer& layer_;
  Index tap_bytes_, pixel_bytes_;
  const std::byte* x_;
  Index stride_;
};

class Task {
 public:
  Task(const Kernel& kernel, const Weights& weights, const Layer& layer, Index group, std::byte* scratch)
      : kernel_(kernel), weights_(weights), layer_(layer), group_(group), buffers_(kernel, depth_, scratch) {}

  void run(const Block& block) const {
    const Index panels = divide_up(block.columns, kPanelColumns);
    const Index sums_stride = 4 * (panels * kPanelColumns + kSpareColumns);
    const Index first_panel = group_ * divide_up(layer_.filters, kPanelColumns) + block.first_column / kPanelColumns;
    Strip strip{.weights = weights_.from_panel(first_panel),
                .panels = panels,
                .depth = round_up(depth_, kernel_.depth_unit()),
                .sums = buffers_.sums,
                .sums_stride = sums_stride};
    const Index bytes_each = std::max({sums_stride, buffers_.gathered_stride, buffers_.arranged_stride});
    const Index most_rows = std::max<Index>(kStripBytes / bytes_each / kernel_.tile_rows, 1) * kernel_.tile_rows;
    const Index end = block.first_row + block.rows;
    for (Index row = block.first_row; row < end; row += strip.row_count) {
      strip.row_count = std::min({most_rows, end - row, span_ - row % span_});
      strip.rows = read_rows(row, strip.row_count);
      if (layer_.blocks != nullptr) strip.blocks = layer_.blocks + row * (depth_ / kBlockDepth);
      kernel_.multiply(strip);
      write_results(layer_.results, {.data = buffers_.sums,
                                     .stride = sums_stride,
                                     .rows = strip.row_count,
                                     .first_result = row,
                                     .first_column = group_ * layer_.filters + block.first_column,
                                     .columns = block.columns,
                                     .encodings = layer_.encodings + row / image_rows_ * layer_.encoding_step,
                                     .encoding_step = image_rows_ == 1 ? layer_.encoding_step : 0,
                                     .code_offset = kernel_.code_offset});
    }
  }

 private:
  Rows read_rows(Index first, Index count) const {
    const Index bytes = layer_.channels * kernel_.element_size();
    Rows rows{buffers_.gathered, buffers_.gathered_stride};
    if (has_windows_) {
      Gatherer(layer_, group_, kernel_.element_size(), buffers_.gathered_stride)
          .gather(first, count, buffers_.gathered);
    } else {
      rows = {static_cast<const std::byte*>(layer_.x) + (first * layer_.groups + group_) * bytes,
              layer_.groups * bytes};
    }
    if (kernel_.arrange == nullptr) return rows;
    kernel_.arrange(rows, count, depth_, buffers_.arranged, buffers_.arranged_stride);
    return {buffers_.arranged, buffers_.arranged_stride};
  }

  const Kernel& kernel_;
  const Weights& weights_;
  const Layer& layer_;
  Index group_;
  Index depth_ = layer_.taps() * layer_.channels;
  bool has_windows_ = has_windows(layer_);
  Index image_rows_ = layer_.axes[0].positions * layer_.axes[1].positions * layer_.axes[2].positions;
  // No strip crosses a multiple of this, so its rows have one encoding or one each.
  Index span_ = layer_.encoding_step > 0 && image_rows_ > 1 ? image_rows_ : layer_.images* image_rows_;
  Buffers buffers_;
};

}  // namespace

int64_t scratch_bytes(const Kernel& kernel, Index depth) {
  return buffer_bytes(kWidestSums) + buffer_bytes(row_bytes(depth, kernel.element_size())) +
         buffer_bytes(row_bytes(depth, kernel.arranged_size));
}

void sum_columns(const Kernel& kernel, const Weights& weights, Index first_panel, Index panels, std::byte* scratch,
                 void* sums) {
  const Buffers buffers(kernel, weights.depth, scratch);
  std::memset(buffers.gathered, 1 - kernel.code_offset, weights.depth);
  Rows ones{buffers.gathered, 0};
  auto* blocks = reinterpret_cast<RoundedBlock*>(buffers.gathered + buffers.gathered_stride);
  std::fill_n(blocks, weights.depth / kBlockDepth, RoundedBlock{1, -8 * kBlockDepth});
  if (kernel.arrange != nullptr) {
    kernel.arrange(ones, 1, weights.depth, buffers.arranged, buffers.arranged_stride);
    ones = {buffers.arranged, buffers.arranged_stride};
  }
  for (Index i = 0; i < panels; ++i) {
    constexpr Index kBytes = 4 * kPanelColumns;
    kernel.multiply({ones, 1, blocks, weights.from_panel(first_panel + i), 1, weights.depth, buffers.sums, kBytes});
    std::memcpy(static_cast<std::byte*>(sums) + i * kBytes, buffers.sums, kBytes);
  }
}

void multiply(Workers workers, const Kernel& kernel, const Weights& weights, const Layer& layer, std::byte* scratch) {
  constexpr float kPacked = 0;  // Tells split_products that parts which share columns cost nothing more.
  const auto& [depth, height, width] = layer.axes;
  const Gemm sizes{.rows = layer.images * depth.positions * height.positions * width.positions,
                   .columns = layer.filters,
                   .depth = layer.taps() * layer.channels,
                   .packed_b = &kPacked};
  const int64_t each = scratch_bytes(kernel, sizes.depth);
  // Whole tiles of the widest kind.
  const Index most_columns =
      std::clamp<Index>(kBlockBytes / (4 * weights.panel_bytes() + 1), 1, kWidestBlock / 64) * 64;
  split_products(workers, layer.groups, sizes, [&](Index group, const Block& share, int worker) {
    const Task task(kernel, weights, layer, group, scratch + worker * each);
    const Index end = std::min(round_up(share.first_column + share.columns, kPanelColumns), layer.filters);
    for (Index first = round_up(share.first_column, kPanelColumns); first < end; first += most_columns)
      task.run({share.first_row, share.rows, first, std::min(most_columns, end - first)});
  });
}

}  // namespace wick::quantized
