// The float32 engine for hosts, and short-time transforms that never store their frames. Each vector lane carries one
// line or frame, in the best instruction set that the processor has.
#pragma once

#include <optional>

#include "kernels/fft/fft.h"

namespace wick::fft {

extern const Engine kTunedFloat;

// How `rows` signals are cut into frames, and where the frames' half spectra lie.
struct Frames {
  Index rows;
  Index count;          // In each row.
  Index length;         // At least 1.
  Index hop;            // At least 1.
  const float* window;  // `length` weights, or null.
  Normalization normalization;
  bool bins_first;  // Whether a row's spectra are [bins, count] rather than [count, bins].
};

enum class Bins : uint8_t { kComplex, kPower, kMagnitude };

// Frames are cut from the padded signal: `before` times `fill`, the samples, and `fill` again without end.
struct Analysis {
  Frames frames;
  const float* signal;  // [rows, samples]
  Index samples;
  Index before;
  float fill;
  Index start;                  // Of the first frame, in the padded signal.
  std::optional<Index> mirror;  // If set, the padded signal is reflected about positions 0 and `mirror`.
  Bins bins;
  float* spectra;
};

struct Synthesis {
  Frames frames;  // With hop <= length.
  const float* spectra;
  const float* envelope;  // `length` weights, or null. The signal is divided by their overlapped sum.
  Index envelope_frames;
  Index start;  // The part of the overlapped sum that is wanted.
  Index samples;
  float* signal;  // [rows, samples]
};

// For analyze and synthesize, in floats, from Extent::buffer.
int64_t frames_work_size(int64_t buffer, int workers);

// Pads, frames, windows and transforms.
void analyze(const Analysis& job, const Memory& memory, Workers workers);

// Transforms back, windows and overlap-adds. Each sample sums its frames in order, whatever the number of threads.
void synthesize(const Synthesis& job, const Memory& memory, Workers workers);

}  // namespace wick::fft
