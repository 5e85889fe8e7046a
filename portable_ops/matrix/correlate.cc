#include "portable_ops/matrix/correlate.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "portable_ops/matrix/product.h"

namespace wick::ops {
namespace {

// A position in the spatial dimensions of a tensor, counted through in row-major order, lap after lap.
class Cursor {
 public:
  Cursor(const Tensor& tensor, Index position) : sizes_(tensor.sizes().data() + kFirstSpatialDim) {
    for (int d = kSpatialDims - 1; d >= 0; --d) {
      at_[d] = position % sizes_[d];
      position /= sizes_[d];
    }
    laps_ = position;
  }

  Index operator[](int dim) const { return at_[dim]; }
  Index laps() const { return laps_; }
  Index left_in_row() const { return sizes_[kSpatialDims - 1] - at_[kSpatialDims - 1]; }

  // By at most left_in_row().
  void advance(Index count) {
    for (int d = kSpatialDims - 1; d >= 0; --d, count = 1) {
      at_[d] += count;
      if (at_[d] < sizes_[d]) return;
      at_[d] = 0;
    }
    ++laps_;
  }

 private:
  const Index* sizes_;
  Index at_[kSpatialDims];
  Index laps_;
};

// The matrix with a row for each channel and tap, and a column for each position of the window.
class Patches {
 public:
  Patches(const Tensor& out, const Tensor& images, const Tensor& filters, const Slides& slides)
      : out_(out), images_(images), filters_(filters), slides_(slides), element_size_(images.element_size()) {}

  void load(const Block& block) const {
    std::memset(block.first_row.data, 0, block.rows * block.stride * block.first_row.step);
    const Index batch = images_.size(1);
    const Index image = block.batch / batch * images_.stride(0) + block.batch % batch * images_.stride(1);
    const Cursor first_position(out_, block.left);
    Cursor tap(filters_, block.top);
    for (Index row = 0; row < block.rows; ++row, tap.advance(1)) {
      Cursor position = first_position;
      for (Index done = 0, count = 0; done < block.columns; done += count, position.advance(count)) {
        count = std::min(block.columns - done, position.left_in_row());
        load_run(block.row(row).from(done), image + tap.laps() * images_.stride(2), position, tap, count);
      }
    }
  }

 private:
  // Copies what one tap sees at `count` neighbouring positions, where that is not padding.
  void load_run(Lane to, Index offset, const Cursor& position, const Cursor& tap, Index count) const {
    const auto pixel = [&](int d) {
      return position[d] * slides_[d].stride + tap[d] * slides_[d].dilation - slides_[d].padding;
    };
    constexpr int kLast = kSpatialDims - 1;
    for (int d = 0; d < kLast; ++d) {
      const int64_t at = pixel(d);
      if (at < 0 || at >= images_.size(kFirstSpatialDim + d)) return;
      offset += static_cast<Index>(at) * images_.stride(kFirstSpatialDim + d);
    }
    const int64_t start = pixel(kLast);
    const int64_t stride = slides_[kLast].stride;
    const auto positions_before = [&](int64_t edge) {
      if (start >= edge) return Index{0};
      return start + (count - 1) * stride < edge ? count : static_cast<Index>((edge - start + stride - 1) / stride);
    };
    const Index begin = positions_before(0);
    const Index length = positions_before(images_.size(kFirstSpatialDim + kLast)) - begin;
    if (length == 0) return;
    const Index pixel_stride = images_.stride(kFirstSpatialDim + kLast);
    offset += static_cast<Index>(start + begin * stride) * pixel_stride;
    const Index step = (length > 1 ? static_cast<Index>(stride) : 1) * pixel_stride;
    convert(to.from(begin), {images_.dtype(), images_.data() + offset * element_size_, step * element_size_}, length);
  }

  const Tensor& out_;
  const Tensor& images_;
  const Tensor& filters_;
  const Slides& slides_;
  Index element_size_;
};

// While it lives, a view has only every `step`th position along `dim`, from `start`.
class EveryNth {
 public:
  EveryNth(View& view, int dim, Index start, Index step)
      : view_(view), data_(view.data()), dim_(dim), size_(view.size(dim)), stride_(view.stride(dim)) {
    view.narrow(dim, start, divide_up(size_ - start, step), step);
  }
  EveryNth(const EveryNth&) = delete;
  EveryNth& operator=(const EveryNth&) = delete;
  ~EveryNth() { view_.restride(dim_, size_, stride_).rebase(data_); }

 private:
  View& view_;
  const void* data_;
  int dim_;
  Index size_;
  Index stride_;
};

// The outputs of a transposed convolution whose positions are equal modulo the stride are all reached by the same taps,
// so each such phase is an ordinary convolution with those taps alone. This splits `dim` and those after it into
// phases. It narrows the views and then restores them, because copies at each level would not fit firmware's stack.
Status add_phases(Context& ctx, int dim, View& out, const Tensor& images, View& filters, Slides slides) {
  if (dim == kSpatialDims) return correlate(ctx, out, images, filters, slides, true);
  const auto [stride, dilation, padding] = slides[dim];
  const int64_t common = std::gcd(stride, dilation);
  const auto tap_step = static_cast<Index>(stride / common);
  const int at = kFirstSpatialDim + dim;
  // Each of these taps is the first of one phase. Other phases receive nothing.
  for (Index tap = 0; tap < std::min(tap_step, filters.size(at)); ++tap) {
    const int64_t reach = tap * dilation - padding;
    const auto phase = static_cast<Index>((reach % stride + stride) % stride);
    if (phase >= out.size(at)) continue;
    slides[dim] = {.stride = 1, .dilation = -dilation / common, .padding = (reach - phase) / stride};
    const auto step = static_cast<Index>(stride);
    const EveryNth outputs(out, at, phase, step);
    const EveryNth taps(filters, at, tap, tap_step);
    WICK_TRY(add_phases(ctx, dim + 1, out, images, filters, slides));
  }
  return Status::kOk;
}

}  // namespace

Status correlate(Context& ctx, const Tensor& out, const Tensor& images, const Tensor& filters, const Slides& slides,
                 bool accumulate) {
  if (out.numel() == 0) return Status::kOk;
  const Patches patches(out, images, filters, slides);
  const auto load = [&](const Block& block) { patches.load(block); };
  const Matrices filters_per_image(View(filters).insert(1, images.size(1)), 2, 3);
  return multiply(ctx, Matrices(out, 2, 3), filters_per_image, load, {.beta = accumulate});
}

Status add_transposed(Context& ctx, View& out, const Tensor& images, View& filters, const Slides& slides) {
  return out.numel() == 0 || filters.numel() == 0 ? Status::kOk : add_phases(ctx, 0, out, images, filters, slides);
}

}  // namespace wick::ops
