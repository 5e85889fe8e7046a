// From a dtype to a C++ type. Never nest two of these: arithmetic is written for the six compute types only, and other
// dtypes reach them through convert.h.
#pragma once

#include <complex>
#include <cstdint>
#include <type_traits>

#include "runtime/context.h"
#include "runtime/scalar_type.h"

namespace wick::ops {

using Complex64 = std::complex<float>;
using Complex128 = std::complex<double>;

template <class T>
concept ComplexNumber = std::is_same_v<T, Complex64> || std::is_same_v<T, Complex128>;

// The type of a complex number's parts, or T itself.
template <class T>
using RealOf = std::conditional_t<std::is_same_v<T, Complex64>, float,
                                  std::conditional_t<std::is_same_v<T, Complex128>, double, T>>;

template <class T>
constexpr ScalarType dtype_of() {
  using enum ScalarType;
  if (std::is_same_v<T, bool>) return kBool;
  if (std::is_same_v<T, float>) return kFloat32;
  if (std::is_same_v<T, double>) return kFloat64;
  if (ComplexNumber<T>) return sizeof(T) == 8 ? kComplex64 : kComplex128;
  if (std::is_signed_v<T>) return sizeof(T) == 1 ? kInt8 : sizeof(T) == 2 ? kInt16 : sizeof(T) == 4 ? kInt32 : kInt64;
  return sizeof(T) == 1 ? kUInt8 : sizeof(T) == 2 ? kUInt16 : sizeof(T) == 4 ? kUInt32 : kUInt64;
}

// The dtypes that are computed as T. It holds each of their values exactly.
template <class T>
constexpr DtypeSet computed_as() {
  if (std::is_same_v<T, int64_t>) return kIntegrals - ScalarType::kUInt64;
  if (std::is_same_v<T, float>) return kFloats - ScalarType::kFloat64;
  if (std::is_same_v<T, Complex64>) return kComplexes - ScalarType::kComplex128;
  return dtype_of<T>();
}

constexpr ScalarType compute_type(ScalarType dtype) {
  if (computed_as<int64_t>().has(dtype)) return ScalarType::kInt64;
  if (computed_as<float>().has(dtype)) return ScalarType::kFloat32;
  return dtype == ScalarType::kComplex32 ? ScalarType::kComplex64 : dtype;
}

Status refuse_dtype(Context& ctx, ScalarType dtype);

// Calls `body.template operator()<T>()` with the compute type of `dtype`, if that is in kAccepted. Only the types that
// kAccepted and the build's dtype mask need are compiled.
template <DtypeSet kAccepted, class Body>
Status dispatch(Context& ctx, ScalarType dtype, const Body& body) {
  Status status = Status::kOk;
  const auto as = [&]<class T>(std::type_identity<T>) {
    constexpr DtypeSet kServed = kAccepted & kBuiltDtypes & computed_as<T>();
    if constexpr (!kServed.empty()) {
      if (kServed.has(dtype)) status = body.template operator()<T>();
    }
    return kServed.has(dtype);
  };
  const bool served = as(std::type_identity<float>()) || as(std::type_identity<int64_t>()) ||
                      as(std::type_identity<double>()) || as(std::type_identity<Complex64>()) ||
                      as(std::type_identity<Complex128>()) || as(std::type_identity<uint64_t>());
  return served ? status : refuse_dtype(ctx, dtype);
}

// Most of PyTorch's arithmetic has no kernel for uint64, and leaving it out saves a loop.
inline constexpr DtypeSet kCommonIntegrals = kIntegrals - ScalarType::kUInt64;
inline constexpr DtypeSet kCommonReals = kReals - ScalarType::kUInt64;
inline constexpr DtypeSet kCommonNumbers = kNumbers - ScalarType::kUInt64;
inline constexpr DtypeSet kInexact = kFloats | kComplexes;

}  // namespace wick::ops
