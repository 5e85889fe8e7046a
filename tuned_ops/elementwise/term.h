// The tensors and numbers of ATen as values in an elementwise program, with their dtypes and PyTorch's casts.
#pragma once

#include <initializer_list>
#include <optional>

#include "kernels/elementwise/program.h"
#include "runtime/tensor.h"
#include "runtime/value.h"

namespace wick::tuned {

using elementwise::Builder;
using elementwise::Real;

// The dtypes whose arithmetic a program can do.
inline constexpr DtypeSet kSingleFloats = ScalarType::kFloat32 | ScalarType::kFloat16 | ScalarType::kBFloat16;

struct Term {
  // How much say it has in type promotion.
  enum Standing : uint8_t { kNumber, kRankZero, kTensor };

  // These are empty for a dtype that programs cannot read.
  static std::optional<Term> load(Builder& builder, int array, const Tensor& tensor);
  static std::optional<Term> constant(Builder& builder, Scalar value, const Tensor& like);
  static Term number(Builder& builder, Scalar value);

  // Casts as Tensor.to() does. Empty if float32 cannot carry the cast exactly.
  std::optional<Term> to(ScalarType wanted) const;

  // Takes the standing of the tensor that it is the value of.
  void stand_for(const Tensor& tensor);

  // False if the program is too large.
  bool finish(elementwise::Program& program) const;

  ScalarType dtype = ScalarType::kFloat32;
  Real real;
  Real imag;  // Only of complex64.
  Standing standing = kTensor;
  bool single = false;  // It has one element.
  // It is a cast to an integer or float64, which only storing it completes. No formula can use it.
  bool unfinished = false;
};

// torch.result_type, of one to three terms.
ScalarType result_type(std::initializer_list<const Term*> terms);

}  // namespace wick::tuned
