// The special functions as operators.
#include "portable_ops/elementwise/operands.h"
#include "portable_ops/special/constants.h"
#include "portable_ops/special/functions.h"

namespace wick::ops::special {
namespace {

template <auto kFunction>
constexpr auto kInDouble = []<class T>(T x, auto... more) { return static_cast<T>(kFunction(x, more...)); };

template <double (*kFunction)(double)>
constexpr auto kUnary = float_unary<kFloats, kInDouble<kFunction>>;

template <int kOrder>
double scaled_bessel(double x) {
  return scaled_bessel_i(kOrder, x);
}

template <int kOrder>
double bessel(double x) {
  return std::exp(std::abs(x)) * scaled_bessel_i(kOrder, x);
}

// By reflection. PyTorch rounds the angle to T, which makes the poles finite and shows well before them.
constexpr auto kTrigamma = []<class T>(T x) {
  if (!(x < T{0.5})) return static_cast<T>(hurwitz_zeta(2, x));
  const double sine = std::sin(static_cast<T>(kPi) * x);
  return static_cast<T>(kPi * kPi / (sine * sine) - hurwitz_zeta(2, 1.0 - x));
};

Status polygamma(Context& ctx, int64_t n, const Tensor& self, Tensor& out) {
  WICK_CHECK(ctx, n >= 0, "n must not be negative, but is {}", n);
  if (n == 0) return kUnary<digamma>(ctx, self, out);
  if (n == 1) return float_unary<kFloats, kTrigamma>(ctx, self, out);
  const double s = static_cast<double>(n) + 1;
  const double factor = n % 2 == 0 ? -std::tgamma(s) : std::tgamma(s);
  const auto formula = [&]<class T>(T x) { return static_cast<T>(factor * hurwitz_zeta(s, x)); };
  return map<kFloats>(ctx, at_least_float(self.dtype()), out, formula, self);
}

}  // namespace

WICK_OP_AS(lgamma, "aten::lgamma.out", kUnary<log_gamma>);
WICK_OP_AS(digamma, "aten::digamma.out", kUnary<digamma>);
WICK_OP(polygamma, "aten::polygamma.out");
WICK_OP_AS(zeta, "aten::special_zeta.out", float_binary<kFloats, kInDouble<hurwitz_zeta>>);
WICK_OP_AS(igamma, "aten::igamma.out", binary<kFloats, kInDouble<lower_gamma>>);
WICK_OP_AS(igammac, "aten::igammac.out", binary<kFloats, kInDouble<upper_gamma>>);
WICK_OP_AS(i0, "aten::i0.out", kUnary<bessel<0>>);
WICK_OP_AS(i1, "aten::special_i1.out", kUnary<bessel<1>>);
WICK_OP_AS(i0e, "aten::special_i0e.out", kUnary<scaled_bessel<0>>);
WICK_OP_AS(i1e, "aten::special_i1e.out", kUnary<scaled_bessel<1>>);
WICK_OP_AS(modified_bessel_i0, "aten::special_modified_bessel_i0.out", kUnary<bessel<0>>);
WICK_OP_AS(modified_bessel_i1, "aten::special_modified_bessel_i1.out", kUnary<bessel<1>>);
WICK_OP_AS(erfcx, "aten::special_erfcx.out", kUnary<scaled_erfc>);
WICK_OP_AS(ndtri, "aten::special_ndtri.out", kUnary<normal_quantile>);

}  // namespace wick::ops::special
