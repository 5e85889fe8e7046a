// The three operators under all of torch.fft, for any float32 engine. They take any strides.
#pragma once

#include "kernels/fft/fft.h"
#include "portable_ops/support/copy.h"
#include "runtime/operator.h"

namespace wick::ops {

// `kind` is that of the transform along the last of `dims`. The others are complex and go in the same direction.
struct Fourier {
  const fft::Engine& float_engine;
  fft::Kind kind;
  IntList dims;

  void prepare(Needs& needs, const Tensor& x, const Tensor& out) const;
  Status run(Context& ctx, const Tensor& x, int64_t normalization, int64_t real_length, Tensor& out) const;
};

Status check_normalization(Context& ctx, int64_t normalization);

template <const fft::Engine& kEngine>
struct FftOperators {
  static Fourier from_reals(IntList dims, bool onesided) {
    return {kEngine, onesided ? fft::Kind::kRealToHalf : fft::Kind::kRealToFull, dims};
  }
  static Status r2c(Context& ctx, const Tensor& x, IntList dims, int64_t normalization, bool onesided, Tensor& out) {
    return from_reals(dims, onesided).run(ctx, x, normalization, 0, out);
  }
  static void prepare_r2c(Needs& needs, const Tensor& x, IntList dims, int64_t, bool onesided, const Tensor& out) {
    from_reals(dims, onesided).prepare(needs, x, out);
  }

  static Status c2r(Context& ctx, const Tensor& x, IntList dims, int64_t normalization, int64_t length, Tensor& out) {
    return Fourier{kEngine, fft::Kind::kHalfToReal, dims}.run(ctx, x, normalization, length, out);
  }
  static void prepare_c2r(Needs& needs, const Tensor& x, IntList dims, int64_t, int64_t, const Tensor& out) {
    Fourier{kEngine, fft::Kind::kHalfToReal, dims}.prepare(needs, x, out);
  }

  static Status c2c(Context& ctx, const Tensor& x, IntList dims, int64_t normalization, bool forward, Tensor& out) {
    const Fourier fourier{kEngine, forward ? fft::Kind::kForward : fft::Kind::kInverse, dims};
    WICK_TRY(fourier.run(ctx, x, normalization, 0, out));
    return dims.empty() ? copy_into(ctx, out, x) : Status::kOk;
  }
  static void prepare_c2c(Needs& needs, const Tensor& x, IntList dims, int64_t, bool, const Tensor& out) {
    Fourier{kEngine, fft::Kind::kForward, dims}.prepare(needs, x, out);
  }
};

}  // namespace wick::ops
