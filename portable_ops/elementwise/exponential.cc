// Exponentials and logarithms. The C library has only exp and log for complex numbers; the rest are built here.
#include <numbers>

#include "portable_ops/elementwise/operands.h"

namespace wick::ops {
namespace {

constexpr auto kExp = [](auto x) { return std::exp(x); };
constexpr auto kLog = [](auto x) { return std::log(x); };

constexpr auto kExp2 = []<class T>(T x) {
  if constexpr (ComplexNumber<T>) {
    return std::exp(x * std::numbers::ln2_v<RealOf<T>>);
  } else {
    return std::exp2(x);
  }
};

constexpr auto kExpm1 = []<class T>(T x) {
  if constexpr (ComplexNumber<T>) {
    // cos y - 1 = -2 sin^2(y / 2), which does not cancel.
    const auto half_sine = std::sin(x.imag() / 2);
    return T(std::expm1(x.real()) * std::cos(x.imag()) - 2 * half_sine * half_sine,
             std::exp(x.real()) * std::sin(x.imag()));
  } else {
    return std::expm1(x);
  }
};

constexpr auto kLog2 = []<class T>(T x) {
  if constexpr (ComplexNumber<T>) {
    return std::log(x) / std::numbers::ln2_v<RealOf<T>>;
  } else {
    return std::log2(x);
  }
};

constexpr auto kLog10 = []<class T>(T x) {
  if constexpr (ComplexNumber<T>) {
    return std::log(x) / std::numbers::ln10_v<RealOf<T>>;
  } else {
    return std::log10(x);
  }
};

constexpr auto kLog1p = []<class T>(T x) {
  if constexpr (ComplexNumber<T>) {
    const auto a = x.real();
    const auto b = x.imag();
    if (!(2 * (std::abs(a) + std::abs(b)) < 1)) return std::log(T(1 + a, b));
    // |1 + x|^2 - 1, without forming the 1.
    return T(std::log1p(a * (2 + a) + b * b) / 2, std::atan2(b, 1 + a));
  } else {
    return std::log1p(x);
  }
};

}  // namespace

WICK_OP_AS(exp, "aten::exp.out", float_unary<kInexact, kExp>);
WICK_OP_AS(exp2, "aten::exp2.out", float_unary<kInexact, kExp2>);
WICK_OP_AS(expm1, "aten::expm1.out", float_unary<kInexact, kExpm1>);
WICK_OP_AS(log, "aten::log.out", float_unary<kInexact, kLog>);
WICK_OP_AS(log2, "aten::log2.out", float_unary<kInexact, kLog2>);
WICK_OP_AS(log10, "aten::log10.out", float_unary<kInexact, kLog10>);
WICK_OP_AS(log1p, "aten::log1p.out", float_unary<kInexact, kLog1p>);

}  // namespace wick::ops
