// Applies an Epilogue to a block of a product.
#if defined(WICK_GEMM_EPILOGUE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WICK_GEMM_EPILOGUE_INL_H
#undef WICK_GEMM_EPILOGUE_INL_H
#else
#define WICK_GEMM_EPILOGUE_INL_H
#endif

#include <algorithm>

#include "kernels/gemm/tiles.h"
#include "kernels/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wick::HWY_NAMESPACE {

// x = x * scale + addend, where the addend's elements are `step` apart.
inline void scale_and_add(float* x, Index count, float scale, const float* addend, Index step) {
  Index i = 0;
  if (step == 1) {
    for (; i + kLanes <= count; i += kLanes) store(hn::MulAdd(load(x + i), splat(scale), load(addend + i)), x + i);
  } else if (step == 0) {
    const Floats same = splat(*addend);
    for (; i + kLanes <= count; i += kLanes) store(hn::MulAdd(load(x + i), splat(scale), same), x + i);
  }
  for (; i < count; ++i) x[i] = x[i] * scale + addend[i * step];
}

HWY_INLINE Floats vector_relu(Floats x) { return at_least(x, splat(0)); }

HWY_INLINE Floats vector_hardswish(Floats x) {
  return hn::Mul(x, hn::Mul(at_most(at_least(hn::Add(x, splat(3)), splat(0)), splat(6)), splat(1.F / 6)));
}

// `function` also gets the place of its vector, and how many floats are left.
template <class Function>
HWY_INLINE void transform(float* x, Index count, Function function) {
  Index i = 0;
  for (; i + kLanes <= count; i += kLanes) store(function(load(x + i), i, kLanes), x + i);
  if (i < count) store(function(load(x + i, count - i), i, count - i), x + i, count - i);
}

template <Floats (*kFunction)(Floats)>
WICK_INTERLEAVED HWY_NOINLINE void transform(float* x, Index count) {
  constexpr int kAtOnce = 4;
  for (; count >= kAtOnce * kLanes; count -= kAtOnce * kLanes, x += kAtOnce * kLanes) {
    Floats results[kAtOnce];
    WICK_UNROLLED for (int i = 0; i < kAtOnce; ++i) results[i] = kFunction(load(x + i * kLanes));
    WICK_UNROLLED for (int i = 0; i < kAtOnce; ++i) store(results[i], x + i * kLanes);
  }
  transform(x, count, [](Floats values, Index, Index) HWY_ATTR { return kFunction(values); });
}

inline void leak(float* x, Index count, const Matrix& slopes) {
  const auto leaked = [](Floats values, Floats slope)
                          HWY_ATTR { return hn::IfThenElse(hn::Gt(values, splat(0)), values, hn::Mul(values, slope)); };
  const float* each = slopes.data;
  if (slopes.column_stride != 0) {
    transform(x, count,
              [&](Floats values, Index i, Index left) HWY_ATTR { return leaked(values, load(each + i, left)); });
  } else {
    const Floats same = splat(*each);
    transform(x, count, [&](Floats values, Index, Index) HWY_ATTR { return leaked(values, same); });
  }
}

inline void activate(Activation activation, const Matrix& slopes, float* x, Index count) {
  switch (activation) {
    case Activation::kNone:
      return;
    case Activation::kRelu:
      return transform<vector_relu>(x, count);
    case Activation::kGelu:
      return transform<vector_gelu>(x, count);
    case Activation::kGeluTanh:
      return transform<vector_gelu_tanh>(x, count);
    case Activation::kSilu:
      return transform<vector_silu>(x, count);
    case Activation::kSigmoid:
      return transform<vector_sigmoid>(x, count);
    case Activation::kTanh:
      return transform<vector_tanh>(x, count);
    case Activation::kHardswish:
      return transform<vector_hardswish>(x, count);
    case Activation::kLeakyRelu:
      return leak(x, count, slopes);
  }
}

// Whether the rows of a term can be taken for one long row.
inline bool joins_rows(const Matrix& term, Index columns) {
  return term.data == nullptr || term.row_stride == columns * term.column_stride;
}

// `c` is the whole matrix, like those of the epilogue.
inline void finish_block(const Epilogue& epilogue, const Block& block, float* c, Index c_stride) {
  static constexpr float kNoBias = -0.F;  // Adding it changes nothing, not even the sign of a zero.
  const Matrix& residual = epilogue.residual;
  const Matrix bias = epilogue.bias.data != nullptr ? epilogue.bias : Matrix{&kNoBias, 0, 0};
  const Matrix slopes = epilogue.activation == Activation::kLeakyRelu ? epilogue.slopes : Matrix{&kNoBias, 0, 0};
  const bool is_one_row = c_stride == block.columns && joins_rows(bias, c_stride) && joins_rows(slopes, c_stride) &&
                          joins_rows(residual, c_stride);
  const Index rows = is_one_row ? std::min<Index>(block.rows, 1) : block.rows;
  const Index count = is_one_row ? block.rows * block.columns : block.columns;
  for (Index row = block.first_row; row < block.first_row + rows; ++row) {
    float* x = c + row * c_stride + block.first_column;
    if (epilogue.bias.data != nullptr || epilogue.scale != 1)
      scale_and_add(x, count, epilogue.scale, bias.at(row, block.first_column), bias.column_stride);
    activate(epilogue.activation, slopes.from(row, block.first_column), x, count);
    if (residual.data != nullptr)
      scale_and_add(x, count, 1, residual.at(row, block.first_column), residual.column_stride);
    if (epilogue.low == -INFINITY && epilogue.high == INFINITY) continue;
    const Floats low = splat(epilogue.low);
    const Floats high = splat(epilogue.high);
    transform(x, count, [&](Floats values, Index, Index) HWY_ATTR { return at_most(at_least(values, low), high); });
  }
}

}  // namespace wick::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
