// What the elementwise operators share: the common forms of operator, and Python numbers inside their loops.
#pragma once

#include <cstring>

#include "portable_ops/support/map.h"
#include "portable_ops/support/promotion.h"
#include "runtime/operator.h"

namespace wick::ops {

// A Python number, cast to a dtype once, for a loop on that dtype's compute type T.
class Constant {
 public:
  Constant(Scalar number, ScalarType dtype);

  template <class T>
  T as() const {
    T value;
    std::memcpy(static_cast<void*>(&value), bytes_, sizeof(T));
    return value;
  }

 private:
  alignas(8) std::byte bytes_[sizeof(Complex128)] = {};
};

// Refuses a finite number that is beyond the range of `dtype`. As in PyTorch, an unsigned dtype takes negative numbers.
Status check_fits(Context& ctx, const char* role, Scalar number, ScalarType dtype);

// Whether `dtype` is a float or complex type that is computed in a wider one.
constexpr bool is_small_float(ScalarType dtype) { return kInexact.has(dtype) && compute_type(dtype) != dtype; }

// The dtype in which a product or quotient of type `common` takes its operands. PyTorch does not round a single factor
// or divisor to 16 bits first.
ScalarType scaling_type(ScalarType common, const Tensor& self, const Tensor& factor);

template <DtypeSet kAccepted, const auto& kFormula>
Status unary(Context& ctx, const Tensor& self, Tensor& out) {
  return map<kAccepted>(ctx, self.dtype(), out, kFormula, self);
}

template <DtypeSet kAccepted, const auto& kFormula>
Status binary(Context& ctx, const Tensor& self, const Tensor& other, Tensor& out) {
  return map<kAccepted>(ctx, result_type(self, other), out, kFormula, self, other);
}

// These two take integers as float32.
template <DtypeSet kAccepted, const auto& kFormula>
Status float_unary(Context& ctx, const Tensor& self, Tensor& out) {
  return map<kAccepted>(ctx, at_least_float(self.dtype()), out, kFormula, self);
}

template <DtypeSet kAccepted, const auto& kFormula>
Status float_binary(Context& ctx, const Tensor& self, const Tensor& other, Tensor& out) {
  return map<kAccepted>(ctx, at_least_float(result_type(self, other)), out, kFormula, self, other);
}

// The overloads of an operator on two tensors. `Options` are its parameters between those and the output.
template <auto kOperator, class... Options>
Status scalar_second(Context& ctx, const Tensor& self, Scalar other, Options... options, Tensor& out) {
  return kOperator(ctx, self, Number(other), options..., out);
}

template <auto kOperator>
Status scalar_first(Context& ctx, Scalar self, const Tensor& other, Tensor& out) {
  return kOperator(ctx, Number(self), other, out);
}

// `Rest` are the operator's parameters between self and the output.
template <auto kOperator, class... Rest>
Status in_place(Context& ctx, Tensor& self, Rest... rest) {
  return kOperator(ctx, self, rest..., self);
}

}  // namespace wick::ops
