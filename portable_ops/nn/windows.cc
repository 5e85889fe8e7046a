#include "portable_ops/nn/windows.h"

#include <algorithm>
#include <limits>

namespace wick::ops {
namespace {

// As in PyTorch. It also keeps all the products below within 64 bits.
constexpr int64_t kLargestArgument = std::numeric_limits<int32_t>::max();

Status read_argument(Context& ctx, const char* name, IntList list, int axis, int rank, int least, Index& value) {
  WICK_CHECK(ctx, list.size() == 1 || list.size() == rank, "the {} must have 1 or {} numbers, but is {}", name, rank,
             list);
  const int64_t listed = list[list.size() == 1 ? 0 : axis];
  WICK_CHECK(ctx, listed >= least && listed <= kLargestArgument, "the {} cannot be {}", name, list);
  value = static_cast<Index>(listed);
  return Status::kOk;
}

Status start(Context& ctx, const Tensor& x, int pooled, Windows& windows) {
  WICK_CHECK(ctx, x.rank() == pooled + 1 || x.rank() == pooled + 2,
             "the input must have rank {} or {}, but has shape {}", pooled + 1, pooled + 2, x.sizes());
  windows.rank = pooled;
  for (int back = 1; back <= pooled; ++back) {
    const Index size = windows.axes[3 - back].input = x.size(x.rank() - back);
    WICK_CHECK(ctx, size > 0, "an input of shape {} has nothing to pool", x.sizes());
  }
  return Status::kOk;
}

// Below 1 if not even one window fits.
int64_t count_windows(const WindowAxis& axis, bool ceil_mode) {
  const int64_t reach = int64_t{axis.dilation} * (axis.kernel - 1) + 1;
  const int64_t room = axis.input + 2 * int64_t{axis.padding} - reach + (ceil_mode ? axis.stride - 1 : 0);
  if (room < 0) return 0;
  const int64_t last = room / axis.stride;
  // The last window must not start in the padding.
  return ceil_mode && last * axis.stride - axis.padding >= axis.input ? last : last + 1;
}

}  // namespace

Extent WindowAxis::extent(Index position) const {
  if (kernel == 0) {
    const auto first = static_cast<Index>(int64_t{position} * input / output);
    const auto end = static_cast<Index>(((int64_t{position} + 1) * input + output - 1) / output);
    return {first, end - first, 1, end - first};
  }
  int64_t first = int64_t{position} * stride - padding;
  const int64_t reach = first + int64_t{dilation} * (kernel - 1) + 1;
  if (first >= 0 && reach <= input) return {static_cast<Index>(first), kernel, dilation, kernel};

  const auto padded_count = static_cast<Index>(std::min(reach, int64_t{input} + padding) - first);
  if (first < 0) first += (dilation - 1 - first) / dilation * dilation;
  const int64_t count = (std::max<int64_t>(std::min<int64_t>(reach, input) - first, 0) + dilation - 1) / dilation;
  return {static_cast<Index>(first), static_cast<Index>(count), dilation, padded_count};
}

Status Windows::slide(Context& ctx, const Tensor& x, int pooled, const WindowArguments& arguments) {
  WICK_TRY(start(ctx, x, pooled, *this));
  const IntList stride = arguments.stride.empty() ? arguments.kernel : arguments.stride;
  for (int i = 0; i < rank; ++i) {
    WindowAxis& axis = axes[3 - rank + i];
    WICK_TRY(read_argument(ctx, "kernel size", arguments.kernel, i, rank, 1, axis.kernel));
    WICK_TRY(read_argument(ctx, "stride", stride, i, rank, 1, axis.stride));
    WICK_TRY(read_argument(ctx, "padding", arguments.padding, i, rank, 0, axis.padding));
    if (arguments.dilation != nullptr) {
      WICK_TRY(read_argument(ctx, "dilation", *arguments.dilation, i, rank, 1, axis.dilation));
    }
    WICK_CHECK(ctx, axis.padding <= axis.kernel / 2, "the padding {} is more than half of the kernel size {}",
               arguments.padding, arguments.kernel);
    const int64_t count = count_windows(axis, arguments.ceil_mode);
    WICK_CHECK(ctx, count >= 1 && count <= kLargestArgument, "a kernel of size {} does not fit an input of shape {}",
               arguments.kernel, x.sizes());
    axis.output = static_cast<Index>(count);
  }
  return Status::kOk;
}

Status Windows::adapt(Context& ctx, const Tensor& x, int pooled, IntList output_size) {
  WICK_TRY(start(ctx, x, pooled, *this));
  for (int i = 0; i < rank; ++i) {
    WindowAxis& axis = axes[3 - rank + i];
    axis.kernel = 0;
    WICK_TRY(read_argument(ctx, "output size", output_size, i, rank, 0, axis.output));
  }
  return Status::kOk;
}

Dims Windows::output_shape(const Tensor& x) const {
  Dims shape(x.sizes());
  for (int back = 1; back <= rank; ++back) shape[x.rank() - back] = axes[3 - back].output;
  return shape;
}

}  // namespace wick::ops
