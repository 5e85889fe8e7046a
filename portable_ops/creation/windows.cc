// The window functions of signal processing. A periodic window is the symmetric one of the next length, less its last
// element.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "kernels/function_ref.h"
#include "portable_ops/creation/generate.h"
#include "portable_ops/support/shapes.h"
#include "runtime/operator.h"

namespace wick::ops {
namespace {

// `height` takes a position from 0 to 1.
Status write_window(Context& ctx, int64_t length, bool periodic, Tensor& out, FunctionRef<double(double)> height) {
  WICK_CHECK(ctx, length >= 0, "a window cannot have length {}", length);
  WICK_TRY(check_dtype(ctx, "out", out, kFloats));
  WICK_TRY(out.resize(Dims().push_back(length), ctx.error));
  const auto span = static_cast<double>(periodic ? length : length - 1);
  generate(out, [&](Index i) { return length == 1 ? 1.0 : height(static_cast<double>(i) / span); });
  return Status::kOk;
}

double cosine_of_turns(double turns) { return std::cos(2 * std::numbers::pi * turns); }

// The modified Bessel function I0. No term of its series is negative, so the sum loses nothing.
double bessel_i0(double x) {
  double sum = 1;
  double term = 1;
  for (int k = 1; term > sum * 0x1p-54; ++k) {
    term *= x * x / (4.0 * k * k);
    sum += term;
  }
  return sum;
}

// The overloads without `periodic` mean True.
template <auto kWindow>
Status periodic_window(Context& ctx, int64_t length, Tensor& out) {
  return kWindow(ctx, length, true, out);
}

}  // namespace

Status hamming_window_alpha_beta(Context& ctx, int64_t length, bool periodic, double alpha, double beta, Tensor& out) {
  return write_window(ctx, length, periodic, out, [&](double x) { return alpha - beta * cosine_of_turns(x); });
}
WICK_OP(hamming_window_alpha_beta, "aten::hamming_window.periodic_alpha_beta_out");

Status hamming_window_alpha(Context& ctx, int64_t length, bool periodic, double alpha, Tensor& out) {
  return hamming_window_alpha_beta(ctx, length, periodic, alpha, 0.46, out);
}
WICK_OP(hamming_window_alpha, "aten::hamming_window.periodic_alpha_out");

Status hamming_window(Context& ctx, int64_t length, bool periodic, Tensor& out) {
  return hamming_window_alpha(ctx, length, periodic, 0.54, out);
}
WICK_OP(hamming_window, "aten::hamming_window.periodic_out");
WICK_OP_AS(default_hamming_window, "aten::hamming_window.out", periodic_window<hamming_window>);

Status hann_window(Context& ctx, int64_t length, bool periodic, Tensor& out) {
  return hamming_window_alpha_beta(ctx, length, periodic, 0.5, 0.5, out);
}
WICK_OP(hann_window, "aten::hann_window.periodic_out");
WICK_OP_AS(default_hann_window, "aten::hann_window.out", periodic_window<hann_window>);

Status blackman_window(Context& ctx, int64_t length, bool periodic, Tensor& out) {
  return write_window(ctx, length, periodic, out,
                      [](double x) { return 0.42 - 0.5 * cosine_of_turns(x) + 0.08 * cosine_of_turns(2 * x); });
}
WICK_OP(blackman_window, "aten::blackman_window.periodic_out");
WICK_OP_AS(default_blackman_window, "aten::blackman_window.out", periodic_window<blackman_window>);

Status bartlett_window(Context& ctx, int64_t length, bool periodic, Tensor& out) {
  return write_window(ctx, length, periodic, out, [](double x) { return 2 * std::min(x, 1 - x); });
}
WICK_OP(bartlett_window, "aten::bartlett_window.periodic_out");
WICK_OP_AS(default_bartlett_window, "aten::bartlett_window.out", periodic_window<bartlett_window>);

Status kaiser_window_beta(Context& ctx, int64_t length, bool periodic, double beta, Tensor& out) {
  const double peak = bessel_i0(beta);
  return write_window(ctx, length, periodic, out,
                      [&](double x) { return bessel_i0(2 * beta * std::sqrt(x * (1 - x))) / peak; });
}
WICK_OP(kaiser_window_beta, "aten::kaiser_window.beta_out");

Status kaiser_window(Context& ctx, int64_t length, bool periodic, Tensor& out) {
  return kaiser_window_beta(ctx, length, periodic, 12, out);
}
WICK_OP(kaiser_window, "aten::kaiser_window.periodic_out");
WICK_OP_AS(default_kaiser_window, "aten::kaiser_window.out", periodic_window<kaiser_window>);

}  // namespace wick::ops
