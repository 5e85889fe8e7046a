// Layer normalisation.
#include <algorithm>

#include "portable_ops/support/shapes.h"
#include "tuned_ops/reduce/axis.h"

namespace wick::tuned {
namespace {

using ops::Dims;

void prepare_layer_norm(Needs& needs, const Tensor& x, IntList /*normalized_shape*/, const Tensor* weight,
                        const Tensor* bias, double /*eps*/, const Tensor& out, const Tensor& mean, const Tensor& rstd) {
  Floats::reserve(needs, {&x, weight, bias, &out, &mean, &rstd});
}

Status layer_norm(Context& ctx, const Tensor& x, IntList normalized_shape, const Tensor* weight, const Tensor* bias,
                  double eps, Tensor& out, Tensor& mean, Tensor& rstd) {
  const Dims row(normalized_shape);
  if (row.rank() == 0 || row.rank() > x.rank() || !ops::same_shape(row, x.sizes().last(row.rank())) || x.numel() == 0) {
    return kDeclined;
  }
  const Tensor* const all[] = {&x, weight, bias, &out, &mean, &rstd};
  for (const Tensor* tensor : all) {
    if (tensor != nullptr && (!kSingleFloats.has(tensor->dtype()) || std::count(all, std::end(all), tensor) > 1)) {
      return kDeclined;
    }
  }
  for (const Tensor* parameter : {weight, bias}) {
    if (parameter != nullptr && !ops::same_shape(parameter->sizes(), row)) return kDeclined;
  }
  Dims statistics(x.sizes());
  for (int d = x.rank() - row.rank(); d < x.rank(); ++d) statistics[d] = 1;
  WICK_TRY(out.resize(x.sizes(), ctx.error));
  for (Tensor* statistic : {&mean, &rstd}) WICK_TRY(statistic->resize(statistics, ctx.error));
  for (const Tensor* tensor : all) {
    if (tensor != nullptr && !tensor->is_row_major()) return kDeclined;
  }

  constexpr int kInputs = 3;
  Floats floats[std::size(all)];
  for (int i = 0; i < kInputs; ++i) WICK_TRY(floats[i].open_input(ctx, all[i]));
  for (int i = kInputs; i < std::ssize(all); ++i) WICK_TRY(floats[i].open_output(ctx, all[i]));
  const Index length = x.numel() / mean.numel();
  reduce::normalize({.rows = mean.numel(),
                     .length = length,
                     .centered = true,
                     .divisor = static_cast<float>(length),
                     .epsilon = static_cast<float>(eps),
                     .x = floats[0].data(),
                     .weight = floats[1].data(),
                     .bias = floats[2].data(),
                     .out = floats[3].data(),
                     .means = floats[4].data(),
                     .scales = floats[5].data()},
                    ctx.workers);
  for (int i = kInputs; i < std::ssize(all); ++i) WICK_TRY(floats[i].close_output(ctx));
  return Status::kOk;
}

}  // namespace

WICK_PORTABLE_RECORD(layer_norm);
WICK_TUNED_OP(tuned_layer_norm, "aten::native_layer_norm.out", wickop_layer_norm, layer_norm, prepare_layer_norm);

}  // namespace wick::tuned
