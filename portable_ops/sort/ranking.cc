// The operators that pick elements by their rank along a dimension: sort, topk, kthvalue, the medians and mode.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <optional>

#include "portable_ops/reduce/lanes.h"
#include "portable_ops/sort/entries.h"
#include "portable_ops/support/copy.h"
#include "portable_ops/support/dense.h"
#include "portable_ops/support/shapes.h"

namespace wick::ops {
namespace {

constexpr Index kElementCost = 32;

// Puts those of a lane's elements that it picks first among the entries.
using Picker = FunctionRef<void(Entries, Lane)>;

template <size_t kSize>
void write_picks(Entries picks, const LaneSet& lanes) {
  for (size_t i = 0; i < picks.size(); ++i) {
    std::memcpy(lanes.get<std::byte>(1) + i * kSize, lanes.get<std::byte>(0) + picks[i].index * kSize, kSize);
    lanes.get<int64_t>(2)[i] = picks[i].index;
  }
}

// The outputs have the rank of `x` and their final shape.
Status pick_from_lanes(Context& ctx, const Tensor& x, int dim, const Tensor& values, const Tensor& indices,
                       Picker pick) {
  WICK_TRY(check_dtype(ctx, "the input", x, kReals));
  WICK_TRY(check_values_and_indices(ctx, x, values, indices));
  const auto length = static_cast<size_t>(lane_length(x, dim));
  const auto picks = static_cast<size_t>(lane_length(values, dim));
  const ScalarType compute = compute_type(x.dtype());
  const Index size = element_size(compute);
  PerWorker<Entry> scratch;
  WICK_TRY(ctx.scratch_per_worker(scratch, lane_length(x, dim)));
  return for_each_lane(ctx, dim, {&x}, {&values, &indices}, kElementCost, [&](const LaneSet& lanes) {
    const Entries entries(scratch[lanes.worker], length);
    pick(entries, {compute, lanes.data[0], size});
    size == 4 ? write_picks<4>(entries.first(picks), lanes) : write_picks<8>(entries.first(picks), lanes);
  });
}

// Without `count`, picks whole lanes.
Status pick_many(Context& ctx, const Tensor& x, int64_t listed_dim, std::optional<int64_t> count, Tensor& values,
                 Tensor& indices, Picker pick) {
  int dim = 0;
  WICK_TRY(wrap_dim(ctx, listed_dim, x.rank(), dim));
  Dims shape(x.sizes());
  if (count) {
    const Index length = lane_length(x, dim);
    WICK_CHECK(ctx, *count >= 0 && *count <= length, "k is {}, but there are {} elements", *count, length);
    if (x.rank() > 0) shape[dim] = static_cast<Index>(*count);
  }
  WICK_TRY(resize_outputs(ctx, shape, {&values, &indices}, {&x}));
  return pick_from_lanes(ctx, x, dim, values, indices, pick);
}

void reserve_many(Needs& needs, const Tensor& x, int64_t dim, const Tensor& values, const Tensor& indices) {
  needs.scratch_per_worker<Entry>(lane_length(x, dim));
  reserve_lanes(needs, dim, {&x, &values, &indices});
}

Status pick_one(Context& ctx, const Tensor& x, int64_t listed_dim, bool keepdim, Tensor& values, Tensor& indices,
                FunctionRef<Entry(Entries)> pick) {
  int dim = 0;
  WICK_TRY(wrap_dim(ctx, listed_dim, x.rank(), dim));
  WICK_CHECK(ctx, lane_length(x, dim) > 0, "dimension {} of shape {} has no element to pick", dim, x.sizes());
  const bool dropped = !keepdim && x.rank() > 0;
  Dims shape(x.sizes());
  if (x.rank() > 0) shape[dim] = 1;
  WICK_TRY(resize_outputs(ctx, dropped ? shape.remove(dim) : shape, {&values, &indices}, {&x}));
  const auto with_dim = [&](const Tensor& out) { return dropped ? View(out).insert(dim) : View(out); };
  return pick_from_lanes(ctx, x, dim, with_dim(values), with_dim(indices), [&](Entries entries, Lane lane) {
    load_entries(entries, lane, false);
    entries[0] = pick(entries);
  });
}

void prepare_one(Needs& needs, const Tensor& x, int64_t dim, bool, const Tensor& values, const Tensor& indices) {
  needs.scratch_per_worker<Entry>(lane_length(x, dim));
  reserve_lanes(needs, dim, {&x});
  reserve_rows(needs, 0, {&values, &indices});
}

void prepare_sort(Needs& needs, const Tensor& x, int64_t dim, bool, const Tensor& values, const Tensor& indices) {
  reserve_many(needs, x, dim, values, indices);
}

Status sort(Context& ctx, const Tensor& x, int64_t dim, bool descending, Tensor& values, Tensor& indices) {
  return pick_many(ctx, x, dim, std::nullopt, values, indices, [&](Entries all, Lane lane) {
    load_entries(all, lane, descending);
    sort_entries(all);
  });
}

void prepare_sort_stable(Needs& needs, const Tensor& x, std::optional<bool>, int64_t dim, bool, const Tensor& values,
                         const Tensor& indices) {
  reserve_many(needs, x, dim, values, indices);
}

Status sort_stable(Context& ctx, const Tensor& x, std::optional<bool> stable, int64_t dim, bool descending,
                   Tensor& values, Tensor& indices) {
  if (!stable.value_or(false)) return sort(ctx, x, dim, descending, values, indices);
  return pick_many(ctx, x, dim, std::nullopt, values, indices, [&](Entries all, Lane lane) {
    load_entries(all, lane, descending);
    sort_stably(all);
  });
}

void prepare_topk(Needs& needs, const Tensor& x, int64_t, int64_t dim, bool, bool, const Tensor& values,
                  const Tensor& indices) {
  reserve_many(needs, x, dim, values, indices);
}

Status topk(Context& ctx, const Tensor& x, int64_t k, int64_t dim, bool largest, bool sorted, Tensor& values,
            Tensor& indices) {
  return pick_many(ctx, x, dim, k, values, indices, [&](Entries entries, Lane lane) {
    load_lowest(entries, lane, largest, static_cast<Index>(k), sorted);
  });
}

void prepare_kthvalue(Needs& needs, const Tensor& x, int64_t, int64_t dim, bool keepdim, const Tensor& values,
                      const Tensor& indices) {
  prepare_one(needs, x, dim, keepdim, values, indices);
}

Status kthvalue(Context& ctx, const Tensor& x, int64_t k, int64_t dim, bool keepdim, Tensor& values, Tensor& indices) {
  int wrapped = 0;
  WICK_TRY(wrap_dim(ctx, dim, x.rank(), wrapped));
  const Index length = lane_length(x, wrapped);
  WICK_CHECK(ctx, k >= 1 && k <= length, "k is {}, but must be from 1 to {}", k, length);
  return pick_one(ctx, x, dim, keepdim, values, indices,
                  [&](Entries entries) { return quickselect(entries, static_cast<Index>(k - 1)); });
}

// The lower of the middle elements. Unless NaNs are ignored, the first of them is the median.
Entry median_of(Entries entries, ScalarType dtype, bool ignore_nan) {
  Index numbers = std::ssize(entries);
  for (const Entry& entry : entries) {
    if (!is_nan_key(entry.key, dtype)) continue;
    if (!ignore_nan) return entry;
    --numbers;
  }
  return numbers > 0 ? select_stably(entries, (numbers - 1) / 2) : introselect(entries, (std::ssize(entries) - 1) / 2);
}

template <bool kIgnoreNan>
Status median_along_dim(Context& ctx, const Tensor& x, int64_t dim, bool keepdim, Tensor& values, Tensor& indices) {
  return pick_one(ctx, x, dim, keepdim, values, indices,
                  [&](Entries entries) { return median_of(entries, x.dtype(), kIgnoreNan); });
}

void prepare_median_of_tensor(Needs& needs, const Tensor& x) { needs.scratch<Entry>(x.numel()); }

template <bool kIgnoreNan>
Status median_of_tensor(Context& ctx, const Tensor& x, Tensor& out) {
  WICK_TRY(check_dtype(ctx, "the input", x, kReals));
  WICK_TRY(check_dtype(ctx, "the output", out, x.dtype()));
  WICK_TRY(out.resize({}, ctx.error));
  if (x.numel() == 0) return fill(ctx, out, std::nan(""));
  Entry* scratch = nullptr;
  WICK_TRY(ctx.scratch(scratch, x.numel()));
  const Entries entries(scratch, static_cast<size_t>(x.numel()));
  load_entries(entries, lane_of(x));
  convert(lane_of(out), lane_of(x).from(static_cast<Index>(median_of(entries, x.dtype(), kIgnoreNan).index)), 1);
  return Status::kOk;
}

// The smallest of the most frequent elements. No NaN equals another.
Entry mode_of(Entries entries, ScalarType dtype) {
  sort_entries(entries);
  Entry best = entries[0];
  Index longest = 1;
  for (Index i = 1, run = 1; i < std::ssize(entries) && !is_nan_key(entries[i].key, dtype); ++i) {
    run = entries[i].key == entries[i - 1].key ? run + 1 : 1;
    if (run <= longest) continue;
    longest = run;
    best = entries[i];
  }
  return best;
}

Status mode(Context& ctx, const Tensor& x, int64_t dim, bool keepdim, Tensor& values, Tensor& indices) {
  return pick_one(ctx, x, dim, keepdim, values, indices, [&](Entries entries) { return mode_of(entries, x.dtype()); });
}

}  // namespace

WICK_OP(sort, "aten::sort.values", prepare_sort);
WICK_OP(sort_stable, "aten::sort.values_stable", prepare_sort_stable);
WICK_OP(topk, "aten::topk.values", prepare_topk);
WICK_OP(kthvalue, "aten::kthvalue.values", prepare_kthvalue);
WICK_OP(mode, "aten::mode.values", prepare_one);
WICK_OP_AS(median_dim, "aten::median.dim_values", median_along_dim<false>, prepare_one);
WICK_OP_AS(nanmedian_dim, "aten::nanmedian.dim_values", median_along_dim<true>, prepare_one);
WICK_DENSE_OP_AS(median, "aten::median.out", median_of_tensor<false>, prepare_median_of_tensor);
WICK_DENSE_OP_AS(nanmedian, "aten::nanmedian.out", median_of_tensor<true>, prepare_median_of_tensor);

}  // namespace wick::ops
