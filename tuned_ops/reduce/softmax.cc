// Softmax and its kin.
#include "portable_ops/support/shapes.h"
#include "tuned_ops/reduce/axis.h"

namespace wick::tuned {
namespace {

using reduce::Softmax;

Status run_softmax(Context& ctx, reduce::Axis axis, Softmax kind, const Tensor& x, const Tensor& out) {
  Floats input;
  Floats result;
  WICK_TRY(input.open_input(ctx, &x));
  WICK_TRY(result.open_output(ctx, &out));
  reduce::softmax(axis, kind, input.data(), result.data(), ctx.workers);
  return result.close_output(ctx);
}

void prepare(Needs& needs, const Tensor& x) { Floats::reserve(needs, {&x, &x}); }

template <Softmax kKind>
Status softmax(Context& ctx, const Tensor& x, int64_t dim, bool half_to_float, Tensor& out) {
  int wrapped = 0;
  WICK_TRY(ops::wrap_dim(ctx, dim, x.rank(), wrapped));
  const std::optional<reduce::Axis> axis = axis_of(x, 1U << wrapped);
  if (!axis || out.dtype() != (half_to_float ? ScalarType::kFloat32 : x.dtype())) return kDeclined;
  WICK_TRY(out.resize(x.sizes(), ctx.error));
  return keeps_order(x, 0, out) ? run_softmax(ctx, *axis, kKind, x, out) : kDeclined;
}

}  // namespace

WICK_PORTABLE_RECORD(softmax);
WICK_TUNED_OP(tuned_softmax, "aten::_softmax.out", wickop_softmax, softmax<Softmax::kPlain>, prepare);
WICK_PORTABLE_RECORD(log_softmax);
WICK_TUNED_OP(tuned_log_softmax, "aten::_log_softmax.out", wickop_log_softmax, softmax<Softmax::kLog>, prepare);

}  // namespace wick::tuned
