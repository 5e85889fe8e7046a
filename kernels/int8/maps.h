// Layers on codes that have no weights and no windows. They have only plain loops.
#pragma once

#include "kernels/int8/int8.h"
#include "kernels/strided.h"

namespace wick::int8 {

// In each Run, operand 0 is the output. It may be one of the inputs.

// Entry 0 of the table is for the lowest code, whose bits are `lowest`.
void look_up(const Run& run, const uint8_t* table, uint8_t lowest);

void add(const Run& run, const Sum& sum);

// Scales (a - a_zero_point) * (b - b_zero_point).
struct Product {
  int32_t a_zero_point;
  int32_t b_zero_point;
  Scaling scaling;
  Output output;
};

void multiply(const Run& run, const Product& product);

inline constexpr Index kMaxSoftmaxLength = Index{1} << 16;

// powers[d] is 32767 times the exponential of a difference of -d codes. The results span 0 to 1 with all codes of T,
// which is int8_t or int16_t.
template <class T>
void softmax(Index length, const int16_t* powers, const int8_t* x, T* out);

// Positions count pixels in units of 2^-kPositionBits, and lie within the image.
inline constexpr int kPositionBits = 11;

// Interpolates linearly in an image of `width` pixels, at each pair of a row and a column.
void resample(std::span<const int32_t> rows, std::span<const int32_t> columns, Index width, Index channels,
              const int8_t* x, int8_t* out);

}  // namespace wick::int8
