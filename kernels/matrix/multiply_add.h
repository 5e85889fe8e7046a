// The plain product of two blocks that fit in the cache, under every matrix product and convolution.
#pragma once

#include "kernels/index.h"

namespace wick {

// A matrix whose rows are contiguous.
template <class T>
struct Rows {
  T* operator[](Index row) const { return data + row * stride; }

  T* data;
  Index stride;
};

struct ProductSizes {
  Index rows;
  Index columns;
  Index depth;  // The length of the sums.
};

// sums += left × right. Each call's terms are added up on their own first, which keeps long sums accurate. T is float,
// double, a std::complex of either, or int64_t, which wraps.
template <class T>
void multiply_add(ProductSizes sizes, Rows<const T> left, Rows<const T> right, Rows<T> sums);

}  // namespace wick
