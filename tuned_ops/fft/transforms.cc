// The FFT operators, with the tuned engine for float32.
#include "portable_ops/fft/transforms.h"

#include "kernels/fft/tuned.h"

namespace wick::tuned {

using Tuned = ops::FftOperators<fft::kTunedFloat>;

WICK_OP_AS(tuned_fft_r2c, "aten::_fft_r2c.out", Tuned::r2c, Tuned::prepare_r2c);
WICK_OP_AS(tuned_fft_c2r, "aten::_fft_c2r.out", Tuned::c2r, Tuned::prepare_c2r);
WICK_OP_AS(tuned_fft_c2c, "aten::_fft_c2c.out", Tuned::c2c, Tuned::prepare_c2c);

}  // namespace wick::tuned
