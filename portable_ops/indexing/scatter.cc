// Writing or reducing into the elements or slices that a tensor of indices names along one dimension.
#include <algorithm>
#include <string_view>

#include "portable_ops/indexing/elements.h"
#include "portable_ops/indexing/selection.h"
#include "portable_ops/support/copy.h"
#include "portable_ops/support/dense.h"
#include "portable_ops/support/map.h"
#include "portable_ops/support/promotion.h"
#include "runtime/operator.h"

namespace wick::ops {
namespace {

struct Reduction {
  Combine combine;
  bool include_self = true;
  bool mean = false;
};

// Takes the names of both scatter and scatter_reduce.
Status parse_reduction(Context& ctx, std::string_view name, bool include_self, Reduction& reduction) {
  reduction = {Combine::kAdd, include_self, name == "mean"};
  if (name == "prod" || name == "multiply") {
    reduction.combine = Combine::kMultiply;
  } else if (name == "amax" || name == "max") {
    reduction.combine = Combine::kMax;
  } else if (name == "amin" || name == "min") {
    reduction.combine = Combine::kMin;
  } else {
    WICK_CHECK(ctx, name == "sum" || name == "add" || reduction.mean, "'{}' is not a reduction", name);
  }
  return Status::kOk;
}

// Integers round down, as in PyTorch.
Status divide_by_counts(Context& ctx, const Selection& selection, bool include_self, Tensor& out) {
  int64_t* memory = nullptr;
  WICK_TRY(ctx.scratch(memory, out.numel()));
  std::fill_n(memory, out.numel(), include_self ? 1 : 0);
  Selection counted = selection;
  counted.base = View(ScalarType::kInt64, memory, selection.base.sizes(), selection.base.strides().data());
  WICK_TRY(write_selection(ctx, counted, Number(1), Combine::kAdd));
  const auto divide = []<class T>(T sum, T count) -> T {
    if (count == T{}) return sum;
    if constexpr (std::integral<T>) {
      return sum / count - (sum % count < 0 ? 1 : 0);
    } else {
      return sum / static_cast<RealOf<T>>(std::real(count));
    }
  };
  const View counts(ScalarType::kInt64, memory, out.sizes(), out.strides().data());
  return map<kCommonNumbers>(ctx, compute_type(out.dtype()), out, divide, out, counts);
}

// `selection` is of `out`, which has been resized.
Status update(Context& ctx, const Tensor& self, const Selection& selection, const Tensor& values, Reduction reduction,
              Tensor& out) {
  WICK_TRY(start_update(ctx, out, self, selection, values, reduction.combine));
  if (!reduction.include_self) {
    // A maximum or minimum can start from any of its values.
    const Number neutral(reduction.combine == Combine::kMultiply ? 1 : 0);
    const bool ordered = reduction.combine == Combine::kMax || reduction.combine == Combine::kMin;
    WICK_TRY(write_selection(ctx, selection, ordered ? values : neutral, Combine::kReplace));
  }
  WICK_TRY(write_selection(ctx, selection, values, reduction.combine));
  return reduction.mean ? divide_by_counts(ctx, selection, reduction.include_self, out) : Status::kOk;
}

Status scatter_with(Context& ctx, const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src,
                    Reduction reduction, Tensor& out) {
  WICK_TRY(out.resize(self.sizes(), ctx.error));
  Selection selection;
  WICK_TRY(select_elements(ctx, out, dim, index, selection));
  View values(src);
  if (index.numel() == 0) {
    values = View(out.dtype(), nullptr, index.sizes());
  } else if (!src.is_number()) {
    // `src` may be larger than `index`, and rank 0 counts as rank 1.
    const View used = View(index).at_least_1d();
    bool fits = values.at_least_1d().rank() == used.rank();
    for (int d = 0; fits && d < used.rank(); ++d) {
      fits = used.size(d) <= values.size(d);
      values.narrow(d, 0, used.size(d));
    }
    WICK_CHECK(ctx, fits, "src of shape {} is too small for indices of shape {}", src.sizes(), index.sizes());
    if (index.rank() == 0) values.remove(0);
  }
  return update(ctx, self, selection, values, reduction, out);
}

}  // namespace

void prepare_counts(Needs& needs, const Tensor& self, int64_t /*dim*/, const Tensor& /*index*/, const Tensor& /*src*/,
                    std::string_view reduce) {
  if (reduce == "mean") needs.scratch<int64_t>(self.numel());
}

Status scatter(Context& ctx, const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src, Tensor& out) {
  return scatter_with(ctx, self, dim, index, src, {Combine::kReplace}, out);
}
WICK_OP(scatter, "aten::scatter.src_out");

Status scatter_value(Context& ctx, const Tensor& self, int64_t dim, const Tensor& index, Scalar value, Tensor& out) {
  return scatter(ctx, self, dim, index, Number(value), out);
}
WICK_OP(scatter_value, "aten::scatter.value_out");

Status scatter_add(Context& ctx, const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src, Tensor& out) {
  return scatter_with(ctx, self, dim, index, src, {Combine::kAdd}, out);
}
WICK_OP(scatter_add, "aten::scatter_add.out");

Status scatter_reduce(Context& ctx, const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src,
                      std::string_view reduce, bool include_self, Tensor& out) {
  Reduction reduction{};
  WICK_TRY(parse_reduction(ctx, reduce, include_self, reduction));
  return scatter_with(ctx, self, dim, index, src, reduction, out);
}
WICK_OP(scatter_reduce, "aten::scatter_reduce.two_out", prepare_counts);

Status scatter_combine(Context& ctx, const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src,
                       std::string_view reduce, Tensor& out) {
  WICK_CHECK(ctx, reduce == "add" || reduce == "multiply", "reduce must be 'add' or 'multiply', but is '{}'", reduce);
  return scatter_reduce(ctx, self, dim, index, src, reduce, /*include_self=*/true, out);
}
WICK_OP(scatter_combine, "aten::scatter.reduce_out");

Status scatter_combine_value(Context& ctx, const Tensor& self, int64_t dim, const Tensor& index, Scalar value,
                             std::string_view reduce, Tensor& out) {
  return scatter_combine(ctx, self, dim, index, Number(value), reduce, out);
}
WICK_OP(scatter_combine_value, "aten::scatter.value_reduce_out");

Status index_reduce(Context& ctx, const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source,
                    std::string_view reduce, bool include_self, Tensor& out) {
  Reduction reduction{};
  WICK_TRY(parse_reduction(ctx, reduce, include_self, reduction));
  WICK_TRY(out.resize(self.sizes(), ctx.error));
  Selection selection;
  WICK_TRY(select_listed_slices(ctx, out, dim, index, selection));
  View values(source);
  if (self.rank() == 0 && source.numel() == 1) values = View(source.dtype(), source.data(), {});
  WICK_CHECK(ctx, same_shape(View(values).at_least_1d().sizes(), View(selection.base).at_least_1d().sizes()),
             "source has shape {}, but the indices select {}", source.sizes(), selection.base.sizes());
  return update(ctx, self, selection, values, reduction, out);
}
WICK_OP(index_reduce, "aten::index_reduce.out", prepare_counts);

// Indexes `self` as if it were flat.
Status put(Context& ctx, const Tensor& self, const Tensor& index, const Tensor& source, bool accumulate, Tensor& out) {
  WICK_CHECK(ctx, index.numel() == source.numel(), "there are {} indices for {} values", index.numel(), source.numel());
  WICK_TRY(out.resize(self.sizes(), ctx.error));
  Selection selection;
  WICK_TRY(
      select_slices(ctx, View(out.dtype(), out.data(), Dims{out.numel()}), 0, index, Negative::kFromEnd, selection));
  const View values(source.dtype(), source.data(), index.sizes());
  return update(ctx, self, selection, values, {accumulate ? Combine::kAdd : Combine::kReplace}, out);
}
WICK_DENSE_OP(put, "aten::put.out");

}  // namespace wick::ops
