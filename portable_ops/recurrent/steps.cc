#include "portable_ops/recurrent/steps.h"

#include "portable_ops/reduce/operands.h"
#include "portable_ops/support/shapes.h"

namespace wick::ops {

Steps Steps::padded(const Tensor& x, bool batch_first) {
  Steps steps;
  steps.time_dim_ = batch_first ? 1 : 0;
  steps.count_ = x.size(steps.time_dim_);
  steps.batch_ = x.size(1 - steps.time_dim_);
  return steps;
}

Status Steps::packed(Context& ctx, const Tensor& batch_sizes, Index rows, Steps& steps) {
  WICK_TRY(check_dtype(ctx, "batch_sizes", batch_sizes, kPositionDtypes));
  WICK_CHECK(ctx, batch_sizes.rank() == 1 && batch_sizes.numel() > 0,
             "batch_sizes must have a number for each of one or more steps, but has the shape {}", batch_sizes.sizes());
  int32_t* copy = nullptr;
  WICK_TRY(ctx.scratch(copy, batch_sizes.numel()));
  int64_t total = 0;
  for (Index time = 0; time < batch_sizes.size(0); ++time) {
    const auto batch = read<int64_t>(lane_of(batch_sizes, 0), time);
    const int64_t most = time > 0 ? copy[time - 1] : rows;
    WICK_CHECK(ctx, batch >= 1 && batch <= most, "batch_sizes[{}] is {}, but must be from 1 to {}", time, batch, most);
    copy[time] = static_cast<int32_t>(batch);
    total += batch;
  }
  WICK_CHECK(ctx, total == rows, "batch_sizes add up to {}, but the packed sequences have {} rows", total, rows);
  steps.batch_sizes_ = copy;
  steps.count_ = batch_sizes.size(0);
  steps.batch_ = copy[0];
  steps.rows_ = rows;
  return Status::kOk;
}

void Steps::reserve(Needs& needs, const Tensor* batch_sizes) {
  if (batch_sizes != nullptr) needs.scratch<int32_t>(batch_sizes->numel());
}

Lane Steps::row(const Tensor& tensor, const Step& step, Index sequence) const {
  if (batch_sizes_ != nullptr) return lane_of(tensor, 1, (step.first_row + sequence) * tensor.stride(0));
  return lane_of(tensor, 2, step.time * tensor.stride(time_dim_) + sequence * tensor.stride(1 - time_dim_));
}

}  // namespace wick::ops
