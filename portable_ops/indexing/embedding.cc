// Looking up the rows of an embedding table.
#include <algorithm>
#include <cmath>
#include <span>

#include "portable_ops/indexing/selection.h"
#include "portable_ops/shape/views.h"
#include "portable_ops/support/convert.h"
#include "runtime/operator.h"

namespace wick::ops {
namespace {

Status check_table(Context& ctx, const Tensor& weight) {
  WICK_CHECK(ctx, weight.rank() == 2, "the weight must have 2 dimensions, but has shape {}", weight.sizes());
  return Status::kOk;
}

using Element = std::conditional_t<kHasFloat64, Complex128, Complex64>;
using Real = RealOf<Element>;

Real norm_of(std::span<const Element> row, Real order) {
  Real total = std::isinf(order) && order < 0 ? INFINITY : 0;
  for (const Element value : row) {
    if (std::isinf(order)) {
      total = order > 0 ? std::max(total, std::abs(value)) : std::min(total, std::abs(value));
    } else if (order != 0 || value != Element{}) {
      total += std::pow(std::abs(value), order);
    }
  }
  return std::isinf(order) || order == 0 ? total : std::pow(total, 1 / order);
}

}  // namespace

// The arguments that go unread only concern gradients.
Status embedding(Context& ctx, const Tensor& weight, const Tensor& indices, int64_t /*padding_idx*/,
                 bool /*scale_grad_by_freq*/, bool /*sparse*/, Tensor& out) {
  WICK_TRY(check_table(ctx, weight));
  Selection selection;
  WICK_TRY(select_slices(ctx, weight, 0, indices, Negative::kRefused, selection));
  return read_selection(ctx, selection, out);
}
WICK_OP(embedding, "aten::embedding.out");

void prepare_embedding_renorm(Needs& needs, const Tensor& weight) {
  if (weight.rank() == 2) needs.scratch<Complex128>(weight.size(1));
}

// Shrinks the listed rows to a norm of at most `max_norm`, ahead of an embedding that has one.
Status embedding_renorm(Context& ctx, const Tensor& weight, const Tensor& indices, double max_norm, double norm_type,
                        Tensor& out) {
  WICK_TRY(check_table(ctx, weight));
  WICK_TRY(check_dtype(ctx, "the weight", weight, kFloats | kComplexes));
  WICK_TRY(check_dtype(ctx, "out", out, weight.dtype()));
  WICK_TRY(out.resize(weight.sizes(), ctx.error));
  WICK_TRY(check_indices(ctx, indices, 0, weight.size(0), Negative::kFromEnd));
  WICK_TRY(check_apart(ctx, out, indices));
  const Index width = weight.size(1);
  Element* row = nullptr;
  WICK_TRY(ctx.scratch(row, width));
  WICK_TRY(start_from(ctx, out, weight));
  for (Index i = 0, count = indices.numel(); i < count; ++i) {
    const auto index = static_cast<Index>(read<int64_t>(lane_of(indices), i));
    const Index position = index < 0 ? index + weight.size(0) : index;
    convert(row, lane_of(weight, 1, position * weight.stride(0)), width);
    const Real norm = norm_of({row, static_cast<size_t>(width)}, float_cast<Real>(norm_type));
    if (!(norm > float_cast<Real>(max_norm))) continue;
    for (Index k = 0; k < width; ++k) row[k] *= float_cast<Real>(max_norm) / (norm + Real{1e-7});
    convert(lane_of(out, 1, position * out.stride(0)), row, width);
  }
  return Status::kOk;
}
WICK_OP(embedding_renorm, "aten::embedding_renorm.out", prepare_embedding_renorm);

}  // namespace wick::ops
