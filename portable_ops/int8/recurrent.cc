// One layer of a GRU or an LSTM on codes. The input is [batch, steps, features], and the state is int16, [directions,
// batch, width]. The rows of a second direction follow those of the first. kernels/int8/recurrent.h has the arithmetic.
#include "kernels/int8/recurrent.h"

#include <cstring>

#include "kernels/int8/steps.h"
#include "portable_ops/int8/operands.h"
#include "portable_ops/support/dense.h"
#include "portable_ops/support/shapes.h"

namespace wick::ops::codes {
namespace {

struct Weights {
  const Tensor& codes;
  const Tensor& scalings;
};

class Sweep {
 public:
  Sweep(Context& ctx, const Tensor& x, const Tensor& hidden, Tensor& out, Tensor& last_hidden)
      : ctx_(ctx), x_(x), hidden_(hidden), out_(out), last_hidden_(last_hidden) {}

  Status read_sizes(int64_t hidden_bits) {
    WICK_TRY(narrow(ctx_, "hidden_bits", hidden_bits, 0, 15, cell_.hidden_bits));
    WICK_TRY(check_codes(ctx_, "the input", x_, 3));
    WICK_CHECK(ctx_,
               hidden_.rank() == 3 && hidden_.size(0) >= 1 && hidden_.size(0) <= 2 && hidden_.size(1) == x_.size(0),
               "the state {} does not fit the input {}", hidden_.sizes(), x_.sizes());
    cell_.inputs = x_.size(2);
    cell_.width = hidden_.size(2);
    WICK_TRY(resize_codes(ctx_, out_, Dims{x_.size(0), x_.size(1), hidden_.size(0) * cell_.width}));
    return start_state(hidden_, last_hidden_);
  }

  Status read_memory(const Tensor& memory, int64_t bits, Tensor& last_memory) {
    WICK_TRY(narrow(ctx_, "memory_bits", bits, 0, 15, cell_.memory_bits));
    last_memory_ = &last_memory;
    return start_state(memory, last_memory);
  }

  Status read_weights(Weights of_input, Weights of_hidden, int64_t input_zero_point) {
    rows_ = (last_memory_ != nullptr ? 4 : 3) * cell_.width;
    WICK_TRY(read(of_input, cell_.inputs, input_zero_point, cell_.from_input));
    return read(of_hidden, cell_.width, 0, cell_.from_hidden);
  }

  // The output is the hidden state, scaled.
  Status run(int64_t multiplier, int64_t shift, int64_t output_zero_point) {
    WICK_TRY(read_scaling(ctx_, multiplier, shift, scaling_));
    WICK_TRY(read_output(ctx_, output_zero_point, INT8_MIN, INT8_MAX, output_));
    WICK_TRY(ctx_.scratch(next_, cell_.width));
    for (Index direction = 0; direction < hidden_.size(0) && out_.numel() > 0; ++direction) {
      int8::Cell cell = cell_;
      cell.from_input.weights += direction * rows_ * cell.inputs;
      cell.from_hidden.weights += direction * rows_ * cell.width;
      cell.from_input.scalings += direction * rows_;
      cell.from_hidden.scalings += direction * rows_;
      for (Index sequence = 0; sequence < x_.size(0); ++sequence) run_sequence(cell, direction, sequence);
    }
    return Status::kOk;
  }

 private:
  Status start_state(const Tensor& first, Tensor& last) {
    WICK_TRY(check_dtype(ctx_, "the state", first, ScalarType::kInt16));
    WICK_TRY(check_dtype(ctx_, "the last state", last, ScalarType::kInt16));
    WICK_CHECK(ctx_, same_shape(first.sizes(), hidden_.sizes()), "the states {} and {} differ in shape", first.sizes(),
               hidden_.sizes());
    WICK_TRY(last.resize(first.sizes(), ctx_.error));
    if (last.numel() > 0) std::memmove(last.data(), first.data(), last.nbytes());
    return Status::kOk;
  }

  Status read(Weights weights, Index columns, int64_t zero_point, int8::Layer& layer) {
    const Index rows = hidden_.size(0) * rows_;
    WICK_TRY(check_codes(ctx_, "a weight", weights.codes, 2));
    WICK_CHECK(ctx_, weights.codes.size(0) == rows && weights.codes.size(1) == columns,
               "a weight must be [{}, {}], but is {}", rows, columns, weights.codes.sizes());
    WICK_TRY(check_apart(ctx_, "the scalings", weights.scalings, last_hidden_));
    if (last_memory_ != nullptr) WICK_TRY(check_apart(ctx_, "the scalings", weights.scalings, *last_memory_));
    return read_layer(ctx_, weights.codes, weights.scalings, rows, zero_point, out_, layer);
  }

  void run_sequence(const int8::Cell& cell, Index direction, Index sequence) {
    const Index steps = x_.size(1);
    const Index state_at = (direction * x_.size(0) + sequence) * cell.width;
    int16_t* const hidden = last_hidden_.data<int16_t>() + state_at;
    for (Index step = 0; step < steps; ++step) {
      const Index at = sequence * steps + (direction == 0 ? step : steps - 1 - step);
      const int8_t* const x = x_.data<int8_t>() + at * cell.inputs;
      if (last_memory_ == nullptr) {
        int8::gru_step(cell, x, hidden, next_);
      } else {
        int8::lstm_step(cell, x, hidden, next_, last_memory_->data<int16_t>() + state_at);
      }
      int8_t* const result = out_.data<int8_t>() + at * out_.size(2) + direction * cell.width;
      for (Index i = 0; i < cell.width; ++i) result[i] = int8::requantize(hidden[i] = next_[i], scaling_, output_);
    }
  }

  Context& ctx_;
  const Tensor& x_;
  const Tensor& hidden_;
  Tensor& out_;
  Tensor& last_hidden_;
  Tensor* last_memory_ = nullptr;  // Only an LSTM has it.
  int8::Cell cell_{};
  Index rows_ = 0;  // Of one direction.
  int8::Scaling scaling_{};
  int8::Output output_{};
  int16_t* next_ = nullptr;
};

void prepare_sweep(Needs& needs, const Tensor& /*x*/, const Tensor& hidden) {
  prepare_layer(needs);
  prepare_layer(needs);
  if (hidden.rank() == 3) needs.scratch<int16_t>(hidden.size(2));
}

Status int8_gru(Context& ctx, const Tensor& x, const Tensor& hidden, int64_t hidden_bits, const Tensor& input_weight,
                const Tensor& input_scalings, const Tensor& hidden_weight, const Tensor& hidden_scalings,
                int64_t input_zero_point, int64_t multiplier, int64_t shift, int64_t output_zero_point, Tensor& out,
                Tensor& last_hidden) {
  Sweep sweep(ctx, x, hidden, out, last_hidden);
  WICK_TRY(sweep.read_sizes(hidden_bits));
  WICK_TRY(sweep.read_weights({input_weight, input_scalings}, {hidden_weight, hidden_scalings}, input_zero_point));
  return sweep.run(multiplier, shift, output_zero_point);
}

Status int8_lstm(Context& ctx, const Tensor& x, const Tensor& hidden, int64_t hidden_bits, const Tensor& memory,
                 int64_t memory_bits, const Tensor& input_weight, const Tensor& input_scalings,
                 const Tensor& hidden_weight, const Tensor& hidden_scalings, int64_t input_zero_point,
                 int64_t multiplier, int64_t shift, int64_t output_zero_point, Tensor& out, Tensor& last_hidden,
                 Tensor& last_memory) {
  Sweep sweep(ctx, x, hidden, out, last_hidden);
  WICK_TRY(sweep.read_sizes(hidden_bits));
  WICK_TRY(sweep.read_memory(memory, memory_bits, last_memory));
  WICK_TRY(sweep.read_weights({input_weight, input_scalings}, {hidden_weight, hidden_scalings}, input_zero_point));
  return sweep.run(multiplier, shift, output_zero_point);
}

}  // namespace

WICK_DENSE_OP(int8_gru, "wick_int8::gru.out", prepare_sweep);
WICK_DENSE_OP(int8_lstm, "wick_int8::lstm.out", prepare_sweep);

}  // namespace wick::ops::codes
