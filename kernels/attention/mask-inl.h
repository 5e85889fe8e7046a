// Reads masks as floats, and applies them to scores.
#if defined(WICK_ATTENTION_MASK_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WICK_ATTENTION_MASK_INL_H
#undef WICK_ATTENTION_MASK_INL_H
#else
#define WICK_ATTENTION_MASK_INL_H
#endif

#include <algorithm>
#include <bit>
#include <cstring>

#include "kernels/attention/blocks.h"
#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wick::HWY_NAMESPACE {

using namespace attention_internal;

// Masks of padding are stored with a row for each query, and most blocks of a causal one are all alike.
inline bool repeats_first_row(MatrixOf<uint8_t> truths, Index rows, Index count) {
  for (Index row = 1; row < rows && truths.row_stride != 0; ++row) {
    if (truths.column_stride != 1 || std::memcmp(truths.data, truths.at(row, 0), static_cast<size_t>(count)) != 0)
      return false;
  }
  return true;
}

inline void convert_truths(const uint8_t* truths, Index step, Index count, float if_true, float* marks) {
  const hn::RebindToUnsigned<FloatTag> words;
  const hn::Rebind<uint8_t, FloatTag> bytes;
  Index i = 0;
  for (; step == 1 && i + kLanes <= count; i += kLanes) {
    const auto is_false = hn::Eq(hn::PromoteTo(words, hn::LoadU(bytes, truths + i)), hn::Zero(words));
    store(hn::IfThenElse(hn::RebindMask(FloatTag(), is_false), splat(1 - if_true), splat(if_true)), marks + i);
  }
  for (; i < count; ++i) marks[i] = truths[i * step] != 0 ? if_true : 1 - if_true;
}

// A block of queries and keys: the mask's floats, or else 1 where it marks and 0 elsewhere, which go to `spare`.
inline Matrix read_mask(const AttentionMask& mask, Index head, const Block& block, float* spare) {
  if (mask.source == Masking::kFloats) return mask.elements.of(head).from(block.first_row, block.first_column);
  if (mask.source == Masking::kWhereFuture) {
    // The rows are one line of marks at different shifts. It runs backwards, so that columns are contiguous.
    const Index count = block.rows + block.columns - 1;
    const Index marked = block.first_column + block.columns - 1 - block.first_row - mask.offset;
    std::fill(std::fill_n(spare, std::clamp<Index>(marked, 0, count), 1.F), spare + count, 0.F);
    if (block.rows > 1) return {spare + block.columns - 1, 1, -1};
    std::reverse(spare, spare + count);
    return {spare};
  }
  const MatrixOf<uint8_t> truths = mask.elements.of<uint8_t>(head).from(block.first_row, block.first_column);
  const bool one_row = repeats_first_row(truths, block.rows, block.columns);
  for (Index row = 0; row < (one_row ? 1 : block.rows); ++row) {
    convert_truths(truths.at(row, 0), truths.column_stride, block.columns, mask.source == Masking::kWhereTrue ? 1 : 0,
                   spare + row * block.columns);
  }
  return {spare, one_row ? 0 : block.columns};
}

// Each step rounds as PyTorch's does, which decides the weights of a query whose keys are all hidden.
HWY_INLINE Floats apply_mask(const Masking& mask, Floats read, Floats scores) {
  const Floats value = splat(mask.value);
  if (mask.source == Masking::kFloats) return hn::Add(scores, hn::Mul(read, value));
  return hn::IfThenElse(hn::Eq(read, splat(0)), scores, mask.replaces ? value : hn::Add(scores, value));
}

// Null unless some weights are still to be made 0.
inline const Masking* mask_after_softmax(const AttentionProblem& attention) {
  const Masking* last = attention.masks.empty() ? nullptr : &attention.masks.back();
  return last != nullptr && last->zeroes_weights && last->value != kHidden ? last : nullptr;
}

// Not finite if an element is not. The bits of magnitudes order as they do, with NaN last.
inline float largest_magnitude(Matrix matrix, Index rows, Index columns) {
  if (matrix.column_stride != 1 && matrix.row_stride == 1) return largest_magnitude(matrix.transposed(), columns, rows);
  const hn::RebindToSigned<FloatTag> words;
  auto largest = hn::Zero(words);
  const auto take = [&](Floats some) HWY_ATTR { largest = hn::Max(largest, hn::BitCast(words, hn::Abs(some))); };
  for (Index row = 0; row < rows; ++row) {
    Index i = 0;
    for (; matrix.column_stride == 1 && i + kLanes <= columns; i += kLanes) take(load(matrix.at(row, i)));
    for (; i < columns; ++i) take(splat(*matrix.at(row, i)));
  }
  return std::bit_cast<float>(hn::ReduceMax(words, largest));
}

}  // namespace wick::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
