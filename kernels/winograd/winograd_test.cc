#include "kernels/winograd/winograd.h"

#include <algorithm>

#include "kernels/gemm/test_data.h"
#include "kernels/simd/every_level.h"

namespace wick {
namespace {

WICK_SIMD_SUITE(Winograd);

double convolve_directly(const WinogradCall& call, const float* source, Index at) {
  const Index channel = at % call.layer.outputs;
  const Index pixel = at / call.layer.outputs;
  const Index image = pixel / call.output_width / call.output_height;
  double sum = 0;
  for (Index tap = 0; tap < 9; ++tap) {
    const Index y = pixel / call.output_width % call.output_height - call.top + tap / 3;
    const Index x = pixel % call.output_width - call.left + tap % 3;
    if (y < 0 || y >= call.height || x < 0 || x >= call.width) continue;
    for (Index i = 0; i < call.layer.inputs; ++i) {
      sum += double{call.input[((image * call.height + y) * call.width + x) * call.layer.inputs + i]} *
             source[(channel * 9 + tap) * call.layer.inputs + i];
    }
  }
  const Epilogue& epilogue = call.epilogue;
  sum += call.bias[channel];
  if (epilogue.activation == Activation::kRelu) sum = std::max(sum, 0.);
  if (epilogue.residual.data != nullptr) sum += epilogue.residual.data[at];
  return std::clamp<double>(sum, epilogue.low, epilogue.high);
}

TEST_P(Winograd, MatchesDirectConvolutionOnRandomLayers) {
  TestData data;
  const auto between = [&](Index low, Index high) { return low + data.below(high - low + 1); };
  for (int trial = 0; trial < 16; ++trial) {
    const WinogradLayer layer{trial % 2 == 0 ? 2 : 4, between(1, 35), between(1, trial < 4 ? 70 : 20)};
    WinogradCall call{layer, between(1, 2), between(3, 18), between(3, 18), between(0, 2), between(0, 2)};
    call.output_height = call.height + 2 * call.top - 2;
    call.output_width = call.width + 2 * call.left - 2;
    const Index count = call.images * call.output_height * call.output_width * layer.outputs;
    const float* source = data.random(layer.outputs * 9 * layer.inputs);
    float* filter = data.filled(winograd_filter_floats(layer));
    transform_winograd_filter({}, layer, source, filter);

    call.input = data.random(call.images * call.height * call.width * layer.inputs);
    call.filter = filter;
    call.bias = data.random(layer.outputs);
    call.epilogue = {.activation = trial % 4 < 2 ? Activation::kNone : Activation::kRelu,
                     .residual = {trial % 3 == 0 ? data.random(count) : nullptr, layer.outputs},
                     .low = -3,
                     .high = 4};
    call.output = data.filled(count);
    PretendPool pool(3);
    winograd_convolve(Workers(&pool), call, data.filled(pool.size() * winograd_scratch_floats(layer)));
    for (Index at = 0; at < count; ++at) {
      ASSERT_NEAR(call.output[at], convolve_directly(call, source, at), 1e-4)
          << "trial " << trial << ", element " << at;
    }
  }
}

}  // namespace
}  // namespace wick
