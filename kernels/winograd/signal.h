// Convolutions of stride 1 along one axis, channels last, by Winograd's method. Four results take seven products for
// each four taps, where they took sixteen. The points are 0, ±1, ±2 and ±1/2.
#pragma once

#include "kernels/pixels/convolution.h"

namespace wick {

struct SignalLayer {
  static constexpr Index kTile = 4;
  static constexpr Index kPoints = 7;

  Index tap_groups() const { return divide_up(taps, kTile); }

  Index inputs, outputs;
  Index taps, dilation;
};

// The source is [outputs, inputs, taps] with any strides, and `factors` are null or one for each output.
struct SignalWeight {
  const float* data;
  Index strides[3];
  const float* factors;
};
Index signal_filter_floats(const SignalLayer& layer);
void transform_signal_filter(Workers workers, const SignalLayer& layer, const SignalWeight& source, float* filter);

struct SignalCall {
  SignalLayer layer;
  Index signals, length, padding, results;
  const float* x;  // [signals, length, inputs]
  const float* filter;
  const float* bias;
  Epilogue epilogue;  // With a row for each result.
  float* out;
};

// For one worker, whatever the length. `runs` has room for tap_groups() of each worker.
Index signal_scratch_floats(const SignalLayer& layer);
void convolve_signals(Workers workers, const SignalCall& call, float* scratch, pixels::Run* runs);

}  // namespace wick
