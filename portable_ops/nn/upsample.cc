// Resizing images: by the nearest pixel, or by a filter that runs along the rows and then along the columns.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <optional>
#include <type_traits>

#include "portable_ops/nn/filters.h"
#include "portable_ops/reduce/lanes.h"
#include "portable_ops/support/dense.h"
#include "portable_ops/support/dispatch.h"
#include "portable_ops/support/shapes.h"

namespace wick::ops {
namespace {

using Scale = std::optional<double>;

constexpr Index kElementCost = 8;

struct Resize {
  ResizedAxis height;
  ResizedAxis width;
};

Resize resize_between(const Tensor& x, const Tensor& out, Scale height, Scale width) {
  return {{lane_length(x, 2), lane_length(out, 2), height}, {lane_length(x, 3), lane_length(out, 3), width}};
}

// Checks the operands and resizes the output, to `size` if there is one and else by the scales.
Status plan_resize(Context& ctx, const Tensor& x, std::optional<IntList> size, Scale height, Scale width, Tensor& out,
                   Resize& resize) {
  WICK_CHECK(ctx, x.rank() == 4 && x.size(2) > 0 && x.size(3) > 0, "shape {} is not that of some images", x.sizes());
  WICK_CHECK(ctx, !size || size->size() == 2, "the output size must have 2 numbers, but is {}", *size);
  WICK_TRY(check_dtype(ctx, "the output", out, x.dtype()));
  const auto scaled = [&](int dim, Scale scale) {
    return truncate_to<int64_t>(wide::settled(static_cast<Wide>(x.size(dim)) * *scale));
  };
  Dims shape(x.sizes().first(2));
  shape.push_back(size ? (*size)[0] : scaled(2, height)).push_back(size ? (*size)[1] : scaled(3, width));
  WICK_CHECK(ctx, shape[2] > 0 && shape[3] > 0, "images cannot be resized to {} by {}", shape[2], shape[3]);
  WICK_TRY(resize_outputs(ctx, shape, {&out}, {&x}));
  resize = resize_between(x, out, height, width);
  return Status::kOk;
}

// For the overloads that take either a size or scales.
Status plan_resize(Context& ctx, const Tensor& x, std::optional<IntList> size, std::optional<DoubleList> scales,
                   Tensor& out, Resize& resize) {
  WICK_CHECK(ctx, size.has_value() != scales.has_value(),
             "exactly one of the output size and the scales must be given");
  if (size) return plan_resize(ctx, x, size, std::nullopt, std::nullopt, out, resize);
  WICK_CHECK(ctx, scales->size() == 2, "there must be 2 scales, but there are {}", scales->size());
  return plan_resize(ctx, x, size, scales->front(), scales->back(), out, resize);
}

Index nearest_source(const ResizedAxis& axis, Index output) {
  if (axis.output == axis.input) return output;
  if (axis.output - axis.input == axis.input) return output / 2;
  const auto source = truncate_to<int64_t>(static_cast<float>(output) * axis.step<float>(false));
  return static_cast<Index>(std::clamp<int64_t>(source, 0, axis.input - 1));
}

template <size_t kSize>
void gather_pixels(std::byte* to, const std::byte* from, const int32_t* sources, Index count) {
  for (Index i = 0; i < count; ++i) std::memcpy(to + i * kSize, from + sources[i] * kSize, kSize);
}

Status copy_nearest(Context& ctx, const Tensor& x, const Resize& resize, Tensor& out) {
  WICK_TRY(check_dtype(ctx, "the input", x, kReals));
  const Index width = resize.width.output;
  int32_t* columns = nullptr;
  WICK_TRY(ctx.scratch(columns, width));
  for (Index i = 0; i < width; ++i) columns[i] = static_cast<int32_t>(nearest_source(resize.width, i));
  const Index size = x.element_size();
  const auto gather = size == 1   ? gather_pixels<1>
                      : size == 2 ? gather_pixels<2>
                      : size == 4 ? gather_pixels<4>
                                  : gather_pixels<8>;
  ctx.workers.for_ranges(out.numel() / width, width, [&](Index begin, Index end, int) {
    for (Index row = begin; row < end; ++row) {
      const ResizedAxis& height = resize.height;
      const Index source = row / height.output * height.input + nearest_source(height, row % height.output);
      gather(out.data() + row * width * size, x.data() + source * resize.width.input * size, columns, width);
    }
  });
  return Status::kOk;
}

// Filters one plane at a time. T is the compute type, which is an integer only for uint8.
template <class T>
class PlaneFilter {
 public:
  Status prepare(Context& ctx, Filter filter, const Resize& resize, bool align_corners) {
    resize_ = resize;
    WICK_TRY(across_.build(ctx, filter, resize.width, align_corners));
    WICK_TRY(down_.build(ctx, filter, resize.height, align_corners));
    if constexpr (std::is_integral_v<T>) {
      across_unit_ = across_.quantize(resize.width.output);
      down_unit_ = down_.quantize(resize.height.output);
    }
    return ctx.scratch_per_worker(rows_, int64_t{resize.height.input} * resize.width.output);
  }

  void run(const T* plane, T* out, int worker) const {
    const Index width = resize_.width.output;
    T* rows = rows_[worker];
    // Taps never move backwards, so each row is filtered once, and only if some output needs it.
    Index next_row = 0;
    for (Index h = 0; h < resize_.height.output; ++h) {
      const Taps taps = down_.taps[h];
      for (next_row = std::max<Index>(next_row, taps.first); next_row < taps.first + taps.count; ++next_row) {
        const T* row = plane + next_row * resize_.width.input;
        for (Index w = 0; w < width; ++w) {
          rows[next_row * width + w] = mix(row, 1, across_.taps[w], across_.weights_of(w), across_unit_);
        }
      }
      for (Index w = 0; w < width; ++w) *out++ = mix(rows + w, width, taps, down_.weights_of(h), down_unit_);
    }
  }

 private:
  using Weight = std::conditional_t<std::is_integral_v<T>, Wide, T>;

  static T mix(const T* pixels, Index stride, Taps taps, const Weight* weights, [[maybe_unused]] Weight unit) {
    Weight sum = 0;
    for (Index i = 0; i < taps.count; ++i) sum += weights[i] * static_cast<Weight>(pixels[(taps.first + i) * stride]);
    if constexpr (std::is_integral_v<T>) {
      return std::clamp<T>(truncate_to<T>(sum / unit + 0.5), 0, 255);
    } else {
      return sum;
    }
  }

  Resize resize_;
  FilterTable<Weight> across_;
  FilterTable<Weight> down_;
  Weight across_unit_ = 1;
  Weight down_unit_ = 1;
  PerWorker<T> rows_;
};

void reserve_filtering(Needs& needs, Filter filter, const Tensor& x, Scale height, Scale width, const Tensor& out) {
  const Resize bounds = resize_between(x, out, height, width);
  const Index size = element_size(compute_type(x.dtype()));
  reserve_filter_table(needs, filter, bounds.width, size);
  reserve_filter_table(needs, filter, bounds.height, size);
  const int64_t pixels = int64_t{bounds.height.input} * bounds.width.output;
  needs.scratch_per_worker<std::byte>(std::min<int64_t>(pixels, Needs::kTooMuch) * size);
  reserve_rows(needs, 2, {&x, &out});
}

Status filter_planes(Context& ctx, Filter filter, const Tensor& x, const Resize& resize, bool align_corners,
                     Tensor& out) {
  const View planes = rows_of(x, 2);
  const View out_planes = rows_of(out, 2);
  return dispatch<kFloats | ScalarType::kUInt8>(ctx, x.dtype(), [&]<class T>() {
    PlaneFilter<T> plane_filter;
    WICK_TRY(plane_filter.prepare(ctx, filter, resize, align_corners));
    return for_each_lane(ctx, 1, {&planes}, {&out_planes}, kElementCost, [&](const LaneSet& lanes) {
      plane_filter.run(lanes.get<T>(0), lanes.get<T>(1), lanes.worker);
    });
  });
}

void prepare_nearest(Needs& needs, const Tensor&, IntList, Scale, Scale, const Tensor& out) {
  needs.scratch<int32_t>(lane_length(out, 3));
}

Status upsample_nearest(Context& ctx, const Tensor& x, IntList size, Scale height, Scale width, Tensor& out) {
  Resize resize;
  WICK_TRY(plan_resize(ctx, x, size, height, width, out, resize));
  return copy_nearest(ctx, x, resize, out);
}

void prepare_nearest_vec(Needs& needs, const Tensor& x, std::optional<IntList>, std::optional<DoubleList>,
                         const Tensor& out) {
  prepare_nearest(needs, x, {}, {}, {}, out);
}

Status upsample_nearest_vec(Context& ctx, const Tensor& x, std::optional<IntList> size,
                            std::optional<DoubleList> scales, Tensor& out) {
  Resize resize;
  WICK_TRY(plan_resize(ctx, x, size, scales, out, resize));
  return copy_nearest(ctx, x, resize, out);
}

template <Filter kFilter>
void prepare_filtered(Needs& needs, const Tensor& x, IntList, bool, Scale height, Scale width, const Tensor& out) {
  reserve_filtering(needs, kFilter, x, height, width, out);
}

template <Filter kFilter>
Status filtered(Context& ctx, const Tensor& x, IntList size, bool align_corners, Scale height, Scale width,
                Tensor& out) {
  Resize resize;
  WICK_TRY(plan_resize(ctx, x, size, height, width, out, resize));
  return filter_planes(ctx, kFilter, x, resize, align_corners, out);
}

void prepare_bilinear_vec(Needs& needs, const Tensor& x, std::optional<IntList>, bool, std::optional<DoubleList>,
                          const Tensor& out) {
  reserve_filtering(needs, Filter::kLinear, x, {}, {}, out);
}

Status upsample_bilinear_vec(Context& ctx, const Tensor& x, std::optional<IntList> size, bool align_corners,
                             std::optional<DoubleList> scales, Tensor& out) {
  Resize resize;
  WICK_TRY(plan_resize(ctx, x, size, scales, out, resize));
  return filter_planes(ctx, Filter::kLinear, x, resize, align_corners, out);
}

using enum Filter;

}  // namespace

WICK_DENSE_OP(upsample_nearest, "aten::upsample_nearest2d.out", prepare_nearest);
WICK_DENSE_OP(upsample_nearest_vec, "aten::upsample_nearest2d.vec_out", prepare_nearest_vec);
WICK_DENSE_OP(upsample_bilinear_vec, "aten::upsample_bilinear2d.vec_out", prepare_bilinear_vec);
WICK_DENSE_OP_AS(upsample_bilinear, "aten::upsample_bilinear2d.out", filtered<kLinear>, prepare_filtered<kLinear>);
WICK_DENSE_OP_AS(upsample_bilinear_aa, "aten::_upsample_bilinear2d_aa.out", filtered<kAntialiasedLinear>,
                 prepare_filtered<kAntialiasedLinear>);
WICK_DENSE_OP_AS(upsample_bicubic_aa, "aten::_upsample_bicubic2d_aa.out", filtered<kAntialiasedCubic>,
                 prepare_filtered<kAntialiasedCubic>);

}  // namespace wick::ops
