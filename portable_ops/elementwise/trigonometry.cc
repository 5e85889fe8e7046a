// Circular and hyperbolic functions and their inverses. Complex branch cuts are the C library's, as PyTorch's are.
#include "portable_ops/elementwise/operands.h"
#include "portable_ops/support/arithmetic.h"

namespace wick::ops {
namespace {

// The library's own complex tangents divide in float64.
template <class T>
constexpr bool kIsQuotient = ComplexNumber<T> && !kHasFloat64;

constexpr auto kSin = [](auto x) { return std::sin(x); };
constexpr auto kCos = [](auto x) { return std::cos(x); };
constexpr auto kTan = []<class T>(T x) {
  if constexpr (kIsQuotient<T>) return over(std::sin(x), std::cos(x));
  return std::tan(x);
};
constexpr auto kAsin = [](auto x) { return std::asin(x); };
constexpr auto kAcos = [](auto x) { return std::acos(x); };
constexpr auto kAtan = [](auto x) { return std::atan(x); };
constexpr auto kSinh = [](auto x) { return std::sinh(x); };
constexpr auto kCosh = [](auto x) { return std::cosh(x); };
constexpr auto kTanh = []<class T>(T x) {
  if constexpr (kIsQuotient<T>) return over(std::sinh(x), std::cosh(x));
  return std::tanh(x);
};
constexpr auto kAsinh = [](auto x) { return std::asinh(x); };
constexpr auto kAcosh = [](auto x) { return std::acosh(x); };
constexpr auto kAtanh = [](auto x) { return std::atanh(x); };
constexpr auto kAtan2 = [](auto y, auto x) { return std::atan2(y, x); };

}  // namespace

WICK_OP_AS(sin, "aten::sin.out", float_unary<kInexact, kSin>);
WICK_OP_AS(cos, "aten::cos.out", float_unary<kInexact, kCos>);
WICK_OP_AS(tan, "aten::tan.out", float_unary<kInexact, kTan>);
WICK_OP_AS(asin, "aten::asin.out", float_unary<kInexact, kAsin>);
WICK_OP_AS(acos, "aten::acos.out", float_unary<kInexact, kAcos>);
WICK_OP_AS(atan, "aten::atan.out", float_unary<kInexact, kAtan>);
WICK_OP_AS(sinh, "aten::sinh.out", float_unary<kInexact, kSinh>);
WICK_OP_AS(cosh, "aten::cosh.out", float_unary<kInexact, kCosh>);
WICK_OP_AS(tanh, "aten::tanh.out", float_unary<kInexact, kTanh>);
WICK_OP_AS(asinh, "aten::asinh.out", float_unary<kInexact, kAsinh>);
WICK_OP_AS(acosh, "aten::acosh.out", float_unary<kInexact, kAcosh>);
WICK_OP_AS(atanh, "aten::atanh.out", float_unary<kInexact, kAtanh>);
WICK_OP_AS(atan2, "aten::atan2.out", float_binary<kFloats, kAtan2>);

}  // namespace wick::ops
