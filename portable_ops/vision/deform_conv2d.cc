// A convolution in which each tap of each window is moved by an offset of its own, and may be scaled by a mask. It is
// the product of the weights with a matrix of bilinear samples, which is made a block at a time.
#include <algorithm>
#include <cmath>

#include "portable_ops/matrix/product.h"
#include "portable_ops/reduce/operands.h"
#include "portable_ops/support/copy.h"
#include "portable_ops/support/dense.h"
#include "portable_ops/support/shapes.h"

namespace wick::ops {
namespace {

struct Slide {
  int64_t stride;
  int64_t padding;
  int64_t dilation;
};

struct Geometry {
  Slide down;
  Slide across;
  Index groups;
  Index offset_groups;
};

// Four pixels and their weights. Those outside the image are left out.
template <class T>
class Sample {
 public:
  Sample(T y, T x, Index height, Index width, T factor) : factor_(factor) {
    if (y <= -1 || y >= static_cast<T>(height) || x <= -1 || x >= static_cast<T>(width)) return;
    if (std::isnan(y + x)) {
      factor_ = y + x;
      return;
    }
    const T top = std::floor(y);
    const T left = std::floor(x);
    for (int corner = 0; corner < 4; ++corner) {
      const Index row = static_cast<Index>(top) + corner / 2;
      const Index column = static_cast<Index>(left) + corner % 2;
      if (row < 0 || row >= height || column < 0 || column >= width) continue;
      pixels_[count_] = row * width + column;
      weights_[count_++] = (corner / 2 == 1 ? y - top : 1 - (y - top)) * (corner % 2 == 1 ? x - left : 1 - (x - left));
    }
  }

  T of(const T* plane) const {
    T sum = 0;
    for (int i = 0; i < count_; ++i) sum += weights_[i] * plane[pixels_[i]];
    return factor_ * sum;
  }

 private:
  T factor_;
  int count_ = 0;
  Index pixels_[4];
  T weights_[4];
};

// For each image and group, a matrix with a row for each channel and tap, and a column for each place in the result.
template <class T>
struct Samples {
  void load(const Block& block) const {
    const Index image = block.batch / geometry.groups;
    const Index channels = x.size(1);
    const Index first_channel = block.batch % geometry.groups * weight.size(1);
    const Index taps = size_from(weight, 2);
    const Index plane = size_from(x, 2);
    const Index channels_per_offset = channels / geometry.offset_groups;
    T* const rows = reinterpret_cast<T*>(block.first_row.data);
    // The rows of one tap are `taps` apart, and those of one group of offsets share their samples' places.
    for (Index first = 0; first < std::min(taps, block.rows); ++first) {
      for (Index row = first, count = 0; row < block.rows; row += count * taps) {
        const Index channel = first_channel + (block.top + row) / taps;
        count = std::min(divide_up(block.rows - row, taps), channels_per_offset - channel % channels_per_offset);
        const Index offset_group = image * geometry.offset_groups + channel / channels_per_offset;
        const T* const planes = images + (image * channels + channel) * plane;
        for (Index column = 0; column < block.columns; ++column) {
          const Sample<T> sample = sample_at(offset_group, (block.top + row) % taps, block.left + column);
          for (Index c = 0; c < count; ++c)
            rows[(row + c * taps) * block.stride + column] = sample.of(planes + c * plane);
        }
      }
    }
  }

  // `offset_group` counts through all images.
  Sample<T> sample_at(Index offset_group, Index tap, Index place) const {
    const auto position = [](const Slide& slide, Index window, Index within) {
      return static_cast<T>(window * slide.stride - slide.padding + within * slide.dilation);
    };
    const Index places = out.size(2) * out.size(3);
    const Index map = offset_group * weight.size(2) * weight.size(3) + tap;
    const T* const offset = offsets + 2 * map * places + place;
    return {position(geometry.down, place / out.size(3), tap / weight.size(3)) + offset[0],
            position(geometry.across, place % out.size(3), tap % weight.size(3)) + offset[places], x.size(2), x.size(3),
            mask != nullptr ? mask[map * places + place] : 1};
  }

  const Tensor& x;
  const Tensor& weight;
  const Tensor& out;
  const Geometry& geometry;
  const T* images;
  const T* offsets;
  const T* mask;
};

Status append_places(Context& ctx, const Slide& slide, Index size, Index taps, Dims& shape) {
  const auto within = [](int64_t value, int64_t least) { return value >= least && value <= INT32_MAX; };
  WICK_CHECK(ctx, within(slide.stride, 1) && within(slide.padding, 0) && within(slide.dilation, 1),
             "stride {} and dilation {} must be positive, and padding {} not negative", slide.stride, slide.dilation,
             slide.padding);
  const int64_t window = (taps - 1) * slide.dilation + 1;
  WICK_CHECK(ctx, taps > 0 && window <= size + 2 * slide.padding,
             "a window of {} does not fit in {} pixels with padding {}", window, size, slide.padding);
  shape.push_back((size + 2 * slide.padding - window) / slide.stride + 1);
  return Status::kOk;
}

// Offsets and masks have `depth` numbers for each group of offsets, tap and place.
Status check_maps(Context& ctx, const char* role, const Tensor& maps, int64_t depth, const Dims& result) {
  const Dims shape = Dims{result[0]}.push_back(depth).push_back(result[2]).push_back(result[3]);
  WICK_CHECK(ctx, same_shape(maps.sizes(), shape), "{} must have the shape {}, not {}", role, shape, maps.sizes());
  return Status::kOk;
}

// Splits the second dimension into groups, and gives a matrix for each image and group.
[[gnu::noinline]] Matrices by_groups(View tensor, Index groups) {
  const Index rows = tensor.size(1) / groups;
  const Index stride = tensor.stride(1);
  return {tensor.restride(1, rows, stride).insert(1, groups, rows * stride), 2, 3};
}

void prepare_deform_conv2d(Needs& needs, const Tensor& x, const Tensor& weight, const Tensor& offsets,
                           const Tensor& mask) {
  for (const Tensor* tensor : {&x, &offsets, &mask}) reserve_widened(needs, tensor);
  prepare_product(needs, x.dtype(), {size_from_end(weight, 4), size_from(offsets, 2), size_from(weight, 1)});
}

}  // namespace

Status deform_conv2d(Context& ctx, const Tensor& x, const Tensor& weight, const Tensor& offsets, const Tensor& mask,
                     const Tensor& bias, int64_t stride_down, int64_t stride_across, int64_t padding_down,
                     int64_t padding_across, int64_t dilation_down, int64_t dilation_across, int64_t groups,
                     int64_t offset_groups, bool use_mask, Tensor& out) {
  WICK_TRY(check_dtype(ctx, "the input", x, kFloats - ScalarType::kBFloat16));
  WICK_TRY(check_same_dtype(ctx, {&x, &weight, &offsets, use_mask ? &mask : nullptr, &bias, &out}));
  WICK_CHECK(ctx, x.rank() == 4 && weight.rank() == 4, "input {} and weight {} must have 4 dimensions", x.sizes(),
             weight.sizes());
  const Index channels = x.size(1);
  WICK_CHECK(
      ctx, groups > 0 && channels % groups == 0 && channels / groups == weight.size(1) && weight.size(0) % groups == 0,
      "weight {} does not suit input {} in {} groups", weight.sizes(), x.sizes(), groups);
  WICK_CHECK(ctx, offset_groups > 0 && offset_groups <= channels && channels % offset_groups == 0,
             "{} channels cannot have {} groups of offsets", channels, offset_groups);
  WICK_CHECK(ctx, same_shape(bias.sizes(), weight.sizes().first(1)), "bias {} does not suit weight {}", bias.sizes(),
             weight.sizes());
  const Geometry geometry{{stride_down, padding_down, dilation_down},
                          {stride_across, padding_across, dilation_across},
                          static_cast<Index>(groups),
                          static_cast<Index>(offset_groups)};
  Dims shape{x.size(0), weight.size(0)};
  WICK_TRY(append_places(ctx, geometry.down, x.size(2), weight.size(2), shape));
  WICK_TRY(append_places(ctx, geometry.across, x.size(3), weight.size(3), shape));
  const int64_t maps = offset_groups * std::min<int64_t>(size_from(weight, 2), INT32_MAX);
  WICK_TRY(check_maps(ctx, "the offsets", offsets, 2 * maps, shape));
  if (use_mask) WICK_TRY(check_maps(ctx, "the mask", mask, maps, shape));
  WICK_TRY(resize_outputs(ctx, shape, {&out}, {&x, &weight, &offsets, &mask, &bias}));
  if (out.numel() == 0) return Status::kOk;

  const void* images = nullptr;
  const void* moves = nullptr;
  const void* factors = nullptr;
  WICK_TRY(widened(ctx, &x, images));
  WICK_TRY(widened(ctx, &offsets, moves));
  WICK_TRY(widened(ctx, use_mask ? &mask : nullptr, factors));
  WICK_TRY(copy_into(ctx, out, View(bias).insert(1).insert(1)));
  const Matrices results = by_groups(View(out), geometry.groups);
  const Matrices filters = by_groups(View(weight).insert(0, x.size(0)), geometry.groups);
  return dispatch<kFloats>(ctx, x.dtype(), [&]<class T>() {
    const auto typed = [](const void* elements) { return static_cast<const T*>(elements); };
    const Samples<T> samples{x, weight, out, geometry, typed(images), typed(moves), typed(factors)};
    return multiply(ctx, results, filters, [&](const Block& block) { samples.load(block); }, {.beta = 1});
  });
}
WICK_DENSE_OP(deform_conv2d, "torchvision::deform_conv2d.out", prepare_deform_conv2d);

}  // namespace wick::ops
