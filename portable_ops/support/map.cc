#include "portable_ops/support/map.h"

#include <algorithm>

#include "kernels/strided.h"
#include "portable_ops/support/convert.h"
#include "portable_ops/support/copy.h"
#include "portable_ops/support/promotion.h"
#include "portable_ops/support/shapes.h"

namespace wick::ops {
namespace {

constexpr int kMaxInputs = kMaxOperands - 1;
constexpr Index kElementCost = 4;
// There is one for each operand, and they must fit firmware's stack below any operator's own frames.
constexpr Index kOperandBytes = sizeof(void*) == 8 ? kBlockBytes : kBlockBytes / 4;

// The cast to `common` comes first, because it may round or wrap.
void load(Lane block, ScalarType common, Lane from, Index count, std::byte* spare) {
  if (from.dtype != common && common != block.dtype) {
    const Lane rounded(common, spare, element_size(common));
    convert(rounded, from, count);
    from = rounded;
  }
  convert(block, from, count);
}

void map_run(const Run& run, ScalarType common, const Tensor& out, const ElementLoop& loop,
             std::span<const Tensor* const> inputs) {
  alignas(16) std::byte blocks[kMaxOperands][kOperandBytes];
  const ScalarType compute = compute_type(common);
  const Lane result(loop.result, blocks[0], element_size(loop.result));
  const Index input_size = element_size(compute);
  const Index block_length = kOperandBytes / std::max(input_size, result.step);
  const Lane to = lane_of(run, 0, out);

  const void* from[kMaxInputs];
  for (Index done = 0; done < run.count; done += block_length) {
    const Index count = std::min(run.count - done, block_length);
    for (int k = 0; k < std::ssize(inputs); ++k) {
      const Lane input = lane_of(run, k + 1, *inputs[k]).from(done);
      const bool usable = input.dtype == compute && common == compute && (input.step == input_size || count == 1);
      from[k] = usable ? input.data : blocks[k + 1];
      // A broadcast input's block stays as the first round filled it.
      if (!usable && (input.step != 0 || done == 0))
        load({compute, blocks[k + 1], input_size}, common, input, count, blocks[0]);
    }
    const bool in_place = to.dtype == result.dtype && to.step == result.step;
    loop.run(count, in_place ? to.from(done).data : result.data, from, loop.function);
    if (!in_place) convert(to.from(done), result, count);
  }
}

}  // namespace

Status run_elementwise(Context& ctx, ScalarType common, Tensor& out, const ElementLoop& loop,
                       std::initializer_list<const Tensor*> inputs) {
  const ScalarType result = loop.result == compute_type(common) ? common : loop.result;
  WICK_CHECK(ctx, can_cast(result, out.dtype()), "a {} result cannot be stored as {}", result, out.dtype());
  Dims shape;
  for (const Tensor* input : inputs) {
    WICK_TRY(check_dtype(ctx, "an operand", *input, kNumbers));
    WICK_TRY(broadcast(ctx, shape, input->sizes()));
  }
  // An output that is also an input must not change shape under it.
  for (const Tensor* input : inputs) {
    if (input == &out) WICK_TRY(check_broadcasts_to(ctx, shape, out.sizes()));
  }
  WICK_TRY(out.resize(shape, ctx.error));

  StridedLoop walk = loop_over(shape, {&out});
  for (const Tensor* input : inputs)
    walk.add(input->data(), input->element_size(), input->sizes(), input->strides().data());
  walk.run(ctx.workers, kElementCost, [&](const Run& run) { map_run(run, common, out, loop, inputs); });
  return Status::kOk;
}

}  // namespace wick::ops
