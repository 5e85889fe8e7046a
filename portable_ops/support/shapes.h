// Building and checking shapes.
#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>

#include "runtime/context.h"
#include "runtime/tensor.h"
#include "runtime/value.h"

namespace wick::ops {

// A shape on the stack. Growing it too far leaves it one past kMaxRank, which no resize() accepts; so resize the output
// before making a View from it.
class Dims {
 public:
  Dims() = default;
  Dims(std::initializer_list<Index> sizes) { append({sizes.begin(), sizes.size()}); }
  explicit Dims(Shape sizes) { append(sizes); }
  explicit Dims(IntList sizes);

  operator Shape() const { return {sizes_, static_cast<size_t>(rank_)}; }
  int rank() const { return rank_; }
  Index& operator[](int dim) { return sizes_[dim]; }
  Index operator[](int dim) const { return sizes_[dim]; }
  const Index* begin() const { return sizes_; }
  const Index* end() const { return sizes_ + rank_; }

  // A size that does not fit an Index becomes the nearest one that does.
  Dims& push_back(int64_t size);
  Dims& append(Shape sizes);
  Dims& insert(int dim, Index size);
  Dims& remove(int dim);

 private:
  int rank_ = 0;
  Index sizes_[kMaxRank + 1];
};

inline void write(Diagnostic& diagnostic, const Dims& dims) { wick::write(diagnostic, Shape(dims)); }

inline bool same_shape(Shape a, Shape b) { return std::equal(a.begin(), a.end(), b.begin(), b.end()); }

// Counts a negative dimension from the end. As in PyTorch, rank 0 has the dimensions 0 and -1.
Status wrap_dim(Context& ctx, int64_t dim, int rank, int& wrapped);

// Bit d is set for each listed dimension, none of which may occur twice. An empty list gives no bits.
Status dim_mask(Context& ctx, IntList dims, int rank, uint32_t& mask);

// Widens `shape` so that `sizes` broadcasts to it.
Status broadcast(Context& ctx, Dims& shape, Shape sizes);
Status check_broadcasts_to(Context& ctx, Shape sizes, Shape shape);

Status check_dtype(Context& ctx, const char* role, const Tensor& tensor, DtypeSet accepted);

}  // namespace wick::ops
