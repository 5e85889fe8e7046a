// Max and average pooling, with sliding or adaptive windows, in two or three dimensions.
#include <algorithm>
#include <optional>

#include "portable_ops/nn/windows.h"
#include "portable_ops/reduce/extremes.h"
#include "portable_ops/reduce/lanes.h"
#include "portable_ops/support/arithmetic.h"
#include "portable_ops/support/dense.h"

namespace wick::ops {
namespace {

constexpr Index kElementCost = 8;

// One window of a plane, which is all the pooled dimensions of one channel.
struct Window {
  // Positions count through the plane in row-major order.
  template <class Visit>
  void for_each_position(Visit visit) const {
    for (Index d = 0; d < depth.count; ++d) {
      for (Index h = 0; h < height.count; ++h) {
        const Index row = (depth.first + d * depth.step) * sheet_size + (height.first + h * height.step) * row_size;
        for (Index w = 0; w < width.count; ++w) visit(row + width.first + w * width.step);
      }
    }
  }

  Extent depth;
  Extent height;
  Extent width;
  Index sheet_size;
  Index row_size;
};

// Gives the output at a position of its plane. The lanes are the planes of the input and the outputs.
using Pooler = FunctionRef<void(const LaneSet&, const Window&, Index position)>;

// `indices` may be null.
Status pool(Context& ctx, const Tensor& x, const Windows& windows, Tensor& out, Tensor* indices, Pooler pooler) {
  WICK_TRY(indices != nullptr ? check_values_and_indices(ctx, x, out, *indices)
                              : check_dtype(ctx, "the output", out, x.dtype()));
  WICK_TRY(resize_outputs(ctx, windows.output_shape(x), {&out, indices}, {&x}));
  const WindowAxis* axes = windows.axes;
  const auto pool_plane = [&](const LaneSet& lanes) {
    Window window{.sheet_size = axes[1].input * axes[2].input, .row_size = axes[2].input};
    Index position = 0;
    for (Index d = 0; d < axes[0].output; ++d) {
      window.depth = axes[0].extent(d);
      for (Index h = 0; h < axes[1].output; ++h) {
        window.height = axes[1].extent(h);
        for (Index w = 0; w < axes[2].output; ++w) {
          window.width = axes[2].extent(w);
          pooler(lanes, window, position++);
        }
      }
    }
  };
  const View planes = rows_of(x, windows.rank);
  const View out_planes = rows_of(out, windows.rank);
  if (indices == nullptr) return for_each_lane(ctx, 1, {&planes}, {&out_planes}, kElementCost, pool_plane);
  const View index_planes = rows_of(*indices, windows.rank);
  return for_each_lane(ctx, 1, {&planes}, {&out_planes, &index_planes}, kElementCost, pool_plane);
}

// The last NaN wins, or else the first of the largest.
Status pool_maxima(Context& ctx, const Tensor& x, const Windows& windows, Tensor& out, Tensor& indices) {
  return dispatch<kCommonReals>(ctx, x.dtype(), [&]<class T>() {
    return pool(ctx, x, windows, out, &indices, [](const LaneSet& lanes, const Window& window, Index position) {
      const T* plane = lanes.get<T>(0);
      T best = weakest<T>(Extreme::kMax);
      Index best_at = -1;
      window.for_each_position([&](Index at) {
        const bool wins = (plane[at] > best) | is_nan(plane[at]) | (best_at < 0);
        best = wins ? plane[at] : best;
        best_at = wins ? at : best_at;
      });
      lanes.get<T>(1)[position] = best;
      lanes.get<int64_t>(2)[position] = best_at;
    });
  });
}

Status pool_means(Context& ctx, const Tensor& x, const Windows& windows, bool count_padding,
                  std::optional<int64_t> divisor, Tensor& out) {
  WICK_CHECK(ctx, divisor != 0, "the divisor cannot be 0");
  return dispatch<kCommonReals>(ctx, x.dtype(), [&]<class T>() {
    return pool(ctx, x, windows, out, nullptr, [&](const LaneSet& lanes, const Window& window, Index position) {
      Total<T> sum = 0;
      window.for_each_position([&](Index at) { sum = plus<Total<T>>(sum, lanes.get<T>(0)[at]); });
      // Hostile padding can overflow any integer.
      const auto size = [&](Extent extent) {
        return static_cast<Wide>(count_padding ? extent.padded_count : extent.count);
      };
      const Wide count = size(window.depth) * size(window.height) * size(window.width);
      if constexpr (std::integral<T>) {
        const int64_t by = divisor.value_or(truncate_to<int64_t>(count));
        lanes.get<T>(1)[position] = by == -1 ? minus<T>(0, sum) : sum / by;
      } else {
        lanes.get<T>(1)[position] = static_cast<T>(sum / (divisor ? static_cast<Wide>(*divisor) : count));
      }
    });
  });
}

template <int kRank>
void prepare_max_pool(Needs& needs, const Tensor& x, IntList, IntList, IntList, IntList, bool, const Tensor& out,
                      const Tensor& indices) {
  reserve_rows(needs, kRank, {&x, &out, &indices});
}

template <int kRank>
Status max_pool(Context& ctx, const Tensor& x, IntList kernel, IntList stride, IntList padding, IntList dilation,
                bool ceil_mode, Tensor& out, Tensor& indices) {
  Windows windows;
  WICK_TRY(windows.slide(ctx, x, kRank, {kernel, stride, padding, &dilation, ceil_mode}));
  return pool_maxima(ctx, x, windows, out, indices);
}

template <int kRank>
void prepare_avg_pool(Needs& needs, const Tensor& x, IntList, IntList, IntList, bool, bool, std::optional<int64_t>,
                      const Tensor& out) {
  reserve_rows(needs, kRank, {&x, &out});
}

template <int kRank>
Status avg_pool(Context& ctx, const Tensor& x, IntList kernel, IntList stride, IntList padding, bool ceil_mode,
                bool count_padding, std::optional<int64_t> divisor, Tensor& out) {
  Windows windows;
  WICK_TRY(windows.slide(ctx, x, kRank, {kernel, stride, padding, nullptr, ceil_mode}));
  return pool_means(ctx, x, windows, count_padding, divisor, out);
}

template <int kRank>
void prepare_adaptive_max_pool(Needs& needs, const Tensor& x, IntList, const Tensor& out, const Tensor& indices) {
  reserve_rows(needs, kRank, {&x, &out, &indices});
}

template <int kRank>
Status adaptive_max_pool(Context& ctx, const Tensor& x, IntList output_size, Tensor& out, Tensor& indices) {
  Windows windows;
  WICK_TRY(windows.adapt(ctx, x, kRank, output_size));
  return pool_maxima(ctx, x, windows, out, indices);
}

template <int kRank>
void prepare_adaptive_avg_pool(Needs& needs, const Tensor& x, IntList, const Tensor& out) {
  reserve_rows(needs, kRank, {&x, &out});
}

template <int kRank>
Status adaptive_avg_pool(Context& ctx, const Tensor& x, IntList output_size, Tensor& out) {
  Windows windows;
  WICK_TRY(windows.adapt(ctx, x, kRank, output_size));
  return pool_means(ctx, x, windows, false, std::nullopt, out);
}

// -1 is the index of a window that covers only padding.
Status check_positions(Context& ctx, const Tensor& indices, Index plane_size) {
  WICK_TRY(check_dtype(ctx, "the indices", indices, kPositionDtypes));
  if (indices.numel() == 0) return Status::kOk;
  for (const Extreme extreme : {Extreme::kMin, Extreme::kMax}) {
    int64_t index = 0;
    View found(ScalarType::kInt64, &index, {});
    WICK_TRY(find_extremes(ctx, indices, {}, extreme, found));
    WICK_CHECK(ctx, index >= -1 && index < plane_size, "index {} is out of range for size {}", index, plane_size);
  }
  return Status::kOk;
}

template <int kRank>
void prepare_max_pool_backward(Needs& needs, const Tensor& gradient, const Tensor&, IntList, IntList, IntList, IntList,
                               bool, const Tensor& indices, const Tensor& out) {
  reserve_rows(needs, kRank, {&gradient, &indices, &out});
}

// Each gradient goes to the position that won its window.
[[gnu::noinline]] Status spread_gradients(Context& ctx, const Tensor& gradient, const Windows& windows,
                                          const Tensor& indices, Tensor& out) {
  const View gradients = rows_of(gradient, windows.rank);
  const View winners = rows_of(indices, windows.rank);
  const View planes = rows_of(out, windows.rank);
  return dispatch<kFloats>(ctx, out.dtype(), [&]<class T>() {
    return for_each_lane(ctx, 1, {&gradients, &winners}, {&planes}, 1, [&](const LaneSet& lanes) {
      std::fill_n(lanes.get<T>(2), planes.size(1), 0);
      for (Index i = 0; i < gradients.size(1); ++i) {
        // A hostile memory plan can lay the output over the indices, so they are checked again.
        const int64_t at = lanes.get<int64_t>(1)[i];
        if (at >= 0 && at < planes.size(1)) lanes.get<T>(2)[at] += lanes.get<T>(0)[i];
      }
    });
  });
}

template <int kRank>
Status max_pool_backward(Context& ctx, const Tensor& gradient, const Tensor& x, IntList kernel, IntList stride,
                         IntList padding, IntList dilation, bool ceil_mode, const Tensor& indices, Tensor& out) {
  Windows windows;
  WICK_TRY(windows.slide(ctx, x, kRank, {kernel, stride, padding, &dilation, ceil_mode}));
  const Dims pooled = windows.output_shape(x);
  WICK_CHECK(ctx, same_shape(gradient.sizes(), pooled) && same_shape(indices.sizes(), pooled),
             "the gradient and the indices must have shape {}, but have {} and {}", Shape(pooled), gradient.sizes(),
             indices.sizes());
  WICK_TRY(check_dtype(ctx, "the output", out, gradient.dtype()));
  WICK_TRY(resize_outputs(ctx, x.sizes(), {&out}, {&gradient, &indices}));
  Index plane_size = 1;
  for (const Index size : x.sizes().last(kRank)) plane_size *= size;
  WICK_TRY(check_positions(ctx, indices, plane_size));
  return spread_gradients(ctx, gradient, windows, indices, out);
}

}  // namespace

WICK_DENSE_OP_AS(max_pool2d, "aten::max_pool2d_with_indices.out", max_pool<2>, prepare_max_pool<2>);
WICK_DENSE_OP_AS(max_pool3d, "aten::max_pool3d_with_indices.out", max_pool<3>, prepare_max_pool<3>);
WICK_DENSE_OP_AS(avg_pool2d, "aten::avg_pool2d.out", avg_pool<2>, prepare_avg_pool<2>);
WICK_DENSE_OP_AS(avg_pool3d, "aten::avg_pool3d.out", avg_pool<3>, prepare_avg_pool<3>);
WICK_DENSE_OP_AS(adaptive_max_pool2d, "aten::adaptive_max_pool2d.out", adaptive_max_pool<2>,
                 prepare_adaptive_max_pool<2>);
WICK_DENSE_OP_AS(adaptive_max_pool3d, "aten::adaptive_max_pool3d.out", adaptive_max_pool<3>,
                 prepare_adaptive_max_pool<3>);
WICK_DENSE_OP_AS(adaptive_avg_pool2d, "aten::_adaptive_avg_pool2d.out", adaptive_avg_pool<2>,
                 prepare_adaptive_avg_pool<2>);
WICK_DENSE_OP_AS(adaptive_avg_pool3d, "aten::_adaptive_avg_pool3d.out", adaptive_avg_pool<3>,
                 prepare_adaptive_avg_pool<3>);
WICK_DENSE_OP_AS(max_pool2d_backward, "aten::max_pool2d_with_indices_backward.grad_input", max_pool_backward<2>,
                 prepare_max_pool_backward<2>);
WICK_DENSE_OP_AS(max_pool3d_backward, "aten::max_pool3d_with_indices_backward.grad_input", max_pool_backward<3>,
                 prepare_max_pool_backward<3>);

}  // namespace wick::ops
