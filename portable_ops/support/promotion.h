// PyTorch's type promotion, and Python numbers as operands.
#pragma once

#include <initializer_list>

#include "runtime/tensor.h"
#include "runtime/value.h"

namespace wick::ops {

// A Scalar as a rank-0 tensor, so that an operator's .Scalar overload can share the code of its .Tensor one.
class Number : public View {
 public:
  explicit Number(Scalar scalar);
  Number(const Number&) = delete;
  Number& operator=(const Number&) = delete;

 private:
  alignas(8) std::byte element_[8];
};

// torch.promote_types.
ScalarType promote(ScalarType a, ScalarType b);

// torch.result_type: rank-0 tensors and then numbers count only if they are of a higher category. Nulls are skipped.
ScalarType result_type(std::initializer_list<const Tensor*> operands);
inline ScalarType result_type(const Tensor& a, const Tensor& b) { return result_type({&a, &b}); }

// For operators such as sin and true division, where integers give float32.
constexpr ScalarType at_least_float(ScalarType dtype) { return kIntegrals.has(dtype) ? ScalarType::kFloat32 : dtype; }

// complex64 for float32 and so on, and back. Other dtypes stay as they are.
ScalarType to_complex(ScalarType dtype);
ScalarType to_real(ScalarType dtype);

// torch.can_cast: whether a result may be stored without dropping to a lower category.
bool can_cast(ScalarType from, ScalarType to);

}  // namespace wick::ops
