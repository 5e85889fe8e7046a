// Resizing of float32 images, channels last. A row of the result is first made at the input's width.
#include <algorithm>

#include "backends/cpu/channels_last.h"
#include "backends/cpu/lowering.h"
#include "kernels/pixels/mix.h"
#include "optimizer/fuse/weights.h"

namespace wick::cpu {
namespace {

// A place between two pixels of an axis.
struct Source {
  void mix(const float* pixels, Index floats_each, float* out) const {
    const float weights[] = {1 - share, share};
    pixels::mix(pixels + first * floats_each, floats_each, std::span(weights).first(second - first + 1), floats_each,
                out);
  }

  Index first, second;
  float share;  // Of the second.
};

// In PyTorch's own float32 steps.
std::vector<Source> sources_of(const Resize& resize, Index pixels, Index results) {
  const Index border = resize.aligns_corners ? 1 : 0;
  const float step = results > border ? static_cast<float>(pixels - border) / static_cast<float>(results - border) : 0;
  std::vector<Source> sources;
  for (Index i = 0; i < results; ++i) {
    const auto at = static_cast<float>(i);
    const float place =
        resize.is_bilinear && !resize.aligns_corners ? std::max(step * (at + 0.5F) - 0.5F, 0.F) : step * at;
    const Index first = std::min(static_cast<Index>(place), pixels - 1);
    const Index second = pixels == results ? first : std::min(first + 1, pixels - 1);
    sources.push_back({first, second, second > first ? std::min(place - static_cast<float>(first), 1.F) : 0});
  }
  return sources;
}

struct PixelResize {
  void reserve(Needs& needs, const Frame& frame) const { needs.scratch_per_worker<float>(width * frame[x].size(1)); }

  Status run(Context& ctx, const Frame& frame) const {
    const Tensor& images = frame[x];
    const Index channels = images.size(1);
    WICK_CHECK(ctx, images.size(2) == height && images.size(3) == width, "the images {} should be {} by {}",
               images.sizes(), height, width);
    WICK_TRY(frame.out().resize(ops::Dims{images.size(0), channels, std::ssize(rows), std::ssize(columns)}, ctx.error));
    PerWorker<float> lines;
    WICK_TRY(ctx.scratch_per_worker(lines, width * channels));
    const Index row_floats = std::ssize(columns) * channels;
    ctx.workers.for_ranges(images.size(0) * std::ssize(rows), row_floats, [&](Index begin, Index end, int worker) {
      for (Index row = begin; row < end; ++row) {
        resize_row(images.data<float>() + row / std::ssize(rows) * height * width * channels, channels,
                   rows[row % std::ssize(rows)], lines[worker], frame.out().data<float>() + row * row_floats);
      }
    });
    return Status::kOk;
  }

  void resize_row(const float* image, Index channels, const Source& row, float* line, float* out) const {
    const Index length = width * channels;
    if (is_bilinear) row.mix(image, length, line);
    for (const Source& column : columns) {
      if (is_bilinear) {
        column.mix(line, channels, out);
      } else {
        std::copy_n(image + row.first * length + column.first * channels, channels, out);
      }
      out += channels;
    }
  }

  Input x;
  bool is_bilinear;
  Index height, width;
  std::vector<Source> rows, columns;
  WICK_OPERATOR("wick::resize", x)
};

}  // namespace

void lower_resize(Graph& graph, Node* node) {
  const auto* resize = node->as<Resize>();
  if (resize == nullptr) return;
  const Operand& x = *resize->x;
  const Operand& out = *node->out();
  if (!are_floats({&x, &out}) || !is_channels_last(x) || !is_channels_last(out) || !has_enough_channels(x) ||
      !x.extent(2).size() || !x.extent(3).size() || x.numel() == 0 || out.numel() == 0) {
    return;
  }
  lower(graph, node,
        PixelResize{resize->x, resize->is_bilinear, x.bound(2), x.bound(3),
                    sources_of(*resize, x.bound(2), out.bound(2)), sources_of(*resize, x.bound(3), out.bound(3))});
}

}  // namespace wick::cpu
