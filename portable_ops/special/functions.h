// Special functions of real numbers, from their series, continued fractions and asymptotic expansions. All are computed
// in double, so a float32 result is rounded only once. Poles and arguments outside the domain give what PyTorch gives.
#pragma once

namespace wick::ops::special {

// log |gamma(x)|. The C library's lgamma writes to a global, which threads would race for.
double log_gamma(double x);
double digamma(double x);
// The sum of (q + k)^-s over k >= 0.
double hurwitz_zeta(double s, double q);

// The regularized incomplete gamma functions, which add up to 1.
double lower_gamma(double a, double x);
double upper_gamma(double a, double x);

// exp(-|x|) times the modified Bessel function of the first kind, of order 0 or 1.
double scaled_bessel_i(int order, double x);

// exp(x^2) erfc(x).
double scaled_erfc(double x);
// The x below which a standard normal variable falls with probability p.
double normal_quantile(double p);

}  // namespace wick::ops::special
