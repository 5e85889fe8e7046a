// The FFT operators, on the plain engine.
#include "portable_ops/fft/transforms.h"

namespace wick::ops {

using Plain = FftOperators<fft::kPlainFloat>;

WICK_OP_AS(fft_r2c, "aten::_fft_r2c.out", Plain::r2c, Plain::prepare_r2c);
WICK_OP_AS(fft_c2r, "aten::_fft_c2r.out", Plain::c2r, Plain::prepare_c2r);
WICK_OP_AS(fft_c2c, "aten::_fft_c2c.out", Plain::c2c, Plain::prepare_c2c);

}  // namespace wick::ops
