// The spectra of a signal's frames, which wick.export writes for microcontrollers. It stores no frames, and for a power
// or a magnitude no complex spectra either.
#include <cmath>

#include "kernels/fft/fft.h"
#include "portable_ops/fft/transforms.h"
#include "portable_ops/support/dense.h"
#include "portable_ops/support/dispatch.h"
#include "portable_ops/support/shapes.h"

namespace wick::ops {
namespace {

constexpr fft::Kind kKind = fft::Kind::kRealToHalf;

enum Exponent { kComplex, kMagnitude, kPower };

int32_t length_of(const Tensor& window) { return static_cast<int32_t>(std::min<Index>(window.numel(), INT32_MAX)); }

void prepare_stft(Needs& needs, const Tensor& /*signal*/, const Tensor& window) {
  const fft::Extent extent = fft::extent_of(kKind, length_of(window), window.is_dynamic());
  needs.kept<int64_t>(1);
  needs.kept<Complex64>(extent.tables);
  needs.scratch<Complex64>(fft::kPlainFloat.work_size(extent.buffer, 1));
  needs.scratch<float>(length_of(window));
  needs.scratch<Complex64>(fft::half_bins(length_of(window)));
}

// From [..., samples] to [..., frames, bins]. A frame is as long as the window.
Status stft_v1(Context& ctx, const Tensor& signal, const Tensor& window, int64_t hop, int64_t normalization,
               int64_t exponent, Tensor& out) {
  WICK_CHECK(ctx, exponent >= kComplex && exponent <= kPower, "the exponent is {}, not 0, 1 or 2", exponent);
  WICK_TRY(check_normalization(ctx, normalization));
  WICK_TRY(check_dtype(ctx, "the signal", signal, ScalarType::kFloat32));
  WICK_TRY(check_dtype(ctx, "the window", window, ScalarType::kFloat32));
  WICK_TRY(check_dtype(ctx, "the result", out, exponent == kComplex ? ScalarType::kComplex64 : ScalarType::kFloat32));
  const Index length = length_of(window);
  const Index samples = signal.rank() > 0 ? signal.size(signal.rank() - 1) : 0;
  WICK_CHECK(ctx, window.rank() == 1 && length > 0 && length <= samples && hop > 0,
             "cannot cut {} into frames of {} with a hop of {}", signal.sizes(), window.sizes(), hop);
  const auto step = static_cast<Index>(std::min<int64_t>(hop, samples));
  const Index frames = (samples - length) / step + 1;
  const Index bins = fft::half_bins(length);
  WICK_TRY(out.resize(Dims(signal.sizes()).remove(signal.rank() - 1).push_back(frames).push_back(bins), ctx.error));

  const fft::Extent extent = fft::extent_of(kKind, length_of(window), false);
  int64_t* built_for = nullptr;
  Complex64* tables = nullptr;
  Complex64* work = nullptr;
  float* frame = nullptr;
  Complex64* spectrum = nullptr;
  WICK_TRY(ctx.kept(built_for, 1));
  WICK_TRY(ctx.kept(tables, extent.tables));
  WICK_TRY(ctx.scratch(work, fft::kPlainFloat.work_size(extent.buffer, 1)));
  WICK_TRY(ctx.scratch(frame, length));
  WICK_TRY(ctx.scratch(spectrum, bins));

  const Index one = 1;
  for (Index row = 0; row < out.numel() / bins; ++row) {
    const float* const first = signal.data<float>() + row / frames * samples + row % frames * step;
    for (Index i = 0; i < length; ++i) frame[i] = first[i] * window.data<float>()[i];
    Complex64* const to = exponent == kComplex ? out.data<Complex64>() + row * bins : spectrum;
    fft::kPlainFloat.run(
        {kKind, static_cast<fft::Normalization>(normalization), length, 0, {&bins, 1}, frame, &one, to, &one},
        {built_for, tables, work}, Workers());
    for (Index i = 0; i < bins && exponent != kComplex; ++i) {
      const float real = to[i].real();
      const float imaginary = to[i].imag();
      out.data<float>()[row * bins + i] =
          exponent == kPower ? real * real + imaginary * imaginary : std::hypot(real, imaginary);
    }
  }
  return Status::kOk;
}

}  // namespace

WICK_DENSE_OP(stft_v1, "wick_signal::stft_v1.out", prepare_stft);

}  // namespace wick::ops
