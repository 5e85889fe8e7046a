// Rounding to whole numbers and to decimal places.
#include "portable_ops/elementwise/operands.h"
#include "portable_ops/support/copy.h"

namespace wick::ops {
namespace {

constexpr auto kCeil = [](auto x) { return std::ceil(x); };
constexpr auto kFloor = [](auto x) { return std::floor(x); };
constexpr auto kTrunc = [](auto x) { return std::trunc(x); };
constexpr auto kRound = [](auto x) { return std::nearbyint(x); };  // Halves go to even.
constexpr auto kFrac = [](auto x) { return x - std::trunc(x); };

template <const auto& kFormula>
Status to_whole(Context& ctx, const Tensor& self, Tensor& out) {
  return kIntegers.has(self.dtype()) ? assign(ctx, out, self) : unary<kFloats, kFormula>(ctx, self, out);
}

Status round_decimals(Context& ctx, const Tensor& self, int64_t decimals, Tensor& out) {
  if (decimals == 0) return to_whole<kRound>(ctx, self, out);
  const Constant power_of_ten(float_cast<double>(wide::pow(Wide(10), wide::abs(Wide(decimals)))),
                              compute_type(self.dtype()));
  const auto formula = [power_of_ten, decimals]<class T>(T x) {
    const T scale = power_of_ten.as<T>();
    return decimals < 0 ? std::nearbyint(x / scale) * scale : std::nearbyint(x * scale) / scale;
  };
  return map<kFloats>(ctx, self.dtype(), out, formula, self);
}

}  // namespace

WICK_OP_AS(ceil, "aten::ceil.out", to_whole<kCeil>);
WICK_OP_AS(floor, "aten::floor.out", to_whole<kFloor>);
WICK_OP_AS(trunc, "aten::trunc.out", to_whole<kTrunc>);
WICK_OP_AS(round, "aten::round.out", to_whole<kRound>);
WICK_OP(round_decimals, "aten::round.decimals_out");
WICK_OP_AS(frac, "aten::frac.out", unary<kFloats, kFrac>);

}  // namespace wick::ops
