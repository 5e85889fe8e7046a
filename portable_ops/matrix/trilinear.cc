// The sum of a broadcast product of three tensors, which is how nn.Bilinear is exported.
#include <algorithm>

#include "portable_ops/matrix/product.h"
#include "portable_ops/support/arithmetic.h"
#include "portable_ops/support/copy.h"
#include "portable_ops/support/shapes.h"
#include "runtime/operator.h"

namespace wick::ops {
namespace {

void prepare_trilinear(Needs& needs, const Tensor& a, const Tensor& b, const Tensor& c, IntList, IntList, IntList,
                       IntList, int64_t, const Tensor& out) {
  for (const Tensor* tensor : {&a, &b, &c, &out}) {
    needs.scratch<std::byte>(int64_t{tensor->numel()} * element_size(compute_type(a.dtype())));
  }
}

// Makes `view` a row-major tensor in scratch with the sizes of `tensor`, its compute type, and new dimensions of
// size 1.
Status make_unsqueezed(Context& ctx, const Tensor& tensor, uint32_t new_dims, int rank, View& view) {
  const ScalarType dtype = compute_type(tensor.dtype());
  std::byte* data = nullptr;
  WICK_TRY(ctx.scratch(data, int64_t{tensor.numel()} * element_size(dtype)));
  view = View(dtype, data, tensor.sizes());
  for (int d = 0; d < rank; ++d) {
    if ((new_dims >> d & 1) != 0) view.insert(d);
  }
  return Status::kOk;
}

Status load_factor(Context& ctx, const Tensor& factor, IntList expand, int rank, View& view, Dims& shape) {
  uint32_t new_dims = 0;
  WICK_TRY(dim_mask(ctx, expand, rank, new_dims));
  WICK_CHECK(ctx, factor.rank() + expand.size() == rank, "{} with the new dimensions {} does not have rank {}",
             factor.sizes(), expand, rank);
  WICK_TRY(make_unsqueezed(ctx, factor, new_dims, rank, view));
  WICK_TRY(copy_into(ctx, View(view.dtype(), view.data(), factor.sizes()), factor));
  return broadcast(ctx, shape, view.sizes());
}

template <class T>
void add_products(const Run& run) {
  const auto term = [&](Index i) { return times(times(run.at<T>(1, i), run.at<T>(2, i)), run.at<T>(3, i)); };
  if (run.step[0] != 0) {
    for (Index i = 0; i < run.count; ++i) run.at<T>(0, i) = plus(run.at<T>(0, i), term(i));
    return;
  }
  T sum{};
  for (Index i = 0; i < run.count; ++i) sum = plus(sum, term(i));
  run.at<T>(0, 0) = plus(run.at<T>(0, 0), sum);
}

}  // namespace

Status trilinear(Context& ctx, const Tensor& a, const Tensor& b, const Tensor& c, IntList expand_a, IntList expand_b,
                 IntList expand_c, IntList summed, int64_t /*unroll_dim*/, Tensor& out) {
  WICK_TRY(check_same_dtype(ctx, {&a, &b, &c, &out}));
  const Index full_rank = a.rank() + expand_a.size();
  WICK_CHECK(ctx, full_rank >= 1 && full_rank <= kMaxRank, "the product cannot have rank {}", full_rank);
  const int rank = static_cast<int>(full_rank);
  View factors[3];
  Dims shape;
  WICK_TRY(load_factor(ctx, a, expand_a, rank, factors[0], shape));
  WICK_TRY(load_factor(ctx, b, expand_b, rank, factors[1], shape));
  WICK_TRY(load_factor(ctx, c, expand_c, rank, factors[2], shape));

  uint32_t summed_dims = 0;
  WICK_TRY(dim_mask(ctx, summed, rank, summed_dims));
  Dims kept;
  for (int d = 0; d < rank; ++d) {
    if ((summed_dims >> d & 1) == 0) kept.push_back(shape[d]);
  }
  WICK_TRY(out.resize(kept, ctx.error));
  View sums;
  WICK_TRY(make_unsqueezed(ctx, out, summed_dims, rank, sums));
  WICK_TRY(fill(ctx, sums, 0));
  WICK_TRY(dispatch<kProductDtypes>(ctx, a.dtype(), [&]<class T>() {
    loop_over(shape, {&sums, &factors[0], &factors[1], &factors[2]}).run_in_order([](const Run& run) {
      add_products<T>(run);
    });
    return Status::kOk;
  }));
  return copy_into(ctx, out, View(sums.dtype(), sums.data(), kept));
}
WICK_OP(trilinear, "aten::_trilinear.out", prepare_trilinear);

}  // namespace wick::ops
