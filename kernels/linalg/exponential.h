// The matrix exponential.
#pragma once

#include "kernels/linalg/matrix.h"

namespace wick::linalg {

// All three are square and row-major; `a` and `spare` are destroyed. An element that is not finite gives all NaNs.
template <class T>
void exponentiate(Matrix<T> a, Matrix<T> spare, Matrix<T> result);

}  // namespace wick::linalg
