// Signs and magnitudes.
#include "portable_ops/elementwise/operands.h"
#include "portable_ops/support/arithmetic.h"

namespace wick::ops {
namespace {

constexpr auto kNeg = []<class T>(T x) {
  if constexpr (std::integral<T>) {
    return minus<T>(0, x);
  } else {
    return -x;
  }
};

constexpr auto kAbs = []<class T>(T x) {
  if constexpr (std::integral<T>) {
    return x < 0 ? kNeg(x) : x;
  } else {
    return std::abs(x);
  }
};

// NaN has the sign 0.
constexpr auto kSign = []<class T>(T x) -> T {
  if constexpr (ComplexNumber<T>) {
    return x == T{} ? T{} : x / std::abs(x);
  } else {
    return x > 0 ? 1 : x < 0 ? -1 : 0;
  }
};

constexpr auto kSignbit = []<class T>(T x) {
  if constexpr (std::integral<T>) {
    return x < 0;
  } else {
    return std::signbit(x);
  }
};

constexpr auto kCopysign = [](auto magnitude, auto sign) { return std::copysign(magnitude, sign); };

}  // namespace

WICK_OP_AS(neg, "aten::neg.out", unary<kCommonNumbers - kBools, kNeg>);
WICK_OP_AS(neg_view_copy, "aten::_neg_view_copy.out", unary<kCommonNumbers - kBools, kNeg>);
WICK_OP_AS(abs, "aten::abs.out", unary<kCommonNumbers - kBools, kAbs>);
WICK_OP_AS(sign, "aten::sign.out", unary<kCommonReals, kSign>);
WICK_OP_AS(sgn, "aten::sgn.out", unary<kCommonNumbers, kSign>);
WICK_OP_AS(signbit, "aten::signbit.out", unary<kCommonReals, kSignbit>);
WICK_OP_AS(copysign, "aten::copysign.out", float_binary<kFloats, kCopysign>);
WICK_OP_AS(copysign_scalar, "aten::copysign.Scalar_out", scalar_second<float_binary<kFloats, kCopysign>>);

}  // namespace wick::ops
