// The parts of the plain engine, which takes one line at a time. The tuned engine builds on them.
#pragma once

#include "kernels/fft/fft.h"
#include "kernels/fft/plan.h"
#include "kernels/function_ref.h"

namespace wick::fft {

// Each step of a transform finds its input at `data`, may ruin both buffers, and leaves its result at `data`.
template <class Real>
struct Buffers {
  Real* data;
  Real* spare;

  void swap() { *this = {spare, data}; }
};

// How the numbers of a line lie in the caller's array.
struct LineFormat {
  Index count;
  Index step;  // In reals.
  int parts;   // 2 for complex numbers.
  int swap;    // 1 to exchange the parts. Doing so before and after a forward transform gives the inverse.
};

LineFormat input_format(const Job& job);
LineFormat output_format(const Job& job);

// Where a line starts, in reals.
struct LineStart {
  Index input;
  Index output;
};

Index line_count(const Job& job);
LineStart line_start(const Job& job, Index line);

// Between a line and a buffer in which its reals are `pitch` apart.
template <class Real>
void read_line(const Real* line, LineFormat format, Real* buffer, Index pitch) {
  for (int part = 0; part < format.parts; ++part) {
    Real* to = buffer + (part ^ format.swap) * pitch;
    for (Index i = 0; i < format.count; ++i) to[i * format.parts * pitch] = line[i * format.step + part];
  }
}

template <class Real>
void write_line(const Real* buffer, Index pitch, Real scale, Real* line, LineFormat format) {
  for (int part = 0; part < format.parts; ++part) {
    const Real* from = buffer + (part ^ format.swap) * pitch;
    for (Index i = 0; i < format.count; ++i) line[i * format.step + part] = from[i * format.parts * pitch] * scale;
  }
}

// A forward complex transform of the plan's smooth length.
template <class Real>
using SmoothTransform = FunctionRef<void(Buffers<Real>&)>;

template <class Real>
void plain_stockham(const Plan<Real>& plan, Buffers<Real>& buffers);

// Transforms one line from `buffers.data` to `buffers.data`, unscaled.
template <class Real>
void plain_transform(const Plan<Real>& plan, SmoothTransform<Real> smooth_transform, Buffers<Real>& buffers);

}  // namespace wick::fft
