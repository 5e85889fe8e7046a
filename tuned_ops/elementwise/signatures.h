// The parameter lists that the operators of operators.inc share.
#pragma once

#include "runtime/operator.h"

namespace wick::tuned::signatures {

inline constexpr Parameter kIn{Parameter::kTensor};
inline constexpr Parameter kOut{Parameter::kOutTensor};
inline constexpr Parameter kNumber{Parameter::kScalar};
inline constexpr Parameter kInt{Parameter::kInt};
inline constexpr Parameter kScale{Parameter::kDouble};
inline constexpr Parameter kDtype{Parameter::kDtype};

constexpr Parameter optional(Parameter parameter) { return {parameter.type, true}; }

inline constexpr Parameter kUnary[] = {kIn, kOut};
inline constexpr Parameter kBinary[] = {kIn, kIn, kOut};
inline constexpr Parameter kTernary[] = {kIn, kIn, kIn, kOut};
inline constexpr Parameter kWithScalar[] = {kIn, kNumber, kOut};
inline constexpr Parameter kWithTwoScalars[] = {kIn, kNumber, kNumber, kOut};
inline constexpr Parameter kWithThreeScalars[] = {kIn, kNumber, kNumber, kNumber, kOut};
inline constexpr Parameter kWithString[] = {kIn, {Parameter::kString}, kOut};
inline constexpr Parameter kOfScalar[] = {kNumber, kIn, kOut};
inline constexpr Parameter kBinaryWithScalar[] = {kIn, kIn, kNumber, kOut};
inline constexpr Parameter kTensorBounds[] = {kIn, optional(kIn), optional(kIn), kOut};
inline constexpr Parameter kScalarBounds[] = {kIn, optional(kNumber), optional(kNumber), kOut};
inline constexpr Parameter kInPlace[] = {kOut};
inline constexpr Parameter kBinaryInPlace[] = {kOut, kIn};
inline constexpr Parameter kScaledInPlace[] = {kOut, kIn, kNumber};
inline constexpr Parameter kQuantize[] = {kIn, kScale, kInt, kInt, kInt, kDtype, kOut};
inline constexpr Parameter kDequantize[] = {kIn, kScale, kInt, kInt, kInt, kDtype, optional(kDtype), kOut};

}  // namespace wick::tuned::signatures
