// View operators, which the exporter turns into copies, and the *_scatter operators that write through such a view.
#include <optional>

#include "portable_ops/shape/views.h"
#include "portable_ops/support/copy.h"
#include "portable_ops/support/dense.h"
#include "portable_ops/support/promotion.h"
#include "portable_ops/support/shapes.h"
#include "runtime/operator.h"

namespace wick::ops {
namespace {

// Makes both operators of a step in views.h, whose parameters they share.
template <auto kStep>
struct Through;

template <class... Parameters, Status (*kStep)(Context&, View&, Parameters...)>
struct Through<kStep> : CopyThrough<kStep, assign> {
  static Status scatter(Context& ctx, const Tensor& self, const Tensor& src, Parameters... parameters, Tensor& out) {
    WICK_TRY(out.resize(self.sizes(), ctx.error));
    View part(out);
    WICK_TRY(kStep(ctx, part, parameters...));
    WICK_CHECK(ctx, same_shape(src.sizes(), part.sizes()), "src has shape {}, but replaces a part of shape {}",
               src.sizes(), part.sizes());
    WICK_TRY(start_from(ctx, out, self));
    return copy_into(ctx, part, src);
  }
};

Status squeeze_all(Context& /*ctx*/, View& view) {
  squeeze_view(view, ~uint32_t{0});
  return Status::kOk;
}

Status squeeze_one(Context& ctx, View& view, int64_t dim) {
  int d = 0;
  WICK_TRY(wrap_dim(ctx, dim, view.rank(), d));
  squeeze_view(view, 1U << d);
  return Status::kOk;
}

Status squeeze_some(Context& ctx, View& view, IntList dims) {
  uint32_t mask = 0;
  WICK_TRY(dim_mask(ctx, dims, view.rank(), mask));
  squeeze_view(view, mask);
  return Status::kOk;
}

Status transpose_matrix(Context& ctx, View& view) {
  WICK_CHECK(ctx, view.rank() <= 2, "the input must have at most 2 dimensions, but has shape {}", view.sizes());
  return transpose_view(ctx, view, 0, -1);
}

Status expand(Context& ctx, View& view, IntList sizes, bool /*implicit*/) { return expand_view(ctx, view, sizes); }

Status split_complex(Context& ctx, View& view) {
  WICK_TRY(check_dtype(ctx, "the complex tensor", view, kComplexes));
  WICK_TRY(unsqueeze_view(ctx, view, -1));
  View parts(to_real(view.dtype()), view.data(), view.sizes());
  for (int d = 0; d < view.rank(); ++d) parts.restride(d, view.size(d), 2 * view.stride(d));
  view = parts.restride(view.rank() - 1, 2, 1);
  return Status::kOk;
}

// `view` must be row-major.
Status reinterpret(Context& ctx, View& view, ScalarType dtype) {
  Dims shape(view.sizes());
  if (element_size(dtype) != view.element_size()) {
    const int last = view.rank() - 1;
    WICK_CHECK(ctx, last >= 0 && shape[last] * view.element_size() % element_size(dtype) == 0,
               "the rows of {} {} do not divide into elements of {}", view.dtype(), view.sizes(), dtype);
    shape[last] = shape[last] * view.element_size() / element_size(dtype);
  }
  view = View(dtype, view.data(), shape);
  return Status::kOk;
}

}  // namespace

WICK_OP_AS(as_strided_copy, "aten::as_strided_copy.out", Through<strided_view>::copy);
WICK_OP_AS(diagonal_copy, "aten::diagonal_copy.out", Through<diagonal_view>::copy);
WICK_OP_AS(expand_copy, "aten::expand_copy.out", Through<expand>::copy);
WICK_OP_AS(narrow_copy, "aten::narrow_copy.out", Through<narrow_view>::copy);
WICK_OP_AS(permute_copy, "aten::permute_copy.out", Through<permute_view>::copy);
WICK_OP_AS(select_copy, "aten::select_copy.int_out", Through<select_view>::copy);
WICK_OP_AS(slice_copy, "aten::slice_copy.Tensor_out", Through<slice_view>::copy);
WICK_OP_AS(squeeze_copy, "aten::squeeze_copy.out", Through<squeeze_all>::copy);
WICK_OP_AS(squeeze_copy_dim, "aten::squeeze_copy.dim_out", Through<squeeze_one>::copy);
WICK_OP_AS(squeeze_copy_dims, "aten::squeeze_copy.dims_out", Through<squeeze_some>::copy);
WICK_OP_AS(t_copy, "aten::t_copy.out", Through<transpose_matrix>::copy);
WICK_OP_AS(transpose_copy, "aten::transpose_copy.int_out", Through<transpose_view>::copy);
WICK_OP_AS(unfold_copy, "aten::unfold_copy.out", Through<unfold_view>::copy);
WICK_OP_AS(unsqueeze_copy, "aten::unsqueeze_copy.out", Through<unsqueeze_view>::copy);
WICK_OP_AS(view_as_real_copy, "aten::view_as_real_copy.out", Through<split_complex>::copy);
WICK_DENSE_OP_AS(view_copy, "aten::view_copy.out", Through<reshape_view>::copy);

WICK_OP_AS(diagonal_scatter, "aten::diagonal_scatter.out", Through<diagonal_view>::scatter);
WICK_OP_AS(select_scatter, "aten::select_scatter.out", Through<select_view>::scatter);
WICK_OP_AS(slice_scatter, "aten::slice_scatter.out", Through<slice_view>::scatter);

Status view_copy_dtype(Context& ctx, const Tensor& self, ScalarType dtype, Tensor& out) {
  // Without a cast, the copy does not mind that `self` may be misaligned for `dtype`.
  WICK_TRY(check_dtype(ctx, "out", out, dtype));
  return Through<reinterpret>::copy(ctx, self, dtype, out);
}
WICK_DENSE_OP(view_copy_dtype, "aten::view_copy.dtype_out");

Status view_as_complex_copy(Context& ctx, const Tensor& self, Tensor& out) {
  WICK_CHECK(ctx, self.rank() > 0 && self.sizes().back() == 2, "the last size must be 2, but the shape is {}",
             self.sizes());
  WICK_TRY(out.resize(self.sizes().first(self.rank() - 1), ctx.error));
  View parts(out);
  WICK_TRY(split_complex(ctx, parts));
  WICK_TRY(check_dtype(ctx, "the input", self, parts.dtype()));
  return copy_into(ctx, parts, self);
}
WICK_OP(view_as_complex_copy, "aten::view_as_complex_copy.out");

void prepare_as_strided_scatter(Needs& needs, const Tensor& self) { needs.scratch<std::byte>(self.nbytes()); }

// The strides describe the memory of `self`, which `out` need not lay out in the same way.
Status as_strided_scatter(Context& ctx, const Tensor& self, const Tensor& src, IntList sizes, IntList strides,
                          std::optional<int64_t> offset, Tensor& out) {
  std::byte* memory = nullptr;
  WICK_TRY(ctx.scratch(memory, self.nbytes()));
  View result(self);
  result.rebase(memory);
  View part(result);
  WICK_TRY(strided_view(ctx, part, sizes, strides, offset));
  WICK_CHECK(ctx, same_shape(src.sizes(), part.sizes()), "src has shape {}, but the sizes are {}", src.sizes(), sizes);
  WICK_TRY(copy_into(ctx, result, self));
  Context alone = ctx;  // The part's elements may coincide.
  alone.workers = {};
  WICK_TRY(copy_into(alone, part, src));
  return assign(ctx, out, result);
}
WICK_OP(as_strided_scatter, "aten::as_strided_scatter.out", prepare_as_strided_scatter);

}  // namespace wick::ops
