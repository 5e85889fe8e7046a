// The steps of a batch of sequences, and where a tensor has the row of each sequence at each step.
#pragma once

#include <cstdint>

#include "portable_ops/support/convert.h"
#include "runtime/context.h"

namespace wick::ops {

struct Step {
  Index time;
  Index batch;      // The first so many sequences reach this step.
  Index first_row;  // In a packed tensor.
};

// Padded tensors are [time, batch, features] or [batch, time, features], and all their sequences are equally long.
// Packed ones are [rows, features], as in PyTorch's PackedSequence: step after step, and the longest sequence first.
class Steps {
 public:
  Steps() = default;
  // Of a tensor of rank 3.
  static Steps padded(const Tensor& x, bool batch_first);
  // Checks that `batch_sizes` counts so many rows, and keeps a copy of them in scratch.
  static Status packed(Context& ctx, const Tensor& batch_sizes, Index rows, Steps& steps);
  static void reserve(Needs& needs, const Tensor* batch_sizes);

  Index count() const { return count_; }
  Index batch() const { return batch_; }

  // The step at which a direction starts, and the one that follows `step` in it. Past the end the batch is 0.
  Step first(bool backward) const { return after(backward ? Step{count_, 0, rows_} : Step{-1, 0, 0}, backward); }
  Step after(const Step& step, bool backward) const {
    const Index time = backward ? step.time - 1 : step.time + 1;
    const Index batch = time < 0 || time >= count_ ? 0 : batch_sizes_ != nullptr ? batch_sizes_[time] : batch_;
    return {time, batch, backward ? step.first_row - batch : step.first_row + step.batch};
  }

  Lane row(const Tensor& tensor, const Step& step, Index sequence) const;

 private:
  const int32_t* batch_sizes_ = nullptr;
  Index count_ = 0;
  Index batch_ = 0;
  Index rows_ = 0;
  int time_dim_ = 0;
};

}  // namespace wick::ops
