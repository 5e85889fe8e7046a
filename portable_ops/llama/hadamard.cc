// The fast Hadamard transform along the last dimension, with which SpinQuant rotates activations.
#include <bit>
#include <cmath>

#include "portable_ops/support/convert.h"
#include "portable_ops/support/dense.h"
#include "portable_ops/support/shapes.h"
#include "runtime/operator.h"

namespace wick::ops {
namespace {

// The one order that the operator takes besides powers of two.
constexpr int kOddOrder = 28;

// Williamson's matrix of that order: a 4 x 4 array of circulant blocks, each one of four or its negative.
constexpr bool is_negative(int row, int column) {
  constexpr int kSide = 7;
  constexpr const char* kFirstRows[] = {"+------", "++----+", "+-+--+-", "+--++--"};
  constexpr const char* kBlockSigns[] = {"++++", "-+-+", "-++-", "--++"};
  const int i = row / kSide;
  const int j = column / kSide;
  return kFirstRows[i ^ j][(column % kSide - row % kSide + kSide) % kSide] != kBlockSigns[i][j];
}

// Transforms each stretch of `order` values, and keeps its norm.
void transform_stretches(float* values, Index count, Index order) {
  for (Index half = 1; half < order; half *= 2) {
    for (Index start = 0; start < count; start += 2 * half) {
      for (Index i = start; i < start + half; ++i) {
        const float difference = values[i] - values[i + half];
        values[i] += values[i + half];
        values[i + half] = difference;
      }
    }
  }
  const float scale = 1 / std::sqrt(static_cast<float>(order));
  for (Index i = 0; i < count; ++i) values[i] *= scale;
}

// Mixes 28 stretches. The operator is defined without a normalising factor for this step.
void mix_stretches(const float* values, Index order, float* mixed) {
  for (int row = 0; row < kOddOrder; ++row, mixed += order) {
    std::fill_n(mixed, order, 0.0F);
    for (int column = 0; column < kOddOrder; ++column) {
      const float sign = is_negative(row, column) ? -1 : 1;
      for (Index i = 0; i < order; ++i) mixed[i] += sign * values[column * order + i];
    }
  }
}

Index length_of(const Tensor& x) { return x.rank() > 0 ? x.size(x.rank() - 1) : 1; }

void prepare_hadamard(Needs& needs, const Tensor& x) { needs.scratch_per_worker<float>(int64_t{2} * length_of(x)); }

}  // namespace

Status fast_hadamard_transform(Context& ctx, const Tensor& x, Tensor& out) {
  WICK_TRY(check_dtype(ctx, "the input", x, computed_as<float>()));
  WICK_TRY(check_dtype(ctx, "the result", out, x.dtype()));
  WICK_TRY(out.resize(x.sizes(), ctx.error));
  if (x.numel() == 0) return Status::kOk;
  const Index length = length_of(x);
  const Index order = length % kOddOrder == 0 ? length / kOddOrder : length;
  WICK_CHECK(ctx, std::has_single_bit(static_cast<size_t>(order)),
             "the last size of {} must be a power of two, or 28 times one", x.sizes());
  PerWorker<float> scratch;
  WICK_TRY(ctx.scratch_per_worker(scratch, int64_t{2} * length));
  ctx.workers.for_ranges(x.numel() / length, length, [&](Index begin, Index end, int worker) {
    float* const values = scratch[worker];
    float* const result = order == length ? values : values + length;
    for (Index row = begin; row < end; ++row) {
      convert(values, lane_of(x).from(row * length), length);
      transform_stretches(values, length, order);
      if (order != length) mix_stretches(values, order, result);
      convert(lane_of(out).from(row * length), result, length);
    }
  });
  return Status::kOk;
}
WICK_DENSE_OP(fast_hadamard_transform, "llama::fast_hadamard_transform.out", prepare_hadamard);

}  // namespace wick::ops
