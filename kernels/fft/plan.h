// How a transform of one length comes down to Stockham's algorithm, and the tables that this takes.
#pragma once

#include <cstdint>

#include "kernels/fft/fft.h"

namespace wick::fft {

// A butterfly's cost for each point grows with its radix. Past this one, Bluestein's two longer transforms are cheaper.
inline constexpr int kLargestRadix = 61;

struct Geometry {
  Geometry(Kind kind, int32_t length);

  Kind kind;
  Index length;
  bool packed;     // Whether pairs of real samples stand for complex numbers, which halves the work.
  Index points;    // The length of the complex transform.
  Index inputs;    // How many of its first points may be other than zero.
  Index outputs;   // How many of its first results are used.
  int64_t smooth;  // What Stockham's passes run on: `points`, or else the length of a convolution.

  bool convolves() const { return smooth != points; }
  // Rader's convolution is one point shorter than the transform. Bluestein's is longer, but suits any length.
  bool uses_rader() const { return smooth < points; }
  Extent extent() const;
  Index cost() const;  // Of one line, for Workers.
};

template <class Real>
struct Plan : Geometry {
  // Builds the tables unless they are still right. That overwrites the work memory.
  Plan(Kind kind, Index length, Normalization normalization, const Memory& memory);

  Real scale;
  Index buffer;  // Extent::buffer.
  Real* roots;   // exp(-2 pi i k / smooth) for k < smooth.
  Real* twists;  // If packed: -i exp(-2 pi i k / length) for k <= points / 2.
  Real* chirp;   // For Bluestein: exp(-pi i k k / points) for k < points.
  Real* filter;  // If it convolves: the spectrum of what it convolves with, divided by `smooth`.

  // For Rader, in the chirp's place: the powers of a number that generates all from 1 to `smooth`, modulo `points`.
  int32_t* powers() const { return reinterpret_cast<int32_t*>(chirp); }

 private:
  void build_tables(Real* work);
  // Each writes its own table, and to `kernel` what it convolves with.
  void build_bluestein(Real* kernel);
  void build_rader(Real* kernel);
};

}  // namespace wick::fft
