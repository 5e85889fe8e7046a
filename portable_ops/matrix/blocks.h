// Tensors of any dtype and strides, seen as batches of matrices whose blocks are copied to and from scratch.
#pragma once

#include <cstddef>

#include "portable_ops/support/convert.h"
#include "runtime/tensor.h"

namespace wick::ops {

// Neighbouring dimensions of a tensor, counted through in row-major order as if they were one.
class Axis {
 public:
  static constexpr int kMaxDims = 4;

  Axis(const Tensor& tensor, int first_dim, int end_dim);

  Index size() const { return size_; }
  Index offset(Index position) const;  // In bytes, as step() is.
  Index step() const { return steps_[0]; }
  // How many elements from `position` on are step() apart.
  Index even_run(Index position) const { return count_ == 1 ? size_ - position : sizes_[0] - position % sizes_[0]; }

 private:
  int count_ = 1;
  Index size_ = 1;
  Index sizes_[kMaxDims] = {1};  // Innermost first.
  Index steps_[kMaxDims] = {0};
};

// A rectangle of one matrix in a batch, and the row-major scratch that holds it.
struct Block {
  Lane row(Index i) const { return first_row.from(i * stride); }

  Index batch;
  Index top;
  Index left;
  Index rows;
  Index columns;
  Lane first_row;
  Index stride;  // In elements.
};

class Matrices {
 public:
  // Dimensions before `row_dim` are the batch, and those from `column_dim` on are the columns.
  Matrices(const Tensor& tensor, int row_dim, int column_dim);
  explicit Matrices(const Tensor& tensor) : Matrices(tensor, tensor.rank() - 2, tensor.rank() - 1) {}

  ScalarType dtype() const { return dtype_; }
  Index count() const { return batch_.size(); }
  Index rows() const { return rows_.size(); }
  Index columns() const { return columns_.size(); }

  void load(const Block& block) const { copy(block, false); }
  void store(const Block& block) const { copy(block, true); }

 private:
  void copy(const Block& block, bool storing) const;

  ScalarType dtype_;
  const std::byte* data_;
  Axis batch_;
  Axis rows_;
  Axis columns_;
};

}  // namespace wick::ops
