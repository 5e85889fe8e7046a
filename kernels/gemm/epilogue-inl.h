// Applies the scale, the bias, the activation and the residual to a block of a product.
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

template <Floats (*kFunction)(Floats)>
void transform(float* x, Index count) {
  for (Index i = 0; i < count; i += kLanes) store(kFunction(load(x + i, count - i)), x + i, count - i);
}

inline void activate(Activation activation, float* x, Index count) {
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
  }
}

// `c` is the whole matrix, like those of the epilogue.
inline void finish_block(const Epilogue& epilogue, const Block& block, float* c, Index c_stride) {
  static constexpr float kNoBias = -0.F;  // Adding it changes nothing, not even the sign of a zero.
  const Matrix& residual = epilogue.residual;
  const Matrix bias = epilogue.bias.data != nullptr ? epilogue.bias : Matrix{&kNoBias, 0, 0};
  for (Index row = block.first_row; row < block.first_row + block.rows; ++row) {
    float* x = c + row * c_stride + block.first_column;
    if (epilogue.bias.data != nullptr || epilogue.scale != 1) {
      scale_and_add(x, block.columns, epilogue.scale, bias.at(row, block.first_column), bias.column_stride);
    }
    activate(epilogue.activation, x, block.columns);
    if (residual.data != nullptr) {
      scale_and_add(x, block.columns, 1, residual.at(row, block.first_column), residual.column_stride);
    }
  }
}

}  // namespace wick::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
