// The tuned float32 loops that work along one axis: reductions, softmax and norms. One thread takes a whole line, so
// results do not depend on the number of threads.
#pragma once

#include <cstdint>

#include "kernels/index.h"
#include "kernels/workers.h"

namespace wick::reduce {

// A row-major array of shape [outer, length, inner], none of which is 0. Results have shape [outer, inner].
struct Axis {
  Index outer;
  Index length;
  Index inner;
};

// Sums pairwise, so the error grows with the logarithm of the length.
void sum(Axis axis, const float* x, float divisor, float* sums, Workers workers);

// A variance is the sum of squared deviations over `divisor`. `means` may be null.
void moments(Axis axis, const float* x, float divisor, float* means, float* variances, Workers workers);

// Positions are counted in floats.
inline constexpr Index kLongestWithPositions = Index{1} << 24;

// NaN wins, and among equals the first. Either output may be null.
void extremes(Axis axis, const float* x, bool largest, float* values, int64_t* positions, Workers workers);

enum class Softmax : uint8_t {
  kPlain,
  kLog,
  kSafe,  // Gives zeros, not NaN, for a line that is all -infinity.
};

// `out` may be `x`.
void softmax(Axis axis, Softmax kind, const float* x, float* out, Workers workers);

// For each row s of x + residual, with d = s - mean:
// out = d * gain / max(sqrt(sum(d^2) / divisor + epsilon) + offset, floor) * weight + bias.
// Null pointers are left out. `sum` and `out` may be `x` or `residual`.
struct Norm {
  Index rows;
  Index length;
  bool centered;  // If not, the mean is taken to be 0, as in RMSNorm.
  float divisor;
  float epsilon;
  float offset = 0, floor = 0, gain = 1;
  const float* x;
  const float* residual;
  const float* weight;
  const float* bias;
  float* sum;  // Gets x + residual.
  float* out;
  float* means;
  float* scales;  // Gets the reciprocals of the standard deviations.
};

void normalize(const Norm& norm, Workers workers);

}  // namespace wick::reduce
