#include "portable_ops/support/copy.h"

#include "portable_ops/support/promotion.h"
#include "portable_ops/support/shapes.h"

namespace wick::ops {

StridedLoop loop_over(Shape shape, std::initializer_list<const Tensor*> operands) {
  StridedLoop loop(shape);
  for (const Tensor* operand : operands) {
    loop.add(operand->data(), operand->element_size(), operand->sizes(), operand->strides().data());
  }
  return loop;
}

Status copy_into(Context& ctx, const Tensor& to, const Tensor& from) {
  WICK_TRY(check_broadcasts_to(ctx, from.sizes(), to.sizes()));
  WICK_CHECK(ctx, to.dtype() == from.dtype() || (kNumbers.has(to.dtype()) && kNumbers.has(from.dtype())),
             "cannot convert {} to {}", from.dtype(), to.dtype());
  loop_over(to.sizes(), {&to, &from}).run(ctx.workers, 1, [&](const Run& run) {
    convert(lane_of(run, 0, to), lane_of(run, 1, from), run.count);
  });
  return Status::kOk;
}

Status assign(Context& ctx, Tensor& out, const Tensor& from) {
  WICK_TRY(out.resize(from.sizes(), ctx.error));
  return copy_into(ctx, out, from);
}

Status fill(Context& ctx, const Tensor& to, Scalar value) {
  alignas(16) std::byte element[16] = {};
  const View converted(to.dtype(), element, {});
  WICK_TRY(copy_into(ctx, converted, Number(value)));
  return copy_into(ctx, to, converted);
}

}  // namespace wick::ops
