// Between padded sequences and PyTorch's PackedSequence. The features may have any shape.
#include "portable_ops/recurrent/steps.h"
#include "portable_ops/reduce/operands.h"
#include "portable_ops/support/copy.h"
#include "portable_ops/support/shapes.h"
#include "runtime/operator.h"

namespace wick::ops {
namespace {

View rows_at(const Tensor& padded, bool batch_first, const Step& step) {
  return View(padded).select(batch_first ? 1 : 0, step.time).narrow(0, 0, step.batch);
}

void prepare_pack(Needs& needs, const Tensor&, const Tensor& lengths) { needs.scratch<int32_t>(lengths.numel()); }

void prepare_pad(Needs& needs, const Tensor&, const Tensor& batch_sizes) { Steps::reserve(needs, &batch_sizes); }

}  // namespace

Status pack_sequences(Context& ctx, const Tensor& x, const Tensor& lengths, bool batch_first, Tensor& out,
                      Tensor& batch_sizes) {
  WICK_CHECK(ctx, x.rank() >= 2 && x.numel() > 0, "an input of shape {} has no sequences to pack", x.sizes());
  WICK_TRY(check_dtype(ctx, "the lengths", lengths, kPositionDtypes));
  WICK_TRY(check_dtype(ctx, "batch_sizes", batch_sizes, kPositionDtypes));
  WICK_TRY(check_dtype(ctx, "the result", out, x.dtype()));
  const Index time = x.size(batch_first ? 1 : 0);
  const Index batch = x.size(batch_first ? 0 : 1);
  WICK_CHECK(ctx, same_shape(lengths.sizes(), Dims{batch}), "{} sequences do not go with lengths of shape {}", batch,
             lengths.sizes());
  int32_t* ends = nullptr;
  WICK_TRY(ctx.scratch(ends, batch));
  Index rows = 0;
  for (Index i = 0; i < batch; ++i) {
    const auto length = read<int64_t>(lane_of(lengths, 0), i);
    WICK_CHECK(ctx, length >= 1 && length <= time, "a sequence has the length {}, which must be from 1 to {}", length,
               time);
    WICK_CHECK(ctx, i == 0 || length <= ends[i - 1],
               "the length {} follows {}, but they must not rise unless the model passes enforce_sorted=False", length,
               ends[i - 1]);
    ends[i] = static_cast<int32_t>(length);
    rows += ends[i];
  }
  WICK_TRY(resize_outputs(ctx, Dims{rows}.append(x.sizes().subspan(2)), {&out}, {&x, &lengths, &batch_sizes}));
  WICK_TRY(resize_outputs(ctx, Dims{ends[0]}, {&batch_sizes}, {&x, &lengths}));

  for (Step step{0, batch, 0}; step.time < ends[0]; ++step.time, step.first_row += step.batch) {
    while (ends[step.batch - 1] <= step.time) --step.batch;
    store<int64_t>(lane_of(batch_sizes, 0), step.time, step.batch);
    WICK_TRY(copy_into(ctx, View(out).narrow(0, step.first_row, step.batch), rows_at(x, batch_first, step)));
  }
  return Status::kOk;
}
WICK_OP(pack_sequences, "wick_recurrent::pack_v1.out", prepare_pack);

Status pad_sequences(Context& ctx, const Tensor& x, const Tensor& batch_sizes, int64_t batch, int64_t length,
                     bool batch_first, Scalar padding, Tensor& out, Tensor& lengths) {
  WICK_CHECK(ctx, x.rank() >= 1, "packed sequences cannot have rank 0");
  WICK_TRY(check_dtype(ctx, "the lengths", lengths, kPositionDtypes));
  WICK_TRY(check_dtype(ctx, "the result", out, x.dtype()));
  Steps steps;
  WICK_TRY(Steps::packed(ctx, batch_sizes, x.size(0), steps));
  WICK_CHECK(ctx, batch == steps.batch(), "{} sequences are packed, not {}", steps.batch(), batch);
  WICK_CHECK(ctx, length >= steps.count(), "a sequence of {} steps does not fit in a total length of {}", steps.count(),
             length);
  const Dims shape = Dims().push_back(length).insert(batch_first ? 0 : 1, steps.batch()).append(x.sizes().subspan(1));
  WICK_TRY(resize_outputs(ctx, shape, {&out}, {&x, &batch_sizes, &lengths}));
  WICK_TRY(resize_outputs(ctx, Dims{steps.batch()}, {&lengths}, {&x, &batch_sizes}));

  WICK_TRY(fill(ctx, out, padding));
  for (Step step = steps.first(false), next{}; step.batch > 0; step = next) {
    next = steps.after(step, false);
    WICK_TRY(copy_into(ctx, rows_at(out, batch_first, step), View(x).narrow(0, step.first_row, step.batch)));
    for (Index ended = next.batch; ended < step.batch; ++ended) store<int64_t>(lane_of(lengths, 0), ended, next.time);
  }
  return Status::kOk;
}
WICK_OP(pad_sequences, "wick_recurrent::pad_v1.out", prepare_pad);

}  // namespace wick::ops
