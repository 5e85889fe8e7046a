// Layer normalisation, and the norms that the optimizer finds spelled out.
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
  reduce::normalize({.rows = mean.numel(),
                     .length = x.numel() / mean.numel(),
                     .centered = true,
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

// Equal bounds do not promise equal shapes, so the two may have to be broadcast.
Status add_broadcast(Context& ctx, const Tensor& a, const Tensor& b, Tensor& sum) {
  Builder builder;
  elementwise::Program program;
  const Real total = builder.load(1, moves::Format::kFloat32) + builder.load(2, moves::Format::kFloat32);
  builder.finish(moves::Format::kFloat32, total, std::nullopt, program);
  const Tensor* const inputs[] = {&a, &b};
  return evaluate(ctx, program, inputs, sum);
}

const float* floats_of(const Tensor* tensor) { return tensor != nullptr ? tensor->data<float>() : nullptr; }

// Normalises the last dimension of x + residual, which it leaves in `sum`. All tensors are row-major float32.
Status add_norm(Context& ctx, const Tensor& x, const Tensor* residual, const Tensor* weight, const Tensor* bias,
                double eps, bool centered, Tensor& sum, Tensor& out) {
  const Tensor* source = &x;
  if (residual != nullptr && !ops::same_shape(x.sizes(), residual->sizes())) {
    WICK_TRY(add_broadcast(ctx, x, *residual, sum));
    source = &sum;
    residual = nullptr;
  }
  for (Tensor* result : {&sum, &out}) WICK_TRY(result->resize(Dims(source->sizes()), ctx.error));
  const Index length = out.sizes().back();
  for (const Tensor* parameter : {weight, bias}) {
    WICK_CHECK(ctx, parameter == nullptr || parameter->numel() == length,
               "rows of {} cannot be scaled or shifted by a tensor of shape {}", length, parameter->sizes());
  }
  if (out.numel() == 0) return Status::kOk;
  reduce::normalize({.rows = out.numel() / length,
                     .length = length,
                     .centered = centered,
                     .epsilon = static_cast<float>(eps),
                     .x = floats_of(source),
                     .residual = floats_of(residual),
                     .weight = floats_of(weight),
                     .bias = floats_of(bias),
                     .sum = sum.data<float>(),
                     .out = out.data<float>()},
                    ctx.workers);
  return Status::kOk;
}

// The same where nothing else needs the sum.
Status norm(Context& ctx, const Tensor& x, const Tensor* residual, const Tensor* weight, const Tensor* bias, double eps,
            bool centered, Tensor& out) {
  return add_norm(ctx, x, residual, weight, bias, eps, centered, out, out);
}

}  // namespace

WICK_PORTABLE_RECORD(layer_norm);
WICK_TUNED_OP(tuned_layer_norm, "aten::native_layer_norm.out", wickop_layer_norm, layer_norm, prepare_layer_norm);
WICK_OP_AS(fused_norm, "wick::norm", norm);
WICK_OP_AS(fused_add_norm, "wick::add_norm", add_norm);

}  // namespace wick::tuned
