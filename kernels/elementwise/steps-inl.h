// The loop of each step, over one block of floats.

// Cheap steps take this many vectors at a time, or the loop would cost more than its body.
constexpr Index kUnrolled = 4;

// A block's values. They repeat after `mask` + 1, which is whole steps of kUnrolled vectors. With a mask of 0 they are
// all equal, and one such step is stored.
struct Values {
  const float* data;
  Index mask;

  const float* at(Index position) const { return data + (position & mask); }
};

template <auto kFunction, class... Operands>
HWY_INLINE void apply_from(Index start, float* out, Index count, Operands... operands) {
  for (Index i = start; i < count; i += kLanes)
    store(kFunction(load(operands.at(i), count - i)...), out + i, count - i);
}

template <auto kFunction, class... Operands>
HWY_NOINLINE void costly(float* out, Index count, Operands... operands) {
  apply_from<kFunction>(0, out, count, operands...);
}

template <auto kFunction, class... Operands>
HWY_NOINLINE void cheap(float* out, Index count, Operands... operands) {
  Index i = 0;
  for (; i + kUnrolled * kLanes <= count; i += kUnrolled * kLanes) {
    HWY_UNROLL(4)
    for (Index k = 0; k < kUnrolled; ++k) store(kFunction(load(operands.at(i) + k * kLanes)...), out + i + k * kLanes);
  }
  apply_from<kFunction>(i, out, count, operands...);
}

HWY_INLINE Floats same(Floats x) { return x; }
HWY_INLINE Floats negated(Floats x) { return hn::Neg(x); }
HWY_INLINE Floats magnitude(Floats x) { return hn::Abs(x); }
HWY_INLINE Floats floored(Floats x) { return hn::CopySign(hn::Floor(x), x); }
HWY_INLINE Floats rounded(Floats x) { return hn::CopySign(hn::Round(x), x); }
HWY_INLINE Floats root(Floats x) { return hn::Sqrt(x); }
HWY_INLINE Floats sum(Floats a, Floats b) { return hn::Add(a, b); }
HWY_INLINE Floats difference(Floats a, Floats b) { return hn::Sub(a, b); }
HWY_INLINE Floats product(Floats a, Floats b) { return hn::Mul(a, b); }
HWY_INLINE Floats product_plus(Floats a, Floats b, Floats c) { return hn::Add(hn::Mul(a, b), c); }
HWY_INLINE Floats quotient(Floats a, Floats b) { return hn::Div(a, b); }
HWY_INLINE Floats larger(Floats a, Floats b) { return hn::IfThenElse(hn::Or(hn::Lt(a, b), hn::IsNaN(b)), b, a); }
HWY_INLINE Floats smaller(Floats a, Floats b) { return hn::IfThenElse(hn::Or(hn::Lt(b, a), hn::IsNaN(b)), b, a); }
HWY_INLINE Floats is_equal(Floats a, Floats b) { return hn::IfThenElseZero(hn::Eq(a, b), splat(1)); }
HWY_INLINE Floats is_unequal(Floats a, Floats b) { return hn::IfThenZeroElse(hn::Eq(a, b), splat(1)); }
HWY_INLINE Floats is_less(Floats a, Floats b) { return hn::IfThenElseZero(hn::Lt(a, b), splat(1)); }
HWY_INLINE Floats is_at_most(Floats a, Floats b) { return hn::IfThenElseZero(hn::Le(a, b), splat(1)); }
HWY_INLINE Floats chosen(Floats flag, Floats a, Floats b) { return hn::IfThenElse(hn::Eq(flag, splat(0)), b, a); }

// For the steps that only compute. `out` may be an operand's own block.
HWY_INLINE void compute(Op op, float* out, Index count, Values a, Values b, Values c) {
  // clang-format off
  switch (op) {
    case Op::kNegate:   return cheap<negated>(out, count, a);
    case Op::kAbs:      return cheap<magnitude>(out, count, a);
    case Op::kFloor:    return costly<floored>(out, count, a);
    case Op::kRound:    return costly<rounded>(out, count, a);
    case Op::kSqrt:     return costly<root>(out, count, a);
    case Op::kExp:      return costly<vector_exp>(out, count, a);
    case Op::kExpm1:    return costly<vector_expm1>(out, count, a);
    case Op::kLog:      return costly<vector_log>(out, count, a);
    case Op::kLog2:     return costly<vector_log2>(out, count, a);
    case Op::kLog10:    return costly<vector_log10>(out, count, a);
    case Op::kLog1p:    return costly<vector_log1p>(out, count, a);
    case Op::kSin:      return costly<vector_sin>(out, count, a);
    case Op::kCos:      return costly<vector_cos>(out, count, a);
    case Op::kTanh:     return costly<vector_tanh>(out, count, a);
    case Op::kErf:      return costly<vector_erf>(out, count, a);
    case Op::kSigmoid:  return costly<vector_sigmoid>(out, count, a);
    case Op::kSilu:     return costly<vector_silu>(out, count, a);
    case Op::kGelu:     return costly<vector_gelu>(out, count, a);
    case Op::kGeluTanh: return costly<vector_gelu_tanh>(out, count, a);
    case Op::kPow:      return costly<vector_pow>(out, count, a, b);
    case Op::kHypot:    return costly<vector_hypot>(out, count, a, b);
    case Op::kAtan2:    return costly<vector_atan2>(out, count, a, b);
    case Op::kAdd:      return cheap<sum>(out, count, a, b);
    case Op::kSubtract: return cheap<difference>(out, count, a, b);
    case Op::kMultiply: return cheap<product>(out, count, a, b);
    case Op::kDivide:   return costly<quotient>(out, count, a, b);
    case Op::kMaximum:  return cheap<larger>(out, count, a, b);
    case Op::kMinimum:  return cheap<smaller>(out, count, a, b);
    case Op::kEqual:    return cheap<is_equal>(out, count, a, b);
    case Op::kUnequal:  return cheap<is_unequal>(out, count, a, b);
    case Op::kLess:     return cheap<is_less>(out, count, a, b);
    case Op::kAtMost:   return cheap<is_at_most>(out, count, a, b);
    case Op::kSelect:   return cheap<chosen>(out, count, a, b, c);
    case Op::kMultiplyAdd: return cheap<product_plus>(out, count, a, b, c);
    default:            return;
  }
  // clang-format on
}

void interleave(float* out, Index count, Values real, Values imag) {
  Index i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    hn::StoreInterleaved2(load(real.at(i)), load(imag.at(i)), FloatTag(), out + 2 * i);
  }
  for (; i < count; ++i) {
    out[2 * i] = *real.at(i);
    out[2 * i + 1] = *imag.at(i);
  }
}
