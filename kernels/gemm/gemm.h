// Products of float32 matrices: C = clamp(activation(scale * A B + bias) + residual).
#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/function_ref.h"
#include "kernels/index.h"
#include "kernels/workers.h"

namespace wick {

// Strides count elements. They may be 0, which repeats a row or a column, and rows may overlap.
template <class T>
struct MatrixOf {
  const T* at(Index row, Index column) const { return data + row * row_stride + column * column_stride; }
  MatrixOf from(Index row, Index column) const { return {at(row, column), row_stride, column_stride}; }
  MatrixOf transposed() const { return {data, column_stride, row_stride}; }

  const T* data = nullptr;
  Index row_stride = 0;
  Index column_stride = 1;
};
using Matrix = MatrixOf<float>;

// Weights of 16 bits, which are widened as they are read. One of the strides is 1.
struct HalfMatrix {
  MatrixOf<uint16_t> bits;
  bool is_bfloat = false;
};

// Some rows and columns of a matrix.
struct Block {
  Index first_row, rows;
  Index first_column, columns;
};

enum class Activation : uint8_t {
  kNone,
  kRelu,
  kGelu,
  kGeluTanh,
  kSilu,
  kSigmoid,
  kTanh,
  kHardswish,
  kLeakyRelu,
  kLast = kLeakyRelu
};

// What happens to each part of the product while it is still in the cache. A matrix without data is left out.
struct Epilogue {
  // That of the part of C which starts there, and has every `step`th row.
  Epilogue from(Index row, Index column, Index step) const {
    Epilogue part = *this;
    for (Matrix* term : {&part.bias, &part.slopes, &part.residual}) {
      if (term->data != nullptr) *term = {term->at(row, column), term->row_stride * step, term->column_stride};
    }
    return part;
  }

  float scale = 1;
  Matrix bias;
  Activation activation = Activation::kNone;
  Matrix slopes;  // Of a leaky ReLU. The column stride is 0 or 1.
  Matrix residual;
  float low = -INFINITY, high = INFINITY;
};

// The inner loops read B as panels: panel_width() columns, row after row, the last panel padded with zeros.
// The width depends on the SIMD level.
Index panel_width();
Index packed_floats(Index depth, Index columns);
void pack_panels(Matrix b, Index depth, Index columns, float* panels);
void pack_panels(Workers workers, Matrix b, Index depth, Index columns, float* panels);

// Writes a block of B as panels of block.rows rows. The block starts at a panel's first column.
using PanelWriter = FunctionRef<void(const Block& block, float* panels)>;

// C overlaps no operand. To write C by columns, multiply the transposes.
struct Gemm {
  Index rows = 0;     // Of A and C.
  Index columns = 0;  // Of B and C.
  Index depth = 0;
  Matrix a;  // Read in place.
  // One of these four. A plain matrix is packed block by block, unless A has so few rows that it is read in place.
  Matrix b;
  HalfMatrix half_b;
  const float* packed_b = nullptr;
  const PanelWriter* generated_b = nullptr;
  float* c = nullptr;
  Index c_stride = 0;
  Epilogue epilogue;
};

// With at most this many rows a product waits for memory, not arithmetic, so packing B gains nothing.
inline constexpr Index kFewRows = 6;

// The scratch that one thread needs for any product up to these sizes: whole cache lines. With packed_b it needs none.
Index gemm_scratch_floats(Index depth, Index columns);

// On the calling thread, which may be a worker.
void gemm(const Gemm& product, float* scratch);

// Computes one block of C on the calling thread. The block starts at a panel's first column.
void gemm(const Gemm& product, const Block& block, float* scratch);

// Shares `count` products between threads. `sizes` is any one of them, and `compute` is called with blocks that cover
// the C of each.
void split_products(Workers workers, Index count, const Gemm& sizes,
                    FunctionRef<void(Index product, const Block& block, int worker)> compute);

// On all threads. `scratch` holds one thread's scratch for each of them.
void gemm(Workers workers, const Gemm& product, float* scratch);

}  // namespace wick
