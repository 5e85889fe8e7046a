// The operators that have a formula. Each line gives an id, the name, the portable record's id, the parameters and the
// formula. formulas.cc includes this twice: for the records, and to find a record's formula.
// clang-format off
WICK_FORMULA_OP(tuned_add, "aten::add.out", add, kBinaryWithScalar, add<+1>);
WICK_FORMULA_OP(tuned_add_scalar, "aten::add.Scalar_out", add_scalar, kWithTwoScalars, add<+1>);
WICK_FORMULA_OP(tuned_add_in_place, "aten::add_.Tensor", add_in_place, kScaledInPlace, add<+1>);
WICK_FORMULA_OP(tuned_sub, "aten::sub.out", sub, kBinaryWithScalar, add<-1>);
WICK_FORMULA_OP(tuned_sub_scalar, "aten::sub.Scalar_out", sub_scalar, kWithTwoScalars, add<-1>);
WICK_FORMULA_OP(tuned_rsub, "aten::rsub.Tensor_out", rsub, kBinaryWithScalar, rsub);
WICK_FORMULA_OP(tuned_rsub_scalar, "aten::rsub.Scalar_out", rsub_scalar, kWithTwoScalars, rsub);
WICK_FORMULA_OP(tuned_mul, "aten::mul.out", mul, kBinary, mul);
WICK_FORMULA_OP(tuned_mul_scalar, "aten::mul.Scalar_out", mul_scalar, kWithScalar, mul);
WICK_FORMULA_OP(tuned_mul_in_place, "aten::mul_.Tensor", mul_in_place, kBinaryInPlace, mul);
WICK_FORMULA_OP(tuned_div, "aten::div.out", div, kBinary, div);
WICK_FORMULA_OP(tuned_div_scalar, "aten::div.Scalar_out", div_scalar, kWithScalar, div);
WICK_FORMULA_OP(tuned_neg, "aten::neg.out", neg, kUnary, neg);
WICK_FORMULA_OP(tuned_abs, "aten::abs.out", abs, kUnary, abs);
WICK_FORMULA_OP(tuned_sign, "aten::sign.out", sign, kUnary, of_float<sign>);
WICK_FORMULA_OP(tuned_floor, "aten::floor.out", floor, kUnary, of_float<Op::kFloor>);
WICK_FORMULA_OP(tuned_round, "aten::round.out", round, kUnary, of_float<Op::kRound>);
WICK_FORMULA_OP(tuned_ceil, "aten::ceil.out", ceil, kUnary, of_float<ceil>);

WICK_FORMULA_OP(tuned_sqrt, "aten::sqrt.out", sqrt, kUnary, of_real<Op::kSqrt>);
WICK_FORMULA_OP(tuned_expm1, "aten::expm1.out", expm1, kUnary, of_real<Op::kExpm1>);
WICK_FORMULA_OP(tuned_log, "aten::log.out", log, kUnary, of_real<Op::kLog>);
WICK_FORMULA_OP(tuned_log2, "aten::log2.out", log2, kUnary, of_real<Op::kLog2>);
WICK_FORMULA_OP(tuned_log10, "aten::log10.out", log10, kUnary, of_real<Op::kLog10>);
WICK_FORMULA_OP(tuned_log1p, "aten::log1p.out", log1p, kUnary, of_real<Op::kLog1p>);
WICK_FORMULA_OP(tuned_sin, "aten::sin.out", sin, kUnary, of_real<Op::kSin>);
WICK_FORMULA_OP(tuned_cos, "aten::cos.out", cos, kUnary, of_real<Op::kCos>);
WICK_FORMULA_OP(tuned_tanh, "aten::tanh.out", tanh, kUnary, of_real<Op::kTanh>);
WICK_FORMULA_OP(tuned_erf, "aten::erf.out", erf, kUnary, of_real<Op::kErf>);
WICK_FORMULA_OP(tuned_sigmoid, "aten::sigmoid.out", sigmoid, kUnary, of_real<Op::kSigmoid>);
WICK_FORMULA_OP(tuned_exp, "aten::exp.out", exp, kUnary, exp);
WICK_FORMULA_OP(tuned_rsqrt, "aten::rsqrt.out", rsqrt, kUnary, of_real<rsqrt>);
WICK_FORMULA_OP(tuned_reciprocal, "aten::reciprocal.out", reciprocal, kUnary, of_real<reciprocal>);
WICK_FORMULA_OP(tuned_pow, "aten::pow.Tensor_Tensor_out", pow, kBinary, of_floats<Op::kPow>);
WICK_FORMULA_OP(tuned_pow_scalar, "aten::pow.Tensor_Scalar_out", pow_scalar, kWithScalar, pow_scalar);
WICK_FORMULA_OP(tuned_pow_of_scalar, "aten::pow.Scalar_out", pow_of_scalar, kOfScalar, of_floats<Op::kPow>);
WICK_FORMULA_OP(tuned_hypot, "aten::hypot.out", hypot, kBinary, of_floats<Op::kHypot>);
WICK_FORMULA_OP(tuned_atan2, "aten::atan2.out", atan2, kBinary, of_floats<Op::kAtan2>);

WICK_FORMULA_OP(tuned_relu, "aten::relu.out", relu, kUnary, of_float<relu>);
WICK_FORMULA_OP(tuned_relu_in_place, "aten::relu_", relu_in_place, kInPlace, of_float<relu>);
WICK_FORMULA_OP(tuned_silu, "aten::silu.out", silu, kUnary, of_float<Op::kSilu>);
WICK_FORMULA_OP(tuned_hardsigmoid, "aten::hardsigmoid.out", hardsigmoid, kUnary, of_float<hardsigmoid>);
WICK_FORMULA_OP(tuned_hardswish, "aten::hardswish.out", hardswish, kUnary, of_float<hardswish>);
WICK_FORMULA_OP(tuned_gelu, "aten::gelu.out", gelu, kWithString, gelu);
WICK_FORMULA_OP(tuned_leaky_relu, "aten::leaky_relu.out", leaky_relu, kWithScalar, leaky_relu);
WICK_FORMULA_OP(tuned_elu, "aten::elu.out", elu, kWithThreeScalars, elu);

WICK_FORMULA_OP(tuned_maximum, "aten::maximum.out", maximum, kBinary, of_floats<Op::kMaximum>);
WICK_FORMULA_OP(tuned_minimum, "aten::minimum.out", minimum, kBinary, of_floats<Op::kMinimum>);
WICK_FORMULA_OP(tuned_clamp, "aten::clamp.Tensor_out", clamp, kTensorBounds, clamp);
WICK_FORMULA_OP(tuned_clamp_scalar, "aten::clamp.out", clamp_scalar, kScalarBounds, clamp);
WICK_FORMULA_OP(tuned_hardtanh, "aten::hardtanh.out", hardtanh, kWithTwoScalars, hardtanh);
WICK_FORMULA_OP(tuned_where, "aten::where.self_out", where, kTernary, where);
WICK_FORMULA_OP(tuned_masked_fill_scalar, "aten::masked_fill.Scalar_out",
                masked_fill_scalar, kBinaryWithScalar, masked_fill);
WICK_FORMULA_OP(tuned_eq, "aten::eq.Tensor_out", eq, kBinary, compare<Op::kEqual>);
WICK_FORMULA_OP(tuned_eq_scalar, "aten::eq.Scalar_out", eq_scalar, kWithScalar, compare<Op::kEqual>);
WICK_FORMULA_OP(tuned_ne, "aten::ne.Tensor_out", ne, kBinary, compare<Op::kUnequal>);
WICK_FORMULA_OP(tuned_ne_scalar, "aten::ne.Scalar_out", ne_scalar, kWithScalar, compare<Op::kUnequal>);
WICK_FORMULA_OP(tuned_lt, "aten::lt.Tensor_out", lt, kBinary, compare<Op::kLess>);
WICK_FORMULA_OP(tuned_lt_scalar, "aten::lt.Scalar_out", lt_scalar, kWithScalar, compare<Op::kLess>);
WICK_FORMULA_OP(tuned_le, "aten::le.Tensor_out", le, kBinary, compare<Op::kAtMost>);
WICK_FORMULA_OP(tuned_le_scalar, "aten::le.Scalar_out", le_scalar, kWithScalar, compare<Op::kAtMost>);
WICK_FORMULA_OP(tuned_gt, "aten::gt.Tensor_out", gt, kBinary, compare<Op::kLess, 1>);
WICK_FORMULA_OP(tuned_gt_scalar, "aten::gt.Scalar_out", gt_scalar, kWithScalar, compare<Op::kLess, 1>);
WICK_FORMULA_OP(tuned_ge, "aten::ge.Tensor_out", ge, kBinary, compare<Op::kAtMost, 1>);
WICK_FORMULA_OP(tuned_ge_scalar, "aten::ge.Scalar_out", ge_scalar, kWithScalar, compare<Op::kAtMost, 1>);
WICK_FORMULA_OP(tuned_isnan, "aten::isnan.out", isnan, kUnary, is_nan);
WICK_FORMULA_OP(tuned_logical_not, "aten::logical_not.out", logical_not, kUnary, logical_not);
WICK_FORMULA_OP(tuned_logical_and, "aten::logical_and.out", logical_and, kBinary, logical<Op::kMultiply>);
WICK_FORMULA_OP(tuned_logical_or, "aten::logical_or.out", logical_or, kBinary, logical<Op::kMaximum>);

WICK_FORMULA_OP(tuned_complex, "aten::complex.out", complex, kBinary, complex);
WICK_FORMULA_OP(tuned_polar, "aten::polar.out", polar, kBinary, polar);
WICK_FORMULA_OP(tuned_angle, "aten::angle.out", angle, kUnary, angle);
WICK_FORMULA_OP(tuned_conj_copy, "aten::_conj_copy.out", conj_copy, kUnary, conjugate);
WICK_FORMULA_OP(tuned_conj_physical, "aten::conj_physical.out", conj_physical, kUnary, conjugate);
WICK_FORMULA_OP(tuned_conj_physical_internal, "aten::_conj_physical.out", conj_physical_internal, kUnary, conjugate);

WICK_FORMULA_OP(tuned_quantize_per_tensor, "quantized_decomposed::quantize_per_tensor.out",
                quantize_per_tensor, kQuantize, quantize);
WICK_FORMULA_OP(tuned_dequantize_per_tensor, "quantized_decomposed::dequantize_per_tensor.out",
                dequantize_per_tensor, kDequantize, dequantize);
