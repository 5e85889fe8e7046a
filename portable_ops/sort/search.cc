// Binary search in sorted sequences: searchsorted and bucketize.
#include <optional>
#include <string_view>

#include "portable_ops/reduce/operands.h"
#include "portable_ops/support/convert.h"
#include "portable_ops/support/dense.h"
#include "portable_ops/support/promotion.h"
#include "portable_ops/support/shapes.h"

namespace wick::ops {
namespace {

constexpr Index kSearchCost = 64;

// Elements are cast as they are visited, since casting a whole sequence would cost more than a few searches in it.
template <class T>
T read_as(ScalarType common, Lane lane, Index position) {
  if (lane.dtype == common && common == dtype_of<T>()) return *reinterpret_cast<const T*>(lane.from(position).data);
  if (lane.dtype == common) return read<T>(lane, position);
  alignas(8) std::byte element[8] = {};
  const Lane rounded(common, element, 0);
  convert(rounded, lane.from(position), 1);
  return read<T>(rounded);
}

int64_t read_position(const Tensor& sorter, Index at) { return read_as<int64_t>(sorter.dtype(), lane_of(sorter), at); }

Status check_sorter(Context& ctx, const Tensor& sorter, const Tensor& sequences) {
  WICK_TRY(check_dtype(ctx, "the sorter", sorter, kPositionDtypes));
  WICK_CHECK(ctx, same_shape(sorter.sizes(), sequences.sizes()), "the sorter has shape {}, but the sequence {}",
             sorter.sizes(), sequences.sizes());
  const Index length = sequences.sizes().back();
  for (Index i = 0, count = sorter.numel(); i < count; ++i) {
    const int64_t position = read_position(sorter, i);
    WICK_CHECK(ctx, position >= 0 && position < length, "sorter index {} is out of range for size {}", position,
               length);
  }
  return Status::kOk;
}

Status search(Context& ctx, const Tensor& sequences, const Tensor& values, bool out_int32, bool right,
              const Tensor* sorter, Tensor& out) {
  const int rank = sequences.rank();
  const auto batch_of = [&](const Tensor& tensor) { return tensor.sizes().first(rank - 1); };
  WICK_CHECK(ctx, rank == 1 || (rank > 1 && values.rank() == rank && same_shape(batch_of(sequences), batch_of(values))),
             "values of shape {} cannot be looked up in sequences of shape {}", values.sizes(), sequences.sizes());
  for (const Tensor* input : {&sequences, &values}) WICK_TRY(check_dtype(ctx, "an input", *input, kReals));
  WICK_TRY(check_dtype(ctx, "the output", out, out_int32 ? ScalarType::kInt32 : kPositionDtypes));
  if (sorter != nullptr) WICK_TRY(check_sorter(ctx, *sorter, sequences));
  WICK_TRY(resize_outputs(ctx, values.sizes(), {&out}, {&sequences, sorter}));

  const ScalarType common = result_type(sequences, values);
  const Index length = sequences.size(rank - 1);
  const Lane elements = lane_of(sequences);
  return dispatch<kCommonReals>(ctx, common, [&]<class T>() {
    ctx.workers.for_ranges(values.numel(), kSearchCost, [&](Index begin, Index end, int) {
      for (Index i = begin; i < end; ++i) {
        const T value = read_as<T>(common, lane_of(values), i);
        const Index first = rank == 1 ? 0 : i / values.size(rank - 1) * length;
        Index low = 0;
        for (Index high = length; low < high;) {
          const Index middle = low + (high - low) / 2;
          const auto at = sorter != nullptr ? static_cast<Index>(read_position(*sorter, first + middle)) : middle;
          const T element = read_as<T>(common, elements, first + at);
          // A NaN on either side moves the search to the right.
          if (right ? element > value : element >= value) {
            high = middle;
          } else {
            low = middle + 1;
          }
        }
        store<int64_t>(lane_of(out), i, low);
      }
    });
    return Status::kOk;
  });
}

Status searchsorted(Context& ctx, const Tensor& sequences, const Tensor& values, bool out_int32, bool right,
                    std::optional<std::string_view> side, const Tensor* sorter, Tensor& out) {
  WICK_CHECK(ctx, !side || side == "right" || (side == "left" && !right), "side cannot be '{}' when right is {}", *side,
             right);
  return search(ctx, sequences, values, out_int32, right || side == "right", sorter, out);
}

Status searchsorted_scalar(Context& ctx, const Tensor& sequences, Scalar value, bool out_int32, bool right,
                           std::optional<std::string_view> side, const Tensor* sorter, Tensor& out) {
  return searchsorted(ctx, sequences, Number(value), out_int32, right, side, sorter, out);
}

Status bucketize(Context& ctx, const Tensor& values, const Tensor& boundaries, bool out_int32, bool right,
                 Tensor& out) {
  WICK_CHECK(ctx, boundaries.rank() == 1, "the boundaries must be a vector, but have shape {}", boundaries.sizes());
  return search(ctx, boundaries, values, out_int32, right, nullptr, out);
}

Status bucketize_scalar(Context& ctx, Scalar value, const Tensor& boundaries, bool out_int32, bool right, Tensor& out) {
  return bucketize(ctx, Number(value), boundaries, out_int32, right, out);
}

}  // namespace

WICK_DENSE_OP(searchsorted, "aten::searchsorted.Tensor_out");
WICK_OP(searchsorted_scalar, "aten::searchsorted.Scalar_out");
WICK_DENSE_OP(bucketize, "aten::bucketize.Tensor_out");
WICK_OP(bucketize_scalar, "aten::bucketize.Scalar_out");

}  // namespace wick::ops
