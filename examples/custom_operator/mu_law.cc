// An operator of one's own: mu-law companding, which gives quiet samples more of the range.
#include <cmath>

#include "wick/operator.h"

namespace example {

// The parameters are those of the schema in export.py, in order.
wick::Status mu_law(wick::Context& ctx, const wick::Tensor& wave, int64_t levels, wick::Tensor& out) {
  WICK_CHECK(ctx, wave.dtype() == wick::ScalarType::kFloat32 && out.dtype() == wave.dtype(),
             "wave and out must be float32, but are {} and {}", wave.dtype(), out.dtype());
  WICK_CHECK(ctx, levels >= 2, "levels must be at least 2, but is {}", levels);
  WICK_TRY(out.resize(wave.sizes(), ctx.error));

  const auto mu = static_cast<float>(levels - 1);
  for (wick::Index i = 0; i < wave.numel(); ++i) {
    const float sample = wave.data<float>()[i];
    out.data<float>()[i] = std::copysign(std::log1p(mu * std::abs(sample)) / std::log1p(mu), sample);
  }
  return wick::Status::kOk;
}

WICK_DENSE_OP(mu_law, "example::mu_law.out");

}  // namespace example
