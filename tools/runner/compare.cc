#include "tools/runner/compare.h"

#include <cmath>
#include <cstdio>
#include <cstring>

namespace wick::tools {
namespace {

bool is_nan(std::complex<double> z) { return std::isnan(z.real()) || std::isnan(z.imag()); }

double distance(std::complex<double> a, std::complex<double> b) {
  if (a == b || (is_nan(a) && is_nan(b))) return 0;
  return is_nan(a - b) ? INFINITY : std::abs(a - b);
}

std::string brief(double number) {
  char text[32];
  std::snprintf(text, sizeof(text), "%.3g", number);
  return text;
}

}  // namespace

Comparison compare(const Array& got, const Array& expected, const Tolerance& tolerance) {
  if (got.dtype != expected.dtype || got.sizes != expected.sizes) {
    return {false, "is " + got.type() + ", but " + expected.type() + " was expected"};
  }
  const size_t width = wick_dtype_size(got.dtype);
  const bool inexact = got.is_inexact();
  size_t differing = 0;
  size_t worst = 0;
  double worst_error = -1;
  double largest_error = 0;
  double error_energy = 0;
  double energy = 0;
  for (size_t i = 0; i < got.numel(); ++i) {
    const std::complex<double> wanted = expected.number(i);
    const double error = distance(got.number(i), wanted);
    const bool close =
        inexact ? error == 0 || (std::isfinite(error) && error <= tolerance.atol + tolerance.rtol * std::abs(wanted))
                : std::memcmp(&got.bytes[i * width], &expected.bytes[i * width], width) == 0;
    largest_error = std::fmax(largest_error, error);
    error_energy += error * error;
    if (std::isfinite(std::norm(wanted))) energy += std::norm(wanted);
    if (close) continue;
    ++differing;
    if (error > worst_error) {
      worst_error = error;
      worst = i;
    }
  }
  if (differing > 0) {
    return {false, "differs in " + std::to_string(differing) + " of " + std::to_string(got.numel()) +
                       " elements; the largest error is " + brief(worst_error) + ", at element " +
                       std::to_string(worst) + ": " + got.text(worst) + " for " + expected.text(worst)};
  }
  if (const double l2 = std::sqrt(error_energy / energy); tolerance.l2 > 0 && l2 > tolerance.l2) {
    return {false, "has a relative L2 error of " + brief(l2) + ", above " + brief(tolerance.l2)};
  }
  return {true, "matches; the largest error is " + brief(largest_error)};
}

}  // namespace wick::tools
