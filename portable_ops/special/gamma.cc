// The gamma function and its relatives.
#include <cmath>

#include "portable_ops/special/constants.h"
#include "portable_ops/special/functions.h"

namespace wick::ops::special {
namespace {

// The Bernoulli numbers B2, B4, ... B16. From kAsymptotic on, expansions in them are exact to double precision.
constexpr double kBernoulli[] = {1. / 6, -1. / 30, 1. / 42, -1. / 30, 5. / 66, -691. / 2730, 7. / 6, -3617. / 510};
constexpr double kAsymptotic = 16;

// The sum of B(n) weight(n) / x^n over even n. `weight` is called in rising order.
template <class Weight>
double bernoulli_series(double x, Weight weight) {
  double sum = 0;
  double power = 1;
  double n = 0;
  for (const double bernoulli : kBernoulli) {
    power /= x * x;
    n += 2;
    sum += bernoulli * weight(n) * power;
  }
  return sum;
}

// log gamma(x) less the log of Stirling's formula, sqrt(2 pi / x) (x / e)^x.
double stirling_error(double x) {
  return x * bernoulli_series(x, [](double n) { return 1 / (n * (n - 1)); });
}

bool is_pole(double x) { return x <= 0 && x == std::floor(x); }

// Pi times the distance to the nearest integer: the angle of pi x, reduced without error.
double reduced_angle(double x) { return kPi * (x - std::round(x)); }

// For q > 0: the first terms one by one, and the rest by the Euler-Maclaurin formula.
double positive_zeta(double s, double q) {
  double sum = 0;
  while (q < 2 * s + kAsymptotic) {
    const double term = std::pow(q, -s);
    sum += term;
    if (term <= kEpsilon * sum) return sum;
    q += 1;
  }
  const double first = std::pow(q, -s);
  if (first == 0) return sum + std::pow(q, 1 - s) / (s - 1);
  double binomial = 1 / (s - 1);
  const double corrections =
      bernoulli_series(q, [&](double n) { return binomial *= (s + n - 3) * (s + n - 2) / (n * (n - 1)); });
  return sum + first * (q / (s - 1) + 0.5 + q * corrections);
}

// r - 1 - log r for r = x / a, which cancels near r = 1.
double log_deficit(double a, double x) {
  const double excess = (x - a) / a;
  if (std::abs(excess) > 0.25) return excess - std::log(x / a);
  double sum = 0;
  for (int n = 28; n >= 2; --n) sum = 1.0 / n - excess * sum;
  return excess * excess * sum;
}

// x^a exp(-x) / gamma(a).
double gamma_density(double a, double x) {
  if (a < kAsymptotic) return std::exp(a * std::log(x) - x - log_gamma(a));
  return std::sqrt(a / (2 * kPi)) * std::exp(-a * log_deficit(a, x) - stirling_error(a));
}

double lower_by_series(double a, double x) {
  double term = 1;
  double sum = 1;
  for (int n = 1; term > kEpsilon * sum; ++n) {
    term *= x / (a + n);
    sum += term;
  }
  return sum * gamma_density(a, x) / a;
}

// Legendre's continued fraction, as a product of the ratios of successive numerators and denominators.
double upper_by_fraction(double a, double x) {
  constexpr int kMaxSteps = 10000;
  double fraction = x + 1 - a;
  double numerators = fraction;
  double denominators = kInfinity;
  for (int n = 1; n < kMaxSteps && std::abs(numerators / denominators - 1) > kEpsilon; ++n) {
    const double diagonal = x + 1 - a + 2 * n;
    numerators = diagonal + n * (a - n) / numerators;
    denominators = diagonal + n * (a - n) / denominators;
    fraction *= numerators / denominators;
  }
  return gamma_density(a, x) / fraction;
}

// The tail on the side of x, from the start of Temme's expansion about the normal distribution.
double tail_for_large_a(double a, double x) {
  const double deficit = log_deficit(a, x);
  const double eta = std::copysign(std::sqrt(2 * deficit), x - a);
  const double skew = std::abs(eta) < 1e-3 ? -1. / 3 + eta / 12 - 2 * eta * eta / 135 : a / (x - a) - 1 / eta;
  const double correction = (skew - 1 / (540 * a)) * std::exp(-a * deficit) / std::sqrt(2 * kPi * a);
  return std::erfc(std::sqrt(a * deficit)) / 2 + (x < a ? -correction : correction);
}

// Computes the smaller of the two functions, and the other as its complement.
double incomplete_gamma(double a, double x, bool upper) {
  // The series and the fraction take about 9 sqrt(a) steps where x is near a.
  constexpr double kLarge = 1e5;
  const auto from_upper = [upper](double value) { return upper ? value : 1 - value; };
  const auto from_lower = [upper](double value) { return upper ? 1 - value : value; };
  if (a < 0 || x < 0 || (a == 0 && !(x > 0)) || (a == kInfinity && x == kInfinity)) return kNan;
  if (x == 0 || a == kInfinity) return from_lower(0);
  if (a == 0 || x == kInfinity) return from_upper(0);
  if (std::isunordered(a, x)) return kNan;
  if (a > kLarge) return x < a ? from_lower(tail_for_large_a(a, x)) : from_upper(tail_for_large_a(a, x));
  return x < a + 1 ? from_lower(lower_by_series(a, x)) : from_upper(upper_by_fraction(a, x));
}

}  // namespace

double log_gamma(double x) {
  if (is_pole(x) || std::isinf(x)) return kInfinity;
  if (std::abs(x) < kEpsilon) return -std::log(std::abs(x));
  if (x <= -kAsymptotic) return std::log(kPi / std::abs(std::sin(reduced_angle(x)))) - log_gamma(1 - x);
  if (x < kAsymptotic) return std::log(std::abs(std::tgamma(x)));
  return x * (std::log(x) - 1) + std::log(2 * kPi / x) / 2 + stirling_error(x);
}

double digamma(double x) {
  if (x == 0) return std::copysign(kInfinity, -x);
  if (is_pole(x)) return kNan;
  if (x < 0) return digamma(1 - x) - kPi / std::tan(reduced_angle(x));
  double steps = 0;
  while (x < kAsymptotic) {
    steps += 1 / x;
    x += 1;
  }
  return std::log(x) - 0.5 / x - bernoulli_series(x, [](double n) { return 1 / n; }) - steps;
}

double hurwitz_zeta(double s, double q) {
  if (s == 1) return kInfinity;
  if (s < 1 || std::isnan(q)) return kNan;
  if (is_pole(q)) return kInfinity;
  if (q > 0) return positive_zeta(s, q);
  if (s != std::floor(s)) return kNan;
  // The terms below zero, mirrored, are the difference of two sums.
  const double mirrored = positive_zeta(s, std::ceil(q) - q) - positive_zeta(s, 1 - q);
  return positive_zeta(s, q - std::floor(q)) + (std::fmod(s, 2) == 0 ? mirrored : -mirrored);
}

double lower_gamma(double a, double x) { return incomplete_gamma(a, x, false); }
double upper_gamma(double a, double x) { return incomplete_gamma(a, x, true); }

}  // namespace wick::ops::special
