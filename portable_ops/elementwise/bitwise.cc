// Operators on bits and on truth values.
#include "portable_ops/elementwise/operands.h"

namespace wick::ops {
namespace {

constexpr auto kAndBits = [](auto a, auto b) { return a & b; };
constexpr auto kOrBits = [](auto a, auto b) { return a | b; };
constexpr auto kXorBits = [](auto a, auto b) { return a ^ b; };

// A count that is negative or past the dtype's width shifts every bit out. Narrow dtypes need no care: they arrive
// extended by their sign and leave truncated.
constexpr auto kShiftLeft = []<class T>(T a, T count) {
  return static_cast<T>(static_cast<uint64_t>(count) < 64 ? static_cast<uint64_t>(a) << count : 0);
};
constexpr auto kShiftRight = []<class T>(T a, T count) {
  return static_cast<uint64_t>(count) < 64 ? a >> count : a >> 63 >> 1;
};

constexpr auto kAnd = binary<kIntegrals, kAndBits>;
constexpr auto kOr = binary<kIntegrals, kOrBits>;
constexpr auto kXor = binary<kIntegrals, kXorBits>;
constexpr auto kLeft = binary<kIntegers, kShiftLeft>;
constexpr auto kRight = binary<kIntegers, kShiftRight>;

Status bitwise_not(Context& ctx, const Tensor& self, Tensor& out) {
  return kXor(ctx, self, Number(self.dtype() == ScalarType::kBool ? Scalar(true) : Scalar(-1)), out);
}

template <const auto& kFormula>
Status logical(Context& ctx, const Tensor& self, const Tensor& other, Tensor& out) {
  return map<kBools>(ctx, ScalarType::kBool, out, kFormula, self, other);
}

Status logical_not(Context& ctx, const Tensor& self, Tensor& out) {
  return logical<kXorBits>(ctx, self, Number(true), out);
}

}  // namespace

WICK_OP_AS(bitwise_and, "aten::bitwise_and.Tensor_out", kAnd);
WICK_OP_AS(bitwise_and_scalar, "aten::bitwise_and.Scalar_out", scalar_second<kAnd>);
WICK_OP_AS(bitwise_and_of_scalar, "aten::bitwise_and.Scalar_Tensor_out", scalar_first<kAnd>);
WICK_OP_AS(bitwise_or, "aten::bitwise_or.Tensor_out", kOr);
WICK_OP_AS(bitwise_or_scalar, "aten::bitwise_or.Scalar_out", scalar_second<kOr>);
WICK_OP_AS(bitwise_or_of_scalar, "aten::bitwise_or.Scalar_Tensor_out", scalar_first<kOr>);
WICK_OP_AS(bitwise_xor, "aten::bitwise_xor.Tensor_out", kXor);
WICK_OP_AS(bitwise_xor_scalar, "aten::bitwise_xor.Scalar_out", scalar_second<kXor>);
WICK_OP_AS(bitwise_xor_of_scalar, "aten::bitwise_xor.Scalar_Tensor_out", scalar_first<kXor>);
WICK_OP(bitwise_not, "aten::bitwise_not.out");

WICK_OP_AS(left_shift, "aten::bitwise_left_shift.Tensor_out", kLeft);
WICK_OP_AS(left_shift_scalar, "aten::bitwise_left_shift.Tensor_Scalar_out", scalar_second<kLeft>);
WICK_OP_AS(left_shift_of_scalar, "aten::bitwise_left_shift.Scalar_Tensor_out", scalar_first<kLeft>);
WICK_OP_AS(lshift, "aten::__lshift__.Tensor_out", kLeft);
WICK_OP_AS(lshift_scalar, "aten::__lshift__.Scalar_out", scalar_second<kLeft>);
WICK_OP_AS(right_shift, "aten::bitwise_right_shift.Tensor_out", kRight);
WICK_OP_AS(right_shift_scalar, "aten::bitwise_right_shift.Tensor_Scalar_out", scalar_second<kRight>);
WICK_OP_AS(right_shift_of_scalar, "aten::bitwise_right_shift.Scalar_Tensor_out", scalar_first<kRight>);
WICK_OP_AS(rshift, "aten::__rshift__.Tensor_out", kRight);
WICK_OP_AS(rshift_scalar, "aten::__rshift__.Scalar_out", scalar_second<kRight>);

WICK_OP_AS(logical_and, "aten::logical_and.out", logical<kAndBits>);
WICK_OP_AS(logical_or, "aten::logical_or.out", logical<kOrBits>);
WICK_OP_AS(logical_xor, "aten::logical_xor.out", logical<kXorBits>);
WICK_OP(logical_not, "aten::logical_not.out");

}  // namespace wick::ops
