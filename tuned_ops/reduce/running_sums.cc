// cumsum of float32 along a dimension that is not the last: neighbouring lines go together, in the order of memory.
#include <algorithm>

#include "portable_ops/support/shapes.h"
#include "tuned_ops/support/fallback.h"

namespace wick::tuned {
namespace {

constexpr Index kMostLines = 256;

Status cumsum(Context& ctx, const Tensor& x, int64_t listed_dim, std::optional<ScalarType> dtype, Tensor& out) {
  int dim = 0;
  WICK_TRY(ops::wrap_dim(ctx, listed_dim, x.rank(), dim));
  if (x.dtype() != ScalarType::kFloat32 || out.dtype() != x.dtype() || dtype.value_or(x.dtype()) != x.dtype() ||
      x.rank() < 2 || x.numel() == 0 || !x.is_row_major() || x.size(dim) == 1 || x.stride(dim) == 1) {
    return kDeclined;
  }
  WICK_TRY(out.resize(x.sizes(), ctx.error));
  if (!out.is_row_major()) return kDeclined;
  const Index length = x.size(dim);
  const Index inner = x.stride(dim);
  const Index parts = divide_up(inner, kMostLines);
  const auto add_up = [&](Index begin, Index end, int) {
    for (Index task = begin; task < end; ++task) {
      const Index first = task % parts * kMostLines;
      const Index lines = std::min(kMostLines, inner - first);
      const float* from = x.data<float>() + task / parts * length * inner + first;
      float* to = out.data<float>() + (from - x.data<float>());
      double totals[kMostLines];  // As in PyTorch.
      std::fill_n(totals, lines, 0.0);
      for (Index step = 0; step < length; ++step, from += inner, to += inner) {
        for (Index i = 0; i < lines; ++i) to[i] = static_cast<float>(totals[i] += from[i]);
      }
    }
  };
  ctx.workers.for_ranges(x.numel() / (length * inner) * parts, length * std::min(inner, kMostLines), add_up);
  return Status::kOk;
}

}  // namespace

WICK_PORTABLE_RECORD(cumsum);
WICK_TUNED_OP(tuned_cumsum, "aten::cumsum.out", wickop_cumsum, cumsum);

}  // namespace wick::tuned
