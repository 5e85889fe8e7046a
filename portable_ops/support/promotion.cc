#include "portable_ops/support/promotion.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>
#include <utility>

namespace wick::ops {
namespace {

using enum ScalarType;

enum Category { kBoolean, kInteger, kFloating, kComplex };

Category category_of(ScalarType dtype) {
  return kComplexes.has(dtype) ? kComplex : kFloats.has(dtype) ? kFloating : dtype == kBool ? kBoolean : kInteger;
}

bool is_unsigned(ScalarType dtype) { return (kUInt8 | kUInt16 | kUInt32 | kUInt64).has(dtype); }

// Joins the result of operands that count for more with that of operands that count for less.
std::optional<ScalarType> combine(std::optional<ScalarType> strong, std::optional<ScalarType> weak) {
  if (!strong) return weak;
  if (!weak || category_of(*weak) <= category_of(*strong)) return strong;
  return category_of(*strong) == kFloating ? to_complex(*strong) : *weak;
}

}  // namespace

Number::Number(Scalar scalar) : View(scalar.dtype(), element_, {}) {
  const int64_t bits = Value(scalar).integer();  // Little-endian, so a bool is in the first byte.
  std::memcpy(element_, &bits, sizeof(bits));
  mark_as_number();
}

ScalarType to_complex(ScalarType dtype) {
  return dtype == kFloat16 ? kComplex32 : dtype == kFloat64 ? kComplex128 : kFloats.has(dtype) ? kComplex64 : dtype;
}

ScalarType to_real(ScalarType dtype) {
  return dtype == kComplex32 ? kFloat16 : dtype == kComplex64 ? kFloat32 : dtype == kComplex128 ? kFloat64 : dtype;
}

ScalarType promote(ScalarType a, ScalarType b) {
  if (a == b) return a;
  if (category_of(a) < category_of(b)) std::swap(a, b);
  if (category_of(a) == kComplex) return to_complex(promote(to_real(a), to_real(b)));
  if (category_of(a) != category_of(b)) return a;

  if (element_size(a) < element_size(b)) std::swap(a, b);
  if (category_of(a) == kFloating) return element_size(a) == element_size(b) ? kFloat32 : a;
  if (is_unsigned(a) == is_unsigned(b) || (is_unsigned(b) && element_size(a) > element_size(b))) return a;
  // The signed type that holds both.
  return element_size(a) == 1 ? kInt16 : element_size(a) == 2 ? kInt32 : kInt64;
}

ScalarType result_type(std::initializer_list<const Tensor*> operands) {
  std::optional<ScalarType> dimensioned;
  std::optional<ScalarType> rank_zero;
  std::optional<ScalarType> numbers;
  for (const Tensor* operand : operands) {
    if (operand == nullptr) continue;
    auto& group = operand->rank() > 0 ? dimensioned : operand->is_number() ? numbers : rank_zero;
    const ScalarType dtype = operand->is_number() && operand->dtype() == kFloat64 ? kFloat32 : operand->dtype();
    group = promote(group.value_or(dtype), dtype);
  }
  return combine(dimensioned, combine(rank_zero, numbers)).value_or(kFloat32);
}

bool can_cast(ScalarType from, ScalarType to) {
  return from == to || (kNumbers.has(from) && kNumbers.has(to) && category_of(from) <= category_of(to));
}

}  // namespace wick::ops
