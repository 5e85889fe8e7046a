// The distinct elements of a tensor, or its distinct slices along a dimension.
#include <algorithm>
#include <optional>

#include "portable_ops/reduce/lanes.h"
#include "portable_ops/sort/entries.h"
#include "portable_ops/support/copy.h"
#include "portable_ops/support/dense.h"
#include "portable_ops/support/shapes.h"

namespace wick::ops {
namespace {

// The slices of a tensor, in groups that have been equal in every position that was looked at. Splitting the groups at
// one position after the other sorts the slices as words are sorted, with the one sort that there is.
class Groups {
 public:
  static void reserve(Needs& needs, Index slices) {
    needs.scratch<Entry>(slices);
    needs.scratch<uint8_t>(slices);
  }

  // Starts with one group of all.
  Status allocate(Context& ctx, Index slices) {
    WICK_TRY(ctx.scratch(members_, slices));
    WICK_TRY(ctx.scratch(starts_, slices));
    for (Index i = 0; i < slices; ++i) members_[i].index = i;
    std::fill_n(starts_, slices, 0);
    slices_ = slices;
    count_ = std::min<Index>(slices, 1);
    return Status::kOk;
  }

  Index count() const { return count_; }

  // `elements` holds one position of every slice. Without `sorted`, only neighbours can stay together.
  void split(Lane elements, bool sorted) {
    if (count_ == slices_) return;
    for_each([&](Index, Entries group) {
      load_keys(group, elements);
      if (sorted) sort_entries(group);
      for (size_t i = 1; i < group.size(); ++i) {
        if (group[i].key == group[i - 1].key && !is_nan_key(group[i].key, elements.dtype)) continue;
        starts_[&group[i] - members_] = 1;
        ++count_;
      }
    });
  }

  void for_each(FunctionRef<void(Index number, Entries group)> visit) const {
    for (Index begin = 0, number = 0; begin < slices_; ++number) {
      const Index end = std::find(starts_ + begin + 1, starts_ + slices_, 1) - starts_;
      visit(number, {members_ + begin, members_ + end});
      begin = end;
    }
  }

 private:
  Entry* members_ = nullptr;   // Group by group.
  uint8_t* starts_ = nullptr;  // 1 where a member begins a new group.
  Index slices_ = 0;
  Index count_ = 0;
};

// Calls `visit` for each position within a slice, in row-major order, with the lanes of `a` and `b` through it.
void for_each_position(const Tensor& a, const Tensor& b, int dim, FunctionRef<void(Lane, Lane)> visit) {
  if (a.numel() == 0) return;
  const View a_slice = View(a).remove(dim);
  const View b_slice = View(b).remove(dim);
  loop_over(a_slice.sizes(), {&a_slice, &b_slice}).run_in_order([&](const Run& run) {
    for (Index i = 0; i < run.count; ++i) {
      visit({a.dtype(), &run.at<std::byte>(0, i), lane_of(a, dim).step},
            {b.dtype(), &run.at<std::byte>(1, i), lane_of(b, dim).step});
    }
  });
}

// Outputs that nobody asked for are planned in several ways, and are left as they are.
Status find_unique(Context& ctx, const Tensor& x, std::optional<int64_t> listed_dim, bool sorted, Tensor& out,
                   Tensor* inverse, Tensor* counts) {
  WICK_TRY(check_dtype(ctx, "the input", x, kReals));
  WICK_TRY(check_dtype(ctx, "the output", out, x.dtype()));
  if (inverse != nullptr) WICK_TRY(check_dtype(ctx, "the inverse", *inverse, kPositionDtypes));
  if (counts != nullptr) WICK_TRY(check_dtype(ctx, "the counts", *counts, kPositionDtypes));
  int dim = 0;
  if (listed_dim) {
    WICK_CHECK(ctx, x.rank() > 0, "a tensor of rank 0 has no slices along dimension {}", *listed_dim);
    WICK_TRY(wrap_dim(ctx, *listed_dim, x.rank(), dim));
    WICK_CHECK(ctx, x.numel() > 0 || x.size(dim) == 0, "the slices of {} along dimension {} are empty", x.sizes(), dim);
  }
  const View input = listed_dim ? View(x) : rows_of(x, 0).remove(1);

  Groups groups;
  WICK_TRY(groups.allocate(ctx, input.size(dim)));
  for_each_position(input, input, dim, [&](Lane elements, Lane) { groups.split(elements, sorted); });

  Dims shape(input.sizes());
  shape[dim] = groups.count();
  WICK_TRY(resize_outputs(ctx, shape, {&out}, {&x, inverse, counts}));
  WICK_TRY(resize_outputs(ctx, listed_dim ? x.sizes().subspan(dim, 1) : x.sizes(), {inverse}, {&x, counts}));
  WICK_TRY(resize_outputs(ctx, Dims{groups.count()}, {counts}, {&x}));
  for_each_position(out, input, dim, [&](Lane to, Lane from) {
    groups.for_each([&](Index number, Entries group) {
      convert(to.from(number), from.from(static_cast<Index>(group[0].index)), 1);
    });
  });
  groups.for_each([&](Index number, Entries group) {
    if (counts != nullptr) store<int64_t>(lane_of(*counts), number, std::ssize(group));
    if (inverse == nullptr) return;
    for (const Entry& member : group) store<int64_t>(lane_of(*inverse), static_cast<Index>(member.index), number);
  });
  return Status::kOk;
}

Tensor* if_wanted(bool wanted, Tensor& out) { return wanted ? &out : nullptr; }

void prepare_unique(Needs& needs, const Tensor& x) { Groups::reserve(needs, x.numel()); }

// PyTorch sorts on the CPU whatever `sorted` says.
Status unique(Context& ctx, const Tensor& x, bool /*sorted*/, bool return_inverse, bool return_counts, Tensor& out,
              Tensor& inverse, Tensor& counts) {
  return find_unique(ctx, x, std::nullopt, true, out, if_wanted(return_inverse, inverse),
                     if_wanted(return_counts, counts));
}

void prepare_unique_dim(Needs& needs, const Tensor& x, int64_t dim) { Groups::reserve(needs, lane_length(x, dim)); }

// Along a dimension, PyTorch also gives the inverse and the counts unasked.
Status unique_slices(Context& ctx, const Tensor& x, int64_t dim, bool sorted, bool return_inverse, bool return_counts,
                     Tensor& out, Tensor& inverse, Tensor& counts) {
  const Dims all{lane_length(x, dim)};
  return find_unique(ctx, x, dim, sorted, out, if_wanted(return_inverse || inverse.accepts(all), inverse),
                     if_wanted(return_counts || counts.accepts(all), counts));
}

Status unique_dim(Context& ctx, const Tensor& x, int64_t dim, bool /*sorted*/, bool return_inverse, bool return_counts,
                  Tensor& out, Tensor& inverse, Tensor& counts) {
  return unique_slices(ctx, x, dim, true, return_inverse, return_counts, out, inverse, counts);
}

Status unique_consecutive(Context& ctx, const Tensor& x, bool return_inverse, bool return_counts,
                          std::optional<int64_t> dim, Tensor& out, Tensor& inverse, Tensor& counts) {
  if (dim) return unique_slices(ctx, x, *dim, false, return_inverse, return_counts, out, inverse, counts);
  return find_unique(ctx, x, dim, false, out, if_wanted(return_inverse, inverse), if_wanted(return_counts, counts));
}

}  // namespace

WICK_DENSE_OP(unique, "aten::_unique2.out", prepare_unique);
WICK_OP(unique_dim, "aten::unique_dim.out", prepare_unique_dim);
WICK_DENSE_OP(unique_consecutive, "aten::unique_consecutive.out", prepare_unique);

}  // namespace wick::ops
